"""Runs a model-written program under limits of time, memory and output, and in the sandbox."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from programs.protocol import Failure, say
from programs.scoring import readable, sandbox
from programs.scoring.answers import CannotScore
from programs.scoring.sandbox import Kind, Outcome
from programs.scoring.supervisor import Limits

PASSED = 42  # Our harnesses exit with this on success, since a program may itself exit with 0.
ATTEMPTS = 3
# The environment variables that toolchains and their version managers need. None is a secret.
_SEARCH_PATHS = (
    *("LD_LIBRARY_PATH", "NODE_PATH", "GEM_HOME", "GEM_PATH", "RUBYLIB"),
    *("CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"),
)
_INHERITED_VARIABLES = (*_SEARCH_PATHS, "PATH", "HOME", "LANG", "LC_ALL", "RBENV_VERSION")
_OR_WITHOUT = "or add sandbox- to the query, which runs that code with your permissions"


@dataclass(frozen=True)
class Runner:
    commands: tuple[str, ...]  # The toolchain's commands.
    readable: tuple[str, ...] = ()  # Other paths that programs may read.
    variables: Mapping[str, str] = field(default_factory=dict)
    limits: Limits = field(default_factory=sandbox.LIMITS.copy)
    sandbox_kind: Kind = "bubblewrap"

    def run(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        """Retry a program that is killed from outside, for example by the out-of-memory killer."""
        for _ in range(ATTEMPTS):
            if not (outcome := self._run_once(command, folder, seconds)).was_killed:
                return outcome
        say(f"warning: a program was killed in each of {ATTEMPTS} attempts, and counts as wrong")
        return outcome

    def select_with_probe(
        self,
        probe: Callable[[Runner], str | None],
        wants_sandbox: bool | None,
        kinds: tuple[Kind, ...] = sandbox.SANDBOXES,
    ) -> tuple[Runner, str | None]:
        """Choose the runner's sandbox, and return it with any error from `probe`.

        `probe` runs a program of our own that is known to be correct. Nothing else runs outside a
        sandbox unless `wants_sandbox` is False.
        """
        unconfined = replace(self, sandbox_kind="none")
        if wants_sandbox is False:
            return unconfined, probe(unconfined)
        if kind := sandbox.first_working(kinds):
            confined = replace(self, sandbox_kind=kind)
            if (fault := probe(confined)) is None:
                return confined, None
            if fault_outside := probe(unconfined):
                return confined, fault_outside
            problem = f"{self.commands[0]} fails in the sandbox: {fault}. Install it under /usr"
        else:
            problem = f"no sandbox works here for the model's code: {sandbox.obstacle(kinds)}"
        if wants_sandbox:
            raise Failure(f"{problem}.")
        commands = self.commands if kind else ()
        raise CannotScore(sandbox.watching(f"{problem}; {_OR_WITHOUT}.", commands))

    def _run_once(self, command: list[str], folder: Path, seconds: float) -> Outcome:
        environment = {
            name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ
        }
        environment |= {"OMP_NUM_THREADS": "1", **self.variables}
        paths = self._readable_paths(environment)
        return sandbox.run(
            self.sandbox_kind, command, folder, seconds, environment, paths, self.limits
        )

    def _readable_paths(self, environment: dict[str, str]) -> list[str]:
        searched = (
            p for name in _SEARCH_PATHS for p in environment.get(name, "").split(os.pathsep)
        )
        return [
            *(path for command in self.commands for path in readable.installation_of(command)),
            *(p for p in searched if os.path.isabs(p) and not readable.is_private(Path(p))),
            *self.readable,
        ]


@contextmanager
def scratch_folder(files: Mapping[str, str]) -> Iterator[Path]:
    folder = Path(tempfile.mkdtemp(prefix="axs-"))
    try:
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8", errors="replace")
        yield folder
    finally:
        try:
            shutil.rmtree(folder)
        except (OSError, RecursionError):  # The program locked its folders, or nested them deeply.
            script = 'PATH=/usr/bin:/bin; chmod -R u+rwX "$0"; rm -rf "$0"'
            subprocess.run(["/bin/sh", "-c", script, folder], capture_output=True, check=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
