"""Makes a recipe's result: check, meet the needs, lock, look again, run, commit."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Condition, Query
from axs_core.reporter import format_duration
from axs_core.resolve.answers import ExactSearch
from axs_core.resolve.chain import (
    CHAIN_VARIABLE,
    current_chain,
    is_inside_a_program,
    producer_lock,
    producing,
)
from axs_core.resolve.credentials import Scrubber, public
from axs_core.resolve.interpreter import Interpreter, interpreter_for
from axs_core.resolve.needs import Needs
from axs_core.resolve.program import Program
from axs_core.resolve.recipe import Recipe
from axs_core.resolve.remarks import remark_on_answer, remark_on_near_misses
from axs_core.resolve.request import Request
from axs_core.resolve.result import LOG_FILE, REQUEST_FILE, RESULT_FILE, Result
from axs_core.resolve.templates import fill
from axs_core.resolve.workspace import claim_directory, results_collection
from axs_core.store.database import cache_directory
from axs_core.store.files import DATA_FILE, cannot_write, write_object
from axs_core.store.locks import FileLock

if TYPE_CHECKING:
    from axs_core.resolve.kernel import Entry, Kernel

SECRET_PREFIX = "AXS_SECRET_"
_CHECK_SECONDS = 120


def find_or_produce(
    recipe: Recipe, conditions: list[Condition], kernel: Kernel, fresh: bool
) -> Entry:
    """Ask one particular recipe, whichever other rule could answer the same query."""
    root = kernel.work_collection()
    request = Request(recipe, Query([*recipe.provides[0], *conditions]), kernel)
    search = ExactSearch(root, request)
    if not fresh and (entry := search.quick() or search.thorough()):
        remark_on_answer(entry, request.query, is_exact=True)
        return entry
    remark_on_near_misses(search.near_misses)
    return produce(root, request, fresh)


def produce(root: Entry, request: Request, fresh: bool) -> Entry:
    kernel, recipe, shown = root.get_kernel(), request.recipe, str(request.query)
    request.refuse_if_unmakeable()
    needs = Needs(request, kernel)
    run_check(request, needs)
    for name in recipe.spec["parents"]:
        if kernel.byname(name) is None:
            raise AxsError(f"{recipe.name} gives its results the parent {name}, which is no entry")

    identity = request.identity()
    with producing(kernel, identity, shown):
        # Needs come before the lock, so no one waits for a lock while holding another.
        interpreter = interpreter_for(kernel, recipe.spec["requirements"])
        needs.python = interpreter.path
        needs.meet()
        with producer_lock(kernel, identity, shown) as lock:
            results = results_collection(kernel)
            search = ExactSearch(kernel.work_collection(), request)
            entry = None if fresh else search.quick() or search.thorough()
            if entry is None:
                entry = _build(results, request, identity, interpreter, needs, lock)
    remark_on_answer(entry, request.query, is_exact=True)
    return entry


def run_check(request: Request, needs: Needs) -> str:
    """Let the recipe refuse its parameters before anything is fetched. Returns what it prints."""
    recipe = request.recipe
    if not recipe.spec["check"]:
        return ""
    argv = [fill(word, needs.lookup) for word in recipe.spec["check"]]
    try:
        done = subprocess.run(
            argv,
            input=json.dumps(_request_data(request, needs)),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_CHECK_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AxsError(f"the check of {recipe.name} did not run: {error}") from None
    if done.returncode:
        cause = _scrubber(request)(done.stderr.strip()) or f"exit status {done.returncode}"
        raise UsageError(f"{recipe.name} refuses this query: {cause}")
    return done.stdout


def _build(
    results: Entry,
    request: Request,
    identity: str,
    interpreter: Interpreter,
    needs: Needs,
    lock: FileLock,
) -> Entry:
    kernel, recipe = results.get_kernel(), request.recipe
    scrub, started = _scrubber(request), time.monotonic()
    argv = [fill(word, needs.lookup) for word in recipe.spec["run"]]
    outputs = [fill(name, needs.lookup) for name in recipe.spec["outputs"]]
    kernel._reporter.note(f"making {request.portable_query}")
    directory = results.directory
    try:
        directory = claim_directory(results, request, identity)
        data_file = os.path.join(directory, DATA_FILE)
        result = Result(request, identity, directory, interpreter, needs.met)
        write_object(data_file, result.unfinished())
        write_object(os.path.join(directory, REQUEST_FILE), _request_data(request, needs))
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(directory, RESULT_FILE))  # A resumed attempt's is not ours.

        program = Program(recipe.name, argv, directory, _environment(request), scrub)
        log_path = os.path.join(directory, LOG_FILE)
        with _machine(request) as machine, open(log_path, "a", encoding="utf-8") as log:
            program.run(log, [lock, *machine], kernel._reporter)
        write_object(data_file, result.finished(outputs, scrub))
    except OSError as error:
        raise cannot_write(error.filename or directory, error) from None
    with suppress(OSError):
        os.utime(results.directory)  # Tells every index that a member has changed.

    entry = kernel._open(directory)
    entry._container = results
    entry._reload_if_changed()
    elapsed = format_duration(time.monotonic() - started)
    kernel._reporter.note(f"made {entry.get_name()} in {elapsed}")
    return entry


@contextmanager
def _machine(request: Request) -> Iterator[list[FileLock]]:
    """Programs share this lock, and an exclusive one has it alone. It covers the command only."""
    folder = cache_directory()
    if folder is None or is_inside_a_program():  # Its parent holds the lock on its behalf.
        yield []
        return
    exclusive = request.recipe.spec["exclusive"]
    exclusive = request.holds(exclusive) if isinstance(exclusive, str) else exclusive
    why = "needs the machine to itself" if exclusive else "must not disturb a measurement"

    def announce(holder: str) -> None:
        request.store._reporter.note(f"{request.recipe.name} {why}; waiting for {holder}")

    with FileLock(os.path.join(folder, "machine.lock"), announce, shared=not exclusive) as lock:
        yield [lock]


def _request_data(request: Request, needs: Needs) -> dict[str, Any]:
    described = {name: need and need.described() for name, need in needs.met.items()}
    return needs.constants | request.public_values | described


def _secrets(request: Request) -> dict[str, str]:
    """Secret parameters, and the whole form of URLs that carry credentials."""
    return {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in request.values.items()
        if value is not None and (request.recipe.parameters[name].secret or public(value) != value)
    }


def _scrubber(request: Request) -> Scrubber:
    parameters = request.recipe.parameters
    return Scrubber(value for name, value in _secrets(request).items() if parameters[name].secret)


def _environment(request: Request) -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(SECRET_PREFIX)},
        **{SECRET_PREFIX + name.upper(): value for name, value in _secrets(request).items()},
        "AXS_WORK_COLLECTION": request.store._work_path,
        CHAIN_VARIABLE: json.dumps(current_chain()),
        "PYTHONUNBUFFERED": "1",
    }
