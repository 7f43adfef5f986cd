"""What a recipe's commands are given: arguments, environment, request, and the machine."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.produce.chain import CHAIN_VARIABLE, current_chain, is_inside_a_program
from axs_core.produce.needs import Needs
from axs_core.produce.program import Program
from axs_core.recipe.credentials import Scrubber, redact
from axs_core.recipe.request import Request
from axs_core.recipe.spec import Command
from axs_core.recipe.templates import fill
from axs_core.store.database import cache_directory
from axs_core.store.files import LOG_FILE
from axs_core.store.locks import FileLock

SECRET_PREFIX = "AXS_SECRET_"
_CHECK_SECONDS = 120


class Invocation:
    def __init__(self, request: Request, needs: Needs) -> None:
        self._request = request
        self._recipe = request.recipe
        self._needs = needs
        parameters = self._recipe.parameters
        #: Secret parameters, and the whole form of URLs that carry credentials.
        self._secrets = {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in request.values.items()
            if value is not None and (parameters[name].secret or redact(value) != value)
        }
        self.scrub = Scrubber(v for name, v in self._secrets.items() if parameters[name].secret)

    def argv(self, command: Command) -> list[str]:
        return [fill(word, self._needs.lookup) for word in self._recipe.spec[command] or ()]

    def outputs(self) -> list[str]:
        return list(filter(None, self.argv("outputs")))

    def request_data(self) -> dict[str, Any]:
        described = {name: need and need.described() for name, need in self._needs.met.items()}
        labels = {"label": self._request.labels} if self._request.labels else {}
        return self._needs.constants | self._request.public_values | labels | described

    def check(self) -> str:
        """Let the recipe refuse its parameters. Returns what it prints."""
        if not (argv := self.argv("check")):
            return ""
        try:
            done = subprocess.run(
                argv,
                input=json.dumps(self.request_data()),
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_CHECK_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise AxsError(f"the check of {self._recipe.name} did not run: {error}") from None
        if done.returncode:
            cause = self.scrub(done.stderr.strip()) or f"exit status {done.returncode}"
            raise UsageError(f"{self._recipe.name} refuses this query: {cause}")
        return self.scrub(done.stdout)

    def run(self, argv: list[str], directory: str, lock: FileLock) -> None:
        program = Program(self._recipe.name, argv, directory, self._environment(), self.scrub)
        log_path = os.path.join(directory, LOG_FILE)
        with self._machine() as machine, open(log_path, "a", encoding="utf-8") as log:
            try:
                program.run(log, [lock, *machine], self._request.store.reporter)
            except AxsError as failure:
                for word in self._recipe.spec["run"]:
                    if word[:1] != "/" and os.path.isfile(
                        os.path.join(self._recipe.directory, word)
                    ):
                        failure.hint += (
                            f"\nIt starts in a new folder: did you mean ${{recipe}}/{word}?"
                        )
                raise

    def _environment(self) -> dict[str, str]:
        return {
            **{k: value for k, value in os.environ.items() if not k.startswith(SECRET_PREFIX)},
            **{SECRET_PREFIX + name.upper(): value for name, value in self._secrets.items()},
            "AXS_WORK_COLLECTION": self._request.store.work_path,
            CHAIN_VARIABLE: json.dumps(current_chain()),
            "PYTHONUNBUFFERED": "1",
        }

    @contextmanager
    def _machine(self) -> Iterator[list[FileLock]]:
        """Programs share this lock, and an exclusive one has it alone. It covers nothing else."""
        folder = cache_directory()
        if folder is None or is_inside_a_program():  # Its parent holds the lock on its behalf.
            yield []
            return
        exclusive = self._request.is_on("exclusive")
        why = "needs the machine to itself" if exclusive else "must not disturb a measurement"

        def announce(holder: str) -> None:
            self._request.store.reporter.note(f"{self._recipe.name} {why}; waiting for {holder}")

        with FileLock(os.path.join(folder, "machine.lock"), announce, not exclusive) as lock:
            yield [lock]
