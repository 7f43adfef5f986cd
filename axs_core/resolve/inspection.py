"""Chooses which of a search's candidates answers it, and works out an entry's state.

Only a recipe's result can be stale or damaged, so the code for those checks is imported lazily.
"""

from __future__ import annotations

import os

from axs_core.resolve.exact_search import is_from_another_host, stood_in_for
from axs_core.resolve.matching import tested_value
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.search import Search

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.language.query import Query
    from axs_core.recipe.request import Request
    from axs_core.resolve.damage import Damage
    from axs_core.resolve.staleness import Cause
    from axs_core.store.entry import Entry


class Inspection:
    """Caches its verdict on each entry, so create a new one after anything changes."""

    def __init__(self) -> None:
        self._causes: dict[tuple[str, bool], list[Cause]] = {}
        self._damage: dict[Entry, Damage | None] = {}
        self._answers: dict[tuple[str, bool], tuple[Search, Entry | None]] = {}
        self._names: dict[str, Entry | None] = {}
        #: By directory: the entries that would meet a result's needs now.
        self.present_needs: dict[str, dict[str, Entry]] = {}
        self._provisional_needs: dict[
            str, str | None
        ] = {}  # By directory: why a dependency is provisional.

    def answer(self, search: Search, thorough: bool = False) -> Entry | None:
        """Return the best candidate that is current, or else the best stale one."""
        stale = None
        for entry in (entry for group in search.candidates(thorough) for entry in group):
            if search.query.mentions("__completed"):
                return entry
            if stale and is_from_another_host(entry) and not is_from_another_host(stale):
                continue  # Its figures would describe another machine.
            if objection := self._objection(entry, search.request):
                search.near_misses[entry] = objection
                if self.change_to_adopted(entry):
                    search.altered_adoption = entry
                    break  # The user put those files in place of any earlier result.
            elif not self.causes(entry, search.query):
                return _after_checking_typos(search, entry)
            else:
                stale = stale or entry
        return stale and _after_checking_typos(search, stale)

    def state(self, entry: Entry, asked: Query | None = None) -> tuple[str, str | None]:
        """A finished entry's state (damaged, stale, provisional or complete), and the reason."""
        if damage := self.damage(entry):
            return "damaged", damage.reason
        if causes := self.causes(entry, asked):
            return "stale", causes[0].reason
        if reason := self.provisional_reason(entry):
            return "provisional", reason
        return "complete", None

    def change_to_adopted(self, entry: Entry) -> str | None:
        """Describe a change to adopted files.

        Deleting them, perhaps to free space, is not a change.
        """
        record, damage = provenance_of(entry), self.damage(entry)
        is_adopted = record and record.get("adopted") and os.path.exists(entry.call("get_path"))
        return damage.reason if damage and is_adopted else None

    def is_current(self, entry: Entry, asked: Query | None = None) -> bool:
        return not (self.damage(entry) or self.causes(entry, asked))

    def damage(self, entry: Entry) -> Damage | None:
        if entry not in self._damage and provenance_of(entry):
            from axs_core.resolve.damage import damage_of

            self._damage[entry] = damage_of(entry)
        return self._damage.get(entry)

    def origin(self, entry: Entry) -> Origin | None:
        return Origin.of(entry, self._names)

    def causes(self, entry: Entry, asked: Query | None = None) -> list[Cause]:
        """The reasons why the entry is stale. `asked` defaults to the query that made it."""
        origin = self.origin(entry)
        return self.causes_for(origin, asked) if origin else []

    def causes_for(self, origin: Origin, asked: Query | None) -> list[Cause]:
        from axs_core.resolve.staleness import Comparison

        key = origin.directory, origin.entry is None
        if key not in self._causes:
            self._causes[key] = []  # Ends the recursion if an edit has made the recipes circular.
            comparison = Comparison(origin, self)
            was_judging, origin.store.is_judging = origin.store.is_judging, True
            try:
                causes = list(comparison.causes())
            finally:
                origin.store.is_judging = was_judging
            self._causes[key] = sorted(causes, key=lambda cause: cause.kind == "stale need")
            self.present_needs[origin.directory] = comparison.present_needs
            self._provisional_needs[origin.directory] = comparison.provisional_reason
        mentions = asked.mentions if asked is not None else origin.was_asked
        return [c for c in self._causes[key] if c.kind != "default" or not mentions(c.name)]

    def _objection(self, entry: Entry, request: Request | None) -> str | None:
        """Why the entry cannot answer even with a warning, so that a new one must be made."""
        if (damage := self.damage(entry)) and damage.is_fatal:
            return damage.reason
        for cause in self.causes(entry) if request else ():
            path = request and request.input_paths.get(cause.name)
            if cause.kind == "input" and path and os.path.exists(path):
                return f"the content of {path} has changed"
            if cause.kind == "watched":
                return cause.reason
        # What "unset" amounted to then may not be what it amounts to now.
        if (
            request
            and (names := stood_in_for(entry, request))
            and self.causes(entry, request.query)
        ):
            return f"it is stale, and was made with another {names[0]}"
        return None

    def provisional_reason(self, entry: Entry) -> str | None:
        record = provenance_of(entry)
        caveats = record.get("caveats", ()) if record else ()
        own = next((caveat["message"] for caveat in caveats if caveat["observed"]), None)
        return own or (record and self._provisional_needs.get(entry.directory))

    def answer_to_need(self, search: Search, is_recorded_here: bool) -> tuple[Search, Entry | None]:
        key = str(search.query), search.names_its_recipe
        if key not in self._answers:
            # Scan every entry only if the recorded dependency exists but the index did not find it.
            entry = self.answer(search) or (self.answer(search, True) if is_recorded_here else None)
            self._answers[key] = search, entry
        return self._answers[key]


def _after_checking_typos(search: Search, entry: Entry) -> Entry:
    if search.request:
        search.request.refuse_mistakes(lambda key: tested_value(entry, key) is not None)
    return entry
