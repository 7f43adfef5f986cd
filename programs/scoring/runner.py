"""Runs a model-written program under limits of time, memory and output, and in the sandbox."""

from __future__ import annotations

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from programs.protocol import Failure, say
from programs.scoring import sandbox

FILE_BYTES = 64 << 20
PASSED = 42  # The exit status of our own harnesses, since a program may exit with 0 by itself.
ATTEMPTS = 3
# What toolchains and their version managers need. No token or key is among them.
_SEARCH_PATHS = (
    *("LD_LIBRARY_PATH", "NODE_PATH", "GEM_HOME", "GEM_PATH", "RUBYLIB"),
    *("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)
_PASSED_ON = (*_SEARCH_PATHS, "PATH", "HOME", "LANG", "LC_ALL", "RBENV_VERSION")
# A limit on data rather than on addresses, of which node reserves far more than it uses. The one on
# CPU time ends a program that outlives us. A limit that is already lower is left as it is.
_LIMITED = (
    'ulimit -c 0; for l in "-d $1" "-f $2" "-t $3"; do ulimit $l 2>&-; done; shift 3; exec "$@"'
)
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time.
    output: bytes

    @property
    def was_killed(self) -> bool:
        """A shell or bwrap tells of a signal by adding 128, and g++ in words."""
        statuses = [status for n in _SIGNALS_FROM_OUTSIDE for status in (-n, 128 + n)]
        lost_its_compiler = self.status == 1 and b"signal terminated program" in self.output
        return self.status in statuses or lost_its_compiler

    @property
    def complaint(self) -> str:
        lines = self.output.decode(errors="replace").strip().splitlines()
        said = next((line for line in lines if "error" in line.lower()), lines[-1] if lines else "")
        return said.strip()[:160] or f"exit status {self.status}"


@dataclass(frozen=True)
class Runner:
    commands: tuple[str, ...]  # The toolchain's.
    readable: tuple[str, ...] = ()  # What else its programs may read.
    variables: Mapping[str, str] = field(default_factory=dict)
    memory_bytes: int = 2 << 30
    is_confined: bool = True

    def run(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        """A program that is killed, as for lack of memory on the machine, is not wrong for that."""
        for _ in range(ATTEMPTS):
            if not (outcome := self._run_once(command, folder, seconds)).was_killed:
                return outcome
        say(f"warning: a program was killed in each of {ATTEMPTS} attempts, and counts as wrong")
        return outcome

    def tried_with(
        self, probe: Callable[[Runner], str | None], wants_sandbox: bool | None
    ) -> tuple[Runner, str | None]:
        """The runner to use, and what `probe` finds wrong under it with a correct program."""
        bare = replace(self, is_confined=False)
        if wants_sandbox is False:
            return bare, probe(bare)
        if (obstacle := sandbox.obstacle()) is None:
            if (fault := probe(self)) is None:
                return self, None
            if fault_outside := probe(bare):
                return self, fault_outside
            obstacle = f"{self.commands[0]} fails inside it: {fault}. Install that under /usr"
        if wants_sandbox:
            raise Failure(f"sandbox+ demands a sandbox, and there is none: {obstacle}.")
        _warn_once(f"model-written code runs without a sandbox, as you: {obstacle}")
        return bare, probe(bare)

    def _run_once(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        environment = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        environment |= {"TMPDIR": str(folder), "OMP_NUM_THREADS": "1", **self.variables}
        limits = [self.memory_bytes >> 10, FILE_BYTES >> 9, int(seconds) * 4 + 1]
        command = ["/bin/sh", "-c", _LIMITED, "sh", *map(str, limits), *command]
        if self.is_confined:
            command = sandbox.confined(command, folder, self._shown(environment))
        timed_out = threading.Event()
        with tempfile.TemporaryFile() as output:
            child = subprocess.Popen(
                command,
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

    def _shown(self, environment: dict[str, str]) -> list[str]:
        searched = (
            p for name in _SEARCH_PATHS for p in environment.get(name, "").split(os.pathsep)
        )
        return [
            *(path for command in self.commands for path in sandbox.installation_of(command)),
            *(p for p in searched if os.path.isabs(p) and not sandbox.is_private(Path(p))),
            *self.readable,
        ]


@contextmanager
def scratch_folder(files: Mapping[str, str]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="axs-", ignore_cleanup_errors=True) as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text, encoding="utf-8", errors="replace")
        yield Path(scratch)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _warn_once(message: str) -> None:
    say(f"warning: {message}")


def _kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)
