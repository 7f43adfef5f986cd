"""Searches one collection for the entries and the rules that could answer one query."""

from __future__ import annotations

from axs_core.language.query import Condition, Query
from axs_core.recipe.request import LABEL, Request
from axs_core.resolve.exact_search import ExactSearch, finished_at, unasked_labels
from axs_core.resolve.matching import (
    is_bundled_description,
    matches,
)
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.rule_tags import RuleTags
from axs_core.resolve.rules import best_first, request_to, rules_in
from axs_core.store.terms import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.resolve.rules import Rule
    from axs_core.store.entry import Entry


class Search:
    """Matches by settings only. `Inspection` decides whether a candidate is intact and current."""

    def __init__(
        self,
        root: Entry,
        query: Query,
        inherited: bool = False,
        request: Request | None = None,
        takes_other_labels: bool = True,
    ) -> None:
        """With `request`, the caller has chosen the recipe, and no other rule is considered."""
        self.root = root
        self.store = root.store
        if query.has_presets:
            from axs_core.resolve.presets import expand_presets

            query = expand_presets(root.store, query)
        self.query = query
        self.inherited = inherited
        self.names_its_recipe = request is not None
        self._takes_other_labels = takes_other_labels  # Than those that the query asks for.
        self._request, self._read_at = request, -1
        #: Entries that `candidates` passed over although the plain filter matches, and why.
        self.near_misses: dict[Entry, str] = {}

    @classmethod
    def of(cls, request: Request, takes_other_labels: bool = True) -> Search:
        work = request.store.work_collection()
        return cls(work, request.query, False, request, takes_other_labels)

    @property
    def request(self) -> Request | None:
        """The query as read by the recipe that would make the result. None if no recipe would."""
        if self.query.mentions("__completed"):
            return None  # It asks for attempts, which only a plain filter finds.
        if not self.names_its_recipe and self._read_at != self.store.index_updates:
            rules = best_first(RuleTags(self.root).rules_for(self.query.tags, True), self.query)
            self._request, self._read_at = request_to(rules, self.query), self.store.index_updates
        return self._request

    def refreshed(self) -> Search:
        """Bring the index up to date, in case an entry or a recipe was edited in place."""
        self.store.refresh_index(self.root)
        return self

    def asked(self, entry: Entry) -> Query:
        """The query by which a candidate is judged. A plain filter adds to the candidate's own."""
        if self.request or (record := provenance_of(entry)) is None:
            return self.query
        own = (c for c in Query.parse(record["query"]) if not c.key.startswith(LABEL))
        return Query([*self.query, *own])

    @property
    def tests_values(self) -> bool:
        """Whether a result may pass the query, and its remake fail it."""
        return self.request is None or bool(self.request.value_conditions)

    def rules(self, thorough: bool = False) -> list[Rule]:
        if thorough:
            return best_first(rules_in(self.root, RULES, thorough), self.query)
        return best_first(RuleTags(self.root).rules_for(self.query.tags, False), self.query)

    def candidates(self, thorough: bool) -> Iterator[list[Entry]]:
        """Yield groups of entries, each sorted best first. Later groups cost more to find."""
        if thorough:
            self.refreshed()
        if self.request:
            for group in ExactSearch(self.root, self.request, self.near_misses).groups():
                yield [
                    e
                    for e in group
                    if self._takes_other_labels or not unasked_labels(e, self.query)
                ]
        else:
            yield from self._remakes_of_each_match()

    def _remakes_of_each_match(self) -> Iterator[list[Entry]]:
        seen = set()
        for entry in self._matches(self.query):
            key = entry.own_data().get("__key")
            if not entry.is_complete:
                yield [entry] if self.query.mentions("__completed") else []
                continue
            if key in seen:
                continue
            if is_bundled_description(entry) and self.rules():
                continue
            if provenance_of(entry) is None:
                yield [entry]
                continue
            seen.add(key)
            same_key = self._matches(Query([*self.query, Condition("__key", "=", key)]))
            yield sorted((e for e in same_key if e.is_complete), key=finished_at, reverse=True)

    def _matches(self, query: Query) -> Iterator[Entry]:
        return matches(self.root, query, False, self.inherited)


def search_for(origin: Origin) -> Search:
    """Build the search that today corresponds to the query that made this result."""
    if recipe := origin.recipe():
        return Search.of(origin.request_as_asked(recipe), takes_other_labels=False)
    same: list[list[object]] = [
        ["__provenance.recipe.name", origin.record["recipe"]["name"]],
        ["__provenance.parameters", origin.record["parameters"]],
        ["label", origin.labels] if origin.labels else ["label", "!.", None],
    ]
    if origin.entry:
        same.append(["__key", origin.entry.own_data().get("__key")])
    return Search(origin.store.work_collection(), Query.parse(same))
