"""`byquery`: find the answer, or have it made."""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.query import Query
from axs_core.resolve.answers import ExactSearch, first_match
from axs_core.resolve.remarks import no_answer, remark_on_answer, remark_on_near_misses
from axs_core.resolve.request import Request
from axs_core.resolve.rules import best_first
from axs_core.store.terms import RECIPE, RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.resolve.kernel import Entry
    from axs_core.resolve.rules import Rule


class Resolution:
    """One query, put to one collection."""

    def __init__(self, root: Entry, query: Query, inherited: bool = False) -> None:
        self.root = root
        self.query = query
        self._inherited = inherited
        self._near_misses: dict[Entry, str] = {}
        #: The query as the recipe that would make it reads it. None if no recipe would.
        self.request: Request | None = None

    def find(self) -> Entry | None:
        """The entry that answers now. A hit trusts the index; a miss checks everything."""
        entry = self._find(thorough=False) or self._find(thorough=True)
        if entry:
            remark_on_answer(entry, self.query, is_exact=self.request is not None)
        else:
            remark_on_near_misses(self._near_misses)
        return entry

    def make(self, extras: dict[str, Any], fresh: bool) -> Entry:
        """Try each rule that matches. Raises NoAnswer if none gives anything."""
        rules = self.rules(thorough=fresh)  # Otherwise `find` has only just checked everything.
        self.remark_on_outranked_recipe(rules)
        for rule in rules:
            if rule.advertiser.is_recipe:
                from axs_core.resolve.production import Production

                query = Query([*self.query, *Query.parse(list(map(list, extras.items())))])
                self.request = Request(rule.advertiser.recipe(), query, self.root.get_kernel())
                return Production(self.request, self.root.get_kernel()).make(fresh)

            from axs_core.resolve.classic import run_rule

            if entry := run_rule(self.root, rule, self.query, extras, self._inherited, fresh):
                return entry
        raise no_answer(self.root, self.query, declined=rules)

    def remark_on_outranked_recipe(self, rules: list[Rule]) -> None:
        """A classic rule takes any parameter, and does nothing with one that it does not know."""
        kernel = self.root.get_kernel()
        recipe = next((rule.advertiser for rule in rules if rule.advertiser.is_recipe), None)
        if (
            recipe
            and not rules[0].advertiser.is_recipe
            and not kernel._is_part_of_axs(rules[0].advertiser)
        ):
            kernel._reporter.warn(
                f"{rules[0]} takes this query in place of the recipe {recipe.get_name()}, "
                "whose own parameters it may ignore"
            )

    def recipe_request(self, verb: str) -> Request:
        """For what can be done only with the recipe that would make the answer."""
        rules = self.rules(thorough=True)
        if not rules:
            raise no_answer(self.root, self.query, declined=[])
        if (request := self.read_request()) is None:
            raise AxsError(
                f"cannot {verb} {self.query}: {rules[0]} is a classic rule, not a recipe"
            )
        return request

    def read_request(self) -> Request | None:
        """None unless a recipe would make the answer."""
        rules = self.rules()
        if not rules or not rules[0].advertiser.is_recipe:
            return None
        return Request(rules[0].advertiser.recipe(), self.query, self.root.get_kernel())

    def rules(self, thorough: bool = False) -> list[Rule]:
        return best_first(self.root.get_kernel().rules(self.root, RULES, thorough), self.query)

    def _find(self, thorough: bool) -> Entry | None:
        kernel = self.root.get_kernel()
        self.request = None
        # Classic rules are slower to read, and matter here only if one outranks a recipe.
        # Reading the rules thoroughly also brings the index up to date for the search below.
        recipes = kernel.rules(self.root, RECIPE, thorough)
        if best_first(recipes, self.query) and not self.query.mentions("__completed"):
            best = best_first(kernel.rules(self.root, RULES, False), self.query)[0]
            if best.advertiser.is_recipe:
                self.request = Request(best.advertiser.recipe(), self.query, kernel)
                search = ExactSearch(self.root, self.request)
                self._near_misses = search.near_misses
                return search.quick()
        return first_match(self.root, self.query, False, self._inherited)


def resolve(
    root: Entry, query: Query, produce: Any = True, inherited: bool = False, fresh: bool = False
) -> Entry | None:
    """None is the answer to a probe. A query that may produce raises NoAnswer instead."""
    may_produce = isinstance(produce, dict) or bool(produce)
    if not query:
        if may_produce:
            raise NoAnswer("the query is empty", "Give at least a tag.")
        return None
    resolution = Resolution(root, query, inherited)
    entry = None if fresh and may_produce else resolution.find()
    if entry is None and may_produce:
        entry = resolution.make(produce if isinstance(produce, dict) else {}, fresh)
        root.get_kernel().settle_index()
    elif entry is None and resolution.request:
        try:
            resolution.request.refuse_if_unmakeable()
        except AxsError as mistake:  # A probe still gives None, but not for a typo unremarked.
            root.get_kernel()._reporter.warn(f"{mistake.message}. {mistake.hint}".strip())
    if entry and resolution.request:
        entry.read_with(resolution.request.reading_values)
    return entry
