"""Which entries a command means, when it takes a name as well as a query. It makes none."""

from __future__ import annotations

import re

from axs_core.errors import NoAnswer
from axs_core.language.query import Query
from axs_core.produce.producer import resolve
from axs_core.recipe.credentials import is_secret_name, redact
from axs_core.resolve.resolver import Resolution
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.catalog import user_entries
from axs_core.upkeep.grid import expand


class Selection:
    def __init__(self, store: Store, query: Query | str) -> None:
        self._store = store
        self._query = query
        #: A result's name, as tables print it, if that is what it looks like.
        self.name = (
            query if isinstance(query, str) and re.fullmatch(r"[\w.-]+-[\w.-]*\w", query) else None
        )

    def __str__(self) -> str:
        if self.name:
            return self.name
        shown = Query(c for c in Query.parse(self._query) if not is_secret_name(c.key))
        return str(redact(str(shown)))

    def named(self) -> Entry | None:
        entry = self._store.find_entry(self.name) if self.name else None
        if self.name and not entry and "." in self.name:  # Without a dot, it may be a tag.
            raise NoAnswer(f"no entry is named {self.name}", "`axs list` shows the names.")
        return entry

    def one(self) -> Entry:
        """The entry that `byquery` would give."""
        work = self._store.work_collection()
        if entry := self.named() or resolve(work, Query.parse(self._query), produce=False):
            return entry
        raise NoAnswer(f"no entry answers {self} yet", "`axs byquery` makes it.")

    def every(self) -> list[Entry]:
        """The finished entries that pass it. An empty query takes all, and may find none."""
        named = self.named()
        found = (
            [named] if named else [e for f in self.filters() for e in user_entries(self._store, f)]
        )
        entries = [entry for entry in dict.fromkeys(found) if entry.is_complete]
        if not entries and str(self):
            raise NoAnswer(f"no finished entry matches {self}", "`axs list` shows what exists.")
        return entries

    def filters(self) -> list[Query]:
        """An entry must pass one of these. A sweep's query also stands for each of its points."""
        query = Query.parse(self._query)
        is_grid = any(condition.op == ":=" for condition in query)
        points = [point.query for point in expand(self._store, query)] if is_grid else []
        return list(map(self._typed, [query, *points]))

    def _typed(self, query: Query) -> Query:
        """With its values as a recipe would have stored them, such as a path in full."""
        request = Resolution(self._store.work_collection(), query).read_request() if query else None
        return request.query if request else query
