"""Runs a model-written program under limits of time, memory and output.

The limits stop accidents. They are no defence against malice: the program runs as the user.
"""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

MEMORY_BYTES = 2 << 30
FILE_BYTES = 64 << 20
# What toolchains and their version managers need. No token or key is among them.
_PASSED_ON = (
    *("PATH", "HOME", "LANG", "LC_ALL", "LD_LIBRARY_PATH", "NODE_PATH", "GEM_HOME", "GEM_PATH"),
    *("RUBYLIB", "RBENV_VERSION", "CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)
# A limit on data rather than on addresses, of which node reserves far more than it uses. The one on
# CPU time ends a program that outlives us. A limit that is already lower is left as it is.
_LIMITED = (
    'ulimit -c 0; for l in "-d $1" "-f $2" "-t $3"; do ulimit $l 2>&-; done; shift 3; exec "$@"'
)


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time.
    output: bytes


def run_limited(
    command: list[str], folder: Path, seconds: float, variables: dict[str, str] | None = None
) -> Outcome:
    limits = [MEMORY_BYTES >> 10, FILE_BYTES >> 9, int(seconds) * 4 + 1]
    environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    environment |= {"TMPDIR": str(folder), "OMP_NUM_THREADS": "1", **(variables or {})}
    timed_out = threading.Event()
    with tempfile.TemporaryFile() as output:
        child = subprocess.Popen(
            ["/bin/sh", "-c", _LIMITED, "sh", *map(str, limits), *command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )

        def expire() -> None:
            timed_out.set()
            _kill_group(child.pid)

        timer = threading.Timer(seconds, expire)
        timer.start()
        status = child.wait()
        timer.cancel()
        _kill_group(child.pid)
        output.seek(0)
        return Outcome(None if timed_out.is_set() else status, output.read())


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
