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

from programs.protocol import say
from programs.scoring import sandbox

FILE_BYTES = 64 << 20
PASSED = 42  # Our harnesses exit with this on success, since a program may itself exit with 0.
ATTEMPTS = 3
# The environment variables that toolchains and their version managers need. None is a secret.
_SEARCH_PATHS = (
    *("LD_LIBRARY_PATH", "NODE_PATH", "GEM_HOME", "GEM_PATH", "RUBYLIB"),
    *("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)
_INHERITED_VARIABLES = (*_SEARCH_PATHS, "PATH", "HOME", "LANG", "LC_ALL", "RBENV_VERSION")
# Limit the data size and not the address space, since node reserves far more than it uses. The CPU
# time limit ends a program that outlives this process. A lower existing limit is kept.
_ULIMIT_SCRIPT = (
    'ulimit -c 0; for l in "-d $1" "-f $2" "-t $3"; do ulimit $l 2>&-; done; shift 3; exec "$@"'
)
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time.
    output: bytes

    @property
    def was_killed(self) -> bool:
        """A shell or bwrap reports a signal as status 128 + N, and g++ reports it in a message."""
        statuses = [status for n in _SIGNALS_FROM_OUTSIDE for status in (-n, 128 + n)]
        compiler_was_killed = self.status == 1 and b"signal terminated program" in self.output
        return self.status in statuses or compiler_was_killed

    @property
    def error_summary(self) -> str:
        lines = self.output.decode(errors="replace").strip().splitlines()
        summary = next(
            (line for line in lines if "error" in line.lower()), lines[-1] if lines else ""
        )
        return summary.strip()[:160] or f"exit status {self.status}"


@dataclass(frozen=True)
class Runner:
    commands: tuple[str, ...]  # The toolchain's commands.
    readable: tuple[str, ...] = ()  # Other paths that programs may read.
    variables: Mapping[str, str] = field(default_factory=dict)
    memory_bytes: int = 2 << 30
    is_confined: bool = True

    def run(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        """Retry a program that is killed from outside, for example by the out-of-memory killer."""
        for _ in range(ATTEMPTS):
            if not (outcome := self._run_once(command, folder, seconds)).was_killed:
                return outcome
        say(f"warning: a program was killed in each of {ATTEMPTS} attempts, and counts as wrong")
        return outcome

    def select_with_probe(
        self, probe: Callable[[Runner], str | None], wants_sandbox: bool | None
    ) -> tuple[Runner, str | None]:
        """Choose a sandboxed or an unsandboxed runner, and return it with any error from `probe`.

        `probe` runs a program that is known to be correct.
        """
        unconfined = replace(self, is_confined=False)
        if wants_sandbox is False:
            return unconfined, probe(unconfined)
        if (obstacle := sandbox.obstacle()) is None:
            if (fault := probe(self)) is None:
                return self, None
            if fault_outside := probe(unconfined):
                return self, fault_outside
            obstacle = (
                f"{self.commands[0]} fails inside the sandbox: {fault}. Install it under /usr"
            )
        if wants_sandbox:
            raise sandbox.unavailable_error(obstacle)
        _warn_once(f"model-written code runs without a sandbox, with your permissions: {obstacle}")
        return unconfined, probe(unconfined)

    def _run_once(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        environment = {
            name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ
        }
        environment |= {"TMPDIR": str(folder), "OMP_NUM_THREADS": "1", **self.variables}
        limits = [self.memory_bytes >> 10, FILE_BYTES >> 9, int(seconds) * 4 + 1]
        command = ["/bin/sh", "-c", _ULIMIT_SCRIPT, "sh", *map(str, limits), *command]
        if self.is_confined:
            command = sandbox.confined(command, folder, self._readable_paths(environment))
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

    def _readable_paths(self, environment: dict[str, str]) -> list[str]:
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
