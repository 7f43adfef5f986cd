"""`keeper SLOT ARGV...` supervises a server until the axs session ends, or until SIGTERM."""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from programs.endpoint.address import KEY_VARIABLE

_GRACE_SECONDS = 20


def main() -> None:
    try:
        server = subprocess.Popen(
            sys.argv[2:],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        sys.exit(f"cannot start {sys.argv[2]}: {error.strerror}")
    copier = threading.Thread(target=_copy_output, args=(server,), daemon=True)
    copier.start()
    threading.Thread(target=_stop_with_session, args=(server,), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: _stop(server))
    status = server.wait()
    _signal_group(server, signal.SIGKILL)  # Surviving workers would keep their GPUs.
    copier.join(1)
    os._exit(status if status >= 0 else 128 - status)


def _copy_output(server: subprocess.Popen[bytes]) -> None:
    key = os.fsencode(os.environ.get(KEY_VARIABLE, "").strip())
    for line in server.stdout or ():
        os.write(1, line.replace(key, b"***") if key else line)


def _stop_with_session(server: subprocess.Popen[bytes]) -> None:
    """Stop the server once the session has ended and no run is using it.

    A run can outlive its session if the axs process that started it was killed.
    """
    slot = Path(sys.argv[1])
    for path in (slot.with_name("open"), slot.with_suffix(".in_use")):
        with suppress(FileNotFoundError):
            fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
    _stop(server)


def _stop(server: subprocess.Popen[bytes]) -> None:
    _signal_group(server, signal.SIGTERM)
    threading.Timer(_GRACE_SECONDS, _signal_group, (server, signal.SIGKILL)).start()


def _signal_group(server: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, number)
