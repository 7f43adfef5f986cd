"""Works out the states of many entries, including which ones newer results have superseded."""

from __future__ import annotations

from collections import defaultdict

from axs_core.errors import AxsError
from axs_core.language.query import TAG, Condition
from axs_core.produce.chain import lock_of
from axs_core.resolve.exact_search import finished_at, is_from_another_host, stood_in_for
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.notices import state_warnings
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.search import search_for
from axs_core.store.entry import Entry
from axs_core.store.locks import is_held
from axs_core.store.store import Store
from axs_core.store.terms import wanted_by

STATES = ["complete", "stale", "provisional", "running", "failed", "damaged", "superseded"]


class Survey:
    """Caches its verdict on each entry, so create a new one after anything changes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.inspection = Inspection()
        self._remakes: dict[str, dict[str, list[Entry]]] = {}  # By tag, then by `_remake_key`.

    def state(self, entry: Entry) -> tuple[str, str | None]:
        if not entry.is_complete:
            is_running = is_held(lock_of(entry))
            return ("running", None) if is_running else ("failed", "it was never finished")
        state, reason = self.inspection.state(entry)
        if state in ("stale", "damaged") and (successor := self.successor(entry)):
            return "superseded", f"{reason}; {successor.get_name()} replaces it"
        return state, reason

    def needs_update(self, entry: Entry) -> bool:
        """Whether the entry is stale or damaged, and nothing has superseded it."""
        return self.state(entry)[0] in ("stale", "damaged")

    def warnings(self, entries: list[Entry]) -> list[str]:
        """The warnings to give before the values of these entries are used."""
        return [doubt for entry in entries for doubt in state_warnings(entry, *self.state(entry))]

    def successor(self, entry: Entry) -> Entry | None:
        """The current result that now answers this entry's query instead of it."""
        record, tags = provenance_of(entry), entry.own_data().get("tags")
        if record is None or not tags or not entry.is_complete:
            return None
        for other in self._remakes_with(tags[0]).get(self._remake_key(entry), ()):
            inspection = self.inspection
            if other is entry and (
                inspection.is_current(entry) or inspection.change_to_adopted(entry)
            ):
                return None
            if other is not entry and self._replaces(other, entry):
                return other
        return self._stand_in(entry)

    def _stand_in(self, entry: Entry) -> Entry | None:
        """A result that replaces this outdated one, and differs only as `unset_means` allows."""
        origin = self.inspection.origin(entry)
        try:
            search = search_for(origin) if origin else None
        except AxsError:
            return None
        if not (search and search.request and search.request.loose_key):
            return None
        other = self.inspection.answer(search)
        is_stand_in = other and stood_in_for(other, search.request)
        return other if other and is_stand_in and self._replaces(other, entry) else None

    def _replaces(self, other: Entry, entry: Entry) -> bool:
        """Each host keeps its own current result."""
        ours, theirs = provenance_of(entry), provenance_of(other)
        assert ours is not None and theirs is not None
        is_current = self.inspection.is_current
        if ours["is_host_specific"] and ours["host"] != theirs["host"]:
            return not (is_current(entry) or is_from_another_host(other)) and is_current(other)
        return is_current(other)

    def _remakes_with(self, tag: str) -> dict[str, list[Entry]]:
        if tag not in self._remakes:
            wanted = wanted_by([Condition("tags", TAG, tag)])
            entries = self._store.readable(self._store.work_collection(), wanted, thorough=False)
            results = [e for e in entries if "__format" in e.own_data() and e.is_complete]
            groups = self._remakes.setdefault(tag, defaultdict(list))
            for entry in sorted(results, key=finished_at, reverse=True):
                groups[self._remake_key(entry)].append(entry)
        return self._remakes[tag]

    def _remake_key(self, entry: Entry) -> str:
        """A key that two results share if the same query would make both of them today."""
        origin = self.inspection.origin(entry)
        assert origin is not None
        try:
            recipe = origin.recipe()
        except AxsError:
            recipe = None
        asked = sorted(origin.request_as_asked(recipe).settings.items()) if recipe else None
        labels = sorted(origin.labels.items())
        name = origin.record["recipe"]["name"]
        return repr([name, origin.record["request_hash"] if asked is None else asked, labels])
