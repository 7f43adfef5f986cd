"""Chooses which of a search's candidates answers it, and works out an entry's state.

Only a recipe's result can be stale or damaged, so the code for those checks is imported lazily.
"""

from __future__ import annotations

import os
from contextvars import ContextVar

from axs_core.language.scope import setting
from axs_core.resolve.acceptance import are_refused
from axs_core.resolve.exact_search import is_from_another_host
from axs_core.resolve.matching import tested_value
from axs_core.resolve.provenance import Origin, is_pinned_by, provenance_of
from axs_core.resolve.search import Search, search_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.language.query import Query
    from axs_core.resolve.damage import Damage
    from axs_core.resolve.staleness import Cause, Comparison
    from axs_core.store.entry import Entry

#: While this is set, a formula's query must not make anything.
checking_staleness: ContextVar[bool] = ContextVar("checking_staleness", default=False)


class Inspection:
    """Caches its verdict on each entry, so create a new one after anything changes."""

    def __init__(self) -> None:
        self._comparisons: dict[tuple[str, bool, bool, bool], Comparison] = {}
        self._damage: dict[Entry, Damage | None] = {}
        self._answers: dict[tuple[str, bool, bool], tuple[Search, Entry | None]] = {}
        self._names: dict[str, Entry | None] = {}
        #: By directory: the entries that would meet a result's needs now.
        self.present_needs: dict[str, dict[str, Entry]] = {}

    def answer(self, search: Search, thorough: bool = False) -> Entry | None:
        """Return the best candidate that is current, or else the best one that is not."""
        outdated = None
        for entry in (entry for group in search.candidates(thorough) for entry in group):
            if not entry.is_complete:  # The query asked for that, by `__completed`.
                return entry
            if outdated and is_from_another_host(entry) and not is_from_another_host(outdated):
                continue  # Its figures would describe another machine.
            if search.request and search.request.secret_names:
                from axs_core.resolve.probes import lend_secrets

                lend_secrets(search.request)
            # Adopted files take the place of any earlier result, even if they have changed.
            if self.is_current(entry, search.asked(entry)) or self.change_to_adopted(entry):
                return _after_checking_typos(search, entry)
            if not (search.tests_values and self.is_replaced(entry)):
                outdated = outdated or entry
        return outdated and _after_checking_typos(search, outdated)

    def state(self, entry: Entry, asked: Query | None = None) -> tuple[str, str | None]:
        """A finished entry's state (damaged, stale, provisional or complete), and the reason."""
        if damage := self.damage(entry):
            return "damaged", damage.reason
        if causes := self.causes(entry, asked):
            return "stale", causes[0].reason
        if reason := self.provisional_reason(entry):
            return "provisional", reason
        return "complete", None

    def is_replaced(self, entry: Entry) -> bool:
        """Whether the result is out of date, and its own query now has another answer."""
        if self.is_current(entry) or (origin := self.origin(entry)) is None:
            return False
        if any(cause.kind == "unreadable" for cause in self.causes(entry)):
            return False
        search = search_for(origin)
        other = self.answer(search) if search.request else None
        return other is not None and other is not entry and self.is_current(other, search.query)

    def change_to_adopted(self, entry: Entry) -> str | None:
        """Describe a change to adopted files.

        Deleting them, perhaps to free space, is not a change.
        """
        record, damage = provenance_of(entry), self.damage(entry)
        is_adopted = record and record["adopted"] and os.path.exists(entry.call("get_path"))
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
        mentions = asked.mentions if asked is not None else origin.was_asked
        is_pinned = is_pinned_by(asked if asked is not None else origin.labels)
        return [
            cause
            for cause in self._compared(origin, with_services=not is_pinned).causes
            if not (cause.kind == "default" and mentions(cause.name))
        ]

    def service_changes(self, entry: Entry) -> list[Cause]:
        """How the services behind a result have changed, whatever its labels."""
        origin = self.origin(entry)
        causes = self._compared(origin, with_services=True).causes if origin else []
        return [cause for cause in causes if cause.is_of_a_service]

    def accepted(self, entry: Entry) -> list[str]:
        """The accepted changes, its own or a dependency's, without which it would be stale."""
        return self._own_comparison(entry).accepted if provenance_of(entry) else []

    def provisional_reason(self, entry: Entry) -> str | None:
        if (record := provenance_of(entry)) is None:
            return None
        own = next((c["message"] for c in record["caveats"] if c["observed"]), None)
        return own or self._own_comparison(entry).provisional_reason

    def _own_comparison(self, entry: Entry) -> Comparison:
        origin = self.origin(entry)
        assert origin is not None
        return self._compared(origin, with_services=not is_pinned_by(origin.labels))

    def _compared(self, origin: Origin, with_services: bool) -> Comparison:
        from axs_core.resolve.staleness import Comparison

        key = origin.directory, origin.entry is None, with_services, are_refused()
        if key not in self._comparisons:
            # Storing it first ends the recursion if an edit has made the recipes circular.
            self._comparisons[key] = comparison = Comparison(origin, self, with_services)
            with setting(checking_staleness, True):
                comparison.run()
            self.present_needs[origin.directory] = comparison.present_needs
        return self._comparisons[key]

    def answer_to_need(self, search: Search, is_recorded_here: bool) -> tuple[Search, Entry | None]:
        key = str(search.query), search.names_its_recipe, are_refused()
        if key not in self._answers:
            # Scan every entry only if the recorded dependency exists but the index did not find it.
            entry = self.answer(search) or (self.answer(search, True) if is_recorded_here else None)
            self._answers[key] = search, entry
        return self._answers[key]


def _after_checking_typos(search: Search, entry: Entry) -> Entry:
    if search.request:
        search.request.refuse_mistakes(lambda key: tested_value(entry, key) is not None)
    return entry
