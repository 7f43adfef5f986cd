"""Finds or makes a recipe's dependencies. Independent ones are made in parallel."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context
from typing import Protocol

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.query import Query
from axs_core.produce import deep
from axs_core.produce.program import stop_all
from axs_core.recipe.needs import Need, Needs
from axs_core.recipe.request import Request
from axs_core.resolve.matching import matches
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry


class Supplier(Protocol):
    """Supplies a production's dependencies, which may start further productions."""

    updating: bool

    def ready(self, search: Search, quietly: bool = False) -> Entry | None: ...

    def make(self, search: Search) -> Entry: ...


@contextmanager
def explaining_need(recipe: str, need: str) -> Iterator[None]:
    try:
        yield
    except NoAnswer as reason:
        raise AxsError(f"{recipe} needs {need}, but {reason.message}", reason.hint) from None


def meet(needs: Needs, supplier: Supplier) -> None:
    for queries in needs.waves():
        entries = obtain_all(needs.request, queries, supplier)
        needs.met |= {name: Need(entry) for name, entry in entries.items()}


def obtain_all(request: Request, queries: dict[str, Query], supplier: Supplier) -> dict[str, Entry]:
    work = request.store.work_collection()
    searches = {name: deep.labelled(Search(work, query)) for name, query in queries.items()}
    found = {name: entry for name, search in searches.items() if (entry := supplier.ready(search))}
    for name, entry in found.items():
        _warn_if_ambiguous(searches[name], entry)
        deep.note_reuse(entry)
    missing = {name: search.query for name, search in searches.items() if name not in found}
    if len(missing) > 1:
        found |= _make_in_parallel(request, missing, supplier)
    elif missing:
        (name,) = missing
        with explaining_need(request.recipe.name, name):
            found[name] = supplier.make(searches[name])
    return {name: found[name] for name in queries}


def _warn_if_ambiguous(search: Search, entry: Entry) -> None:
    """Warn if two user-written entries match, since the user may be editing the unused one.

    This happens when a copy of an entry was pulled from a colleague, for example.
    """
    if "__completed" in entry.own_data() or entry.store.is_part_of_axs(entry):
        return
    for other in matches(search.root, search.query, thorough=False):
        is_written = "__completed" not in other.own_data() and not other.store.is_part_of_axs(other)
        if is_written and other is not entry:
            message = f"both {entry.path} and {other.path} answer {search.query}; the first is used"
            search.store.reporter.warn(message)
            return


def _make_in_parallel(
    request: Request, queries: dict[str, Query], supplier: Supplier
) -> dict[str, Entry]:
    """Each thread opens its own store, so threads share no more state than processes would.

    If one dependency fails, the others still finish, since one may be a run of several days.
    """
    store = request.store
    made: dict[str, tuple[str, str | None]] = {}
    failures: list[BaseException] = []

    def work(name: str) -> None:
        try:
            search = Search(store.reopened().work_collection(), queries[name])
            with explaining_need(request.recipe.name, name):
                entry = supplier.make(search)
            made[name] = entry.directory, entry.get_name()
        except BaseException as failure:
            failures.append(failure)
            if len(made) + len(failures) < len(queries):
                store.reporter.note(f"{name} failed; letting the other dependencies finish")

    threads = [
        threading.Thread(target=copy_context().run, args=(work, name), daemon=True)
        for name in queries
    ]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    except KeyboardInterrupt:
        stop_all()
        raise
    if failures:
        raise failures[0]
    for _, entry_name in made.values():
        store.find_entry(str(entry_name))  # This sets the entry's name and collection.
    return {name: store.open_entry(directory) for name, (directory, _) in made.items()}
