"""One run of a classic rule, as the commands that it starts see it."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.language.expressions import evaluate
from axs_core.language.query import Query
from axs_core.produce.chain import CHAIN_VARIABLE, current_chain
from axs_core.produce.classic.shell_text import refuse_values_as_code
from axs_core.produce.program import Program, supervised
from axs_core.recipe.credentials import Scrubber, secrets_in
from axs_core.store.locks import FileLock
from axs_core.store.permissions import umask_for
from axs_core.store.store import BUNDLE
from axs_core.store.stored import StoredEntry

_LINES_SHOWN = 20


def _noticing(name: str) -> Callable[..., Any]:
    def method(self: FailedStatus, *others: object) -> object:
        self.was_checked = True
        return getattr(int, name)(self, *others)

    return method


class FailedStatus(int):
    """A failed command's exit status, which records whether it was checked."""

    command = ""
    output = ""  # The end of what was captured.
    was_checked = False

    __eq__, __ne__, __bool__ = _noticing("__eq__"), _noticing("__ne__"), _noticing("__bool__")
    __lt__, __le__ = _noticing("__lt__"), _noticing("__le__")
    __gt__, __ge__ = _noticing("__gt__"), _noticing("__ge__")
    __hash__ = int.__hash__

    def as_error(self) -> AxsError:
        status = int(self)
        how = f"with exit status {status}" if status > 0 else f"by signal {-status}"
        hints = [self.output] if self.output else []
        if re.search(r"\bNone\b", self.command):
            hints.append("A None in the command may stand for a parameter that has no value.")
        hints.append("Nothing was cached, so asking again retries.")
        return AxsError(f"this command failed {how}: {self.command}", "\n".join(hints))


@dataclass
class Attempt:
    queries: tuple[Query, ...]  # Its own, after those of the attempts that need it.
    locks: list[FileLock]
    failures: list[FailedStatus] = field(default_factory=list)

    def refuse_dropped_failures(self) -> None:
        for failure in self.failures:
            if not failure.was_checked:
                raise failure.as_error()


current_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


def run_command(
    entry: StoredEntry, command: str | list[object], env: dict[str, Any] | None, **options: Any
) -> tuple[int, str, str]:
    """Text goes through the shell, and a list does not. Returns the status, stdout and stderr."""
    attempt = current_attempt.get() or Attempt((), [])
    queries = [*attempt.queries, Query.parse(evaluate(entry.own_data().get("__query"), entry))]
    if isinstance(command, str):
        refuse_values_as_code(command, queries)
    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else [str(w) for w in command]
    scrub = Scrubber(secret for query in queries for secret in secrets_in("", query.values))
    shown = scrub(command if isinstance(command, str) else shlex.join(argv))
    entry.store.reporter.note(f"running {shown}")

    variables = {name: str(value) for name, value in (os.environ if env is None else env).items()}
    if chain := current_chain():
        variables[CHAIN_VARIABLE] = json.dumps(chain)
    sys.stdout.flush()
    descriptors = [lock.descriptor for lock in attempt.locks]
    options["umask"] = umask_for(entry.store.work_path) if attempt.locks else -1
    try:
        child = subprocess.Popen(argv, env=variables, pass_fds=descriptors, **options)
    except OSError as error:
        raise AxsError(f"cannot run {shown}: {error}") from None
    with supervised(child):
        stdout, stderr = (
            text.decode(errors="replace") if text else "" for text in child.communicate()
        )
    if child.returncode == 0:
        return 0, stdout, stderr
    status = FailedStatus(child.returncode)
    status.command = shown
    status.output = "\n".join(scrub(stdout + stderr).splitlines()[-_LINES_SHOWN:])
    attempt.failures.append(status)
    return status, stdout, stderr


def refuse_unsupported_keys(entry: StoredEntry) -> None:
    """A core entry lists the keys that KRAI's version of it obeys, and that it does not."""
    for cures in entry.get_data_pile("unsupported_keys"):
        for key in filter(entry.__contains__, cures):
            raise UsageError(f"{entry} is given {key}, which is not supported", cures[key])


def run_bundled(
    entry: StoredEntry,
    module: str,
    request: Mapping[str, object],
    env: dict[str, object] | None = None,
) -> dict[str, object]:
    """Have one of the programs that come with axs do a core entry's work. Returns its result."""
    attempt = current_attempt.get() or Attempt((), [])
    argv = [sys.executable, os.path.join(BUNDLE, "programs"), module]
    variables = os.environ | {name: str(value) for name, value in (env or {}).items()}
    with tempfile.TemporaryDirectory() as scratch:
        with open(os.path.join(scratch, "request.json"), "w", encoding="utf-8") as file:
            json.dump(request, file)
        with open(os.path.join(scratch, "log"), "w", encoding="utf-8") as log:
            program = Program(str(entry.get_name()), argv, scratch, variables, Scrubber())
            try:
                program.run(log, attempt.locks, entry.store.reporter)
            except AxsError as failure:
                failure.hint = ""  # It names a log that is about to go.
                raise
        with open(os.path.join(scratch, "result.json"), "rb") as file:
            result: dict[str, Any] = json.load(file)
    return result
