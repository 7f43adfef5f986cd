"""Finds or makes what a recipe needs, and gives `${name}` its values."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from axs_core.errors import AxsError, Missing, NoAnswer
from axs_core.language.query import Query
from axs_core.produce.program import stop_all
from axs_core.recipe.request import Request
from axs_core.recipe.spec import NeedCase
from axs_core.recipe.templates import fill, fill_query, placeholders
from axs_core.resolve.resolver import Resolution
from axs_core.store.entry import Entry, to_references
from axs_core.store.store import BUNDLE

if TYPE_CHECKING:
    from axs_core.store.store import Store

Maker = Callable[[Resolution], Entry]  # Makes what a search did not find.
UNKNOWN = "<not known until it is made>"  # The path and values of a need that is only planned.


@dataclass(frozen=True)
class Need:
    """Met by an entry, or by a path that the user gave."""

    path: str
    entry: Entry | None = None

    def described(self) -> dict[str, Any]:
        """As the program sees it in request.json."""
        if self.entry is None:
            return {"path": self.path}
        data = {k: v for k, v in self.entry.own_data().items() if not k.startswith("_")}
        if "__format" in self.entry.own_data():  # A classic entry's formulas may have effects.
            data = self.entry.slice(*({key: [key]} for key in data))
        return {**to_references(data), "name": self.entry.get_name(), "path": self.path}


class Needs:
    def __init__(self, request: Request, make: Maker) -> None:
        self._request = request
        self._store = request.store
        self._maker = make
        self.python = sys.executable
        #: None where no case of the need applies.
        self.met: dict[str, Need | None] = {}

    @property
    def constants(self) -> dict[str, Any]:
        recipe = self._request.recipe
        programs = os.path.join(BUNDLE, "programs")
        places = {"python": self.python, "recipe": recipe.directory, "programs": programs}
        return recipe.fixed_values | places

    def lookup(self, path: str) -> Any:
        name, _, key = path.partition(".")
        if name not in self.met:
            return (self.constants | self._request.values)[name]
        need = self.met[name]
        if need is None or key == "path" or need.path == UNKNOWN:
            return need and need.path
        try:
            return need.entry and to_references(need.entry.dig(key))
        except Missing as missing:
            raise AxsError(f"cannot fill in ${{{path}}}: {missing.message}") from None

    def meet(self) -> None:
        for queries in self.waves():
            for name, entry in self.resolve_all(queries).items():
                self.met[name] = Need(entry.call("get_path"), entry)

    def waves(self) -> Iterator[dict[str, Query]]:
        """Queries that do not depend on each other. Each wave must be met before the next."""
        pending = dict(self._request.recipe.spec["needs"])
        while pending:
            ready = [name for name, cases in pending.items() if not _refers_to(cases, pending)]
            wave = {}
            for name in ready:
                source = self._source(pending.pop(name))
                if isinstance(source, Query):
                    wave[name] = source
                else:
                    self.met[name] = source
            yield wave

    def _source(self, cases: list[NeedCase]) -> Query | Need | None:
        for case in cases:
            if not self._request.holds(case.get("when", "")):
                continue
            if "query" in case:
                return fill_query(case["query"], self.lookup)
            if os.path.isabs(path := fill(case["path"], self.lookup)) or UNKNOWN in path:
                return Need(path)
        return None

    def resolve_all(self, queries: dict[str, Query]) -> dict[str, Entry]:
        work = self._store.work_collection()
        found = {name: Resolution(work, query).find() for name, query in queries.items()}
        missing = {name: query for name, query in queries.items() if found[name] is None}
        if len(missing) > 1:
            found |= self._make_in_parallel(missing)
        else:
            found |= {name: self._make(self._store, name, q) for name, q in missing.items()}
        return {name: entry for name, entry in found.items() if entry}

    def _make(self, store: Store, name: str, query: Query) -> Entry:
        try:
            return self._maker(Resolution(store.work_collection(), query))
        except NoAnswer as reason:
            message = f"{self._request.recipe.name} needs {name}, but {reason.message}"
            raise AxsError(message, reason.hint) from None

    def _make_in_parallel(self, queries: dict[str, Query]) -> dict[str, Entry]:
        """Each thread has a store of its own, so they share no more than processes would.

        When one fails the others still finish, since one of them may be a run of several days.
        """
        store = self._store
        made: dict[str, tuple[str, str | None]] = {}
        failures: list[BaseException] = []

        def work(name: str) -> None:
            try:
                own_store = store.reopened()
                entry = self._make(own_store, name, queries[name])
                made[name] = entry.directory, entry.get_name()
            except BaseException as failure:
                failures.append(failure)
                if len(made) + len(failures) < len(queries):
                    store.reporter.note(f"{name} failed; letting the other needs finish")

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
            store.find_entry(str(entry_name))  # So that it knows its name and its collection.
        return {name: store.open_entry(directory) for name, (directory, _) in made.items()}


def _refers_to(cases: list[NeedCase], names: dict[str, Any]) -> bool:
    templates = (case.get("query") or case["path"] for case in cases)
    return any(path.split(".")[0] in names for text in templates for path in placeholders(text))
