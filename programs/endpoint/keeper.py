"""`keeper SLOT KIND ARGV...` supervises a server until the axs session ends, or until SIGTERM.

If KIND is `process`, ARGV is the server. If it is `container`, ARGV creates the server's container.
"""

from __future__ import annotations

import fcntl
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO

_GRACE_SECONDS, _FLUSH_SECONDS = 20, 3
# Creates a container, prints its id, and removes it once standard input closes, as it does even if
# the keeper is killed. It runs in the background, so that it is not killed with axs's descendants.
# While it waits, its command line has nothing that `pkill -f axs` or `pkill python` would match.
_REMOVER = """
trap '' HUP INT PIPE TERM
exec 9<&0
{
    id=$("$@" </dev/null 9<&-) || exit
    echo "$id"
    exec sh -c 'read -r _
        for _ in 1 2 3; do "$0" rm --force --volumes "$1" && break; sleep 1; done
    ' "$1" "$id" <&9 >/dev/null 2>&1
} &
"""


def main() -> None:
    slot, kind, argv = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
    session = slot.with_name("open")
    with _masked_log() as log:
        if kind == "container":
            container, remove = _create_container(argv, log)
            server = _start([argv[0], "start", "--attach", container], log)
            status = _supervise(server, remove, [session])
        else:
            # A run can outlive its session if the axs process that started it was killed.
            locks = [session, slot.with_suffix(".in_use")]
            server = _start(argv, log)
            status = _supervise(server, partial(_signal_group, server, signal.SIGTERM), locks)
    os._exit(status if status >= 0 else 128 - status)


@contextmanager
def _masked_log() -> Iterator[IO[bytes]]:
    """Yield a pipe to this process's output. axs masks the secrets in all that passes through."""
    python = os.environ.get("AXS_PYTHON", sys.executable)
    scrubber = subprocess.Popen([python, "-m", "axs_core.produce.scrub"], stdin=subprocess.PIPE)
    assert scrubber.stdin
    try:
        yield scrubber.stdin
    finally:
        scrubber.stdin.close()
        with suppress(subprocess.TimeoutExpired):  # A process that escaped may hold the pipe open.
            scrubber.wait(_FLUSH_SECONDS)


def _create_container(argv: list[str], log: IO[bytes]) -> tuple[str, Callable[[], None]]:
    """Return the container's id, and a function that has it removed."""
    remover = subprocess.Popen(
        ["sh", "-c", _REMOVER, "sh", *argv],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        bufsize=0,
        close_fds=False,  # It shares the slot's lock, so axs waits until the container is gone.
        start_new_session=True,
    )
    assert remover.stdin and remover.stdout
    if not (printed := remover.stdout.read().split()):
        sys.exit(f"{argv[0]} could not create the container")
    return printed[-1].decode(), remover.stdin.close


def _start(argv: list[str], log: IO[bytes]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    except OSError as error:
        sys.exit(f"cannot start {argv[0]}: {error.strerror}")


def _supervise(
    server: subprocess.Popen[bytes], ask_to_stop: Callable[[], None], locks: list[Path]
) -> int:
    """Stop the server once all the locks are free. Return its status."""

    def stop(*_: object) -> None:
        ask_to_stop()
        threading.Timer(_GRACE_SECONDS, _signal_group, (server, signal.SIGKILL)).start()

    def stop_when_unused() -> None:
        for path in locks:
            with suppress(FileNotFoundError):
                fcntl.flock(os.open(path, os.O_RDONLY), fcntl.LOCK_SH)
        stop()

    signal.signal(signal.SIGTERM, stop)
    threading.Thread(target=stop_when_unused, daemon=True).start()
    status = server.wait()
    _signal_group(server, signal.SIGKILL)  # Surviving workers would keep their GPUs.
    return status


def _signal_group(server: subprocess.Popen[bytes], number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(server.pid, number)
