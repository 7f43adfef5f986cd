"""Finds the entry that answers a query, and the rules that could make one."""

from __future__ import annotations

from axs_core.errors import AxsError
from axs_core.language.query import Query
from axs_core.recipe.recipe import recipe_of
from axs_core.recipe.request import Request
from axs_core.resolve.answers import ExactSearch, first_match
from axs_core.resolve.notices import announce_answer, announce_near_misses, no_answer
from axs_core.resolve.rules import best_first, rules_in
from axs_core.store.terms import RECIPE, RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.rules import Rule
    from axs_core.store.entry import Entry


class Resolution:
    """One query, put to one collection."""

    def __init__(self, root: Entry, query: Query, inherited: bool = False) -> None:
        self.root = root
        self.query = query
        self.inherited = inherited
        self._near_misses: dict[Entry, str] = {}
        #: The query as the recipe that would make it reads it. None if no recipe would.
        self.request: Request | None = None

    def find(self) -> Entry | None:
        """The entry that answers now. A hit trusts the index; a miss checks everything."""
        entry = self._find(thorough=False) or self._find(thorough=True)
        if entry:
            announce_answer(entry, self.query, is_exact=self.request is not None)
        else:
            announce_near_misses(self._near_misses)
        return entry

    def announce_outranked_recipe(self, rules: list[Rule]) -> None:
        """A classic rule takes any parameter, and does nothing with one that it does not know."""
        store = self.root.store
        recipe = next((rule.advertiser for rule in rules if rule.advertiser.is_recipe), None)
        if (
            recipe
            and not rules[0].advertiser.is_recipe
            and not store.is_part_of_axs(rules[0].advertiser)
        ):
            store.reporter.warn(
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
        return Request(recipe_of(rules[0].advertiser), self.query, self.root.store)

    def rules(self, thorough: bool = False) -> list[Rule]:
        return best_first(rules_in(self.root, RULES, thorough), self.query)

    def _find(self, thorough: bool) -> Entry | None:
        store = self.root.store
        self.request = None
        # Classic rules are slower to read, and matter here only if one outranks a recipe.
        # Reading the rules thoroughly also brings the index up to date for the search below.
        recipes = rules_in(self.root, RECIPE, thorough)
        if best_first(recipes, self.query) and not self.query.mentions("__completed"):
            best = best_first(rules_in(self.root, RULES, False), self.query)[0]
            if best.advertiser.is_recipe:
                self.request = Request(recipe_of(best.advertiser), self.query, store)
                search = ExactSearch(self.root, self.request)
                self._near_misses = search.near_misses
                return search.quick()
        return first_match(self.root, self.query, False, self.inherited)
