"""`byquery`: find the answer, or have it made."""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.query import Query
from axs_core.recipe.recipe import recipe_of
from axs_core.recipe.request import Request
from axs_core.resolve.answers import ExactSearch
from axs_core.resolve.notices import announce_answer, announce_near_misses, no_answer
from axs_core.resolve.resolver import Resolution

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.language.query import Condition
    from axs_core.produce.production import Production
    from axs_core.recipe.recipe import Recipe
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store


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
        entry = make(resolution, produce if isinstance(produce, dict) else {}, fresh)
        root.store.settle_index()
    elif entry is None and resolution.request:
        try:
            resolution.request.refuse_if_unmakeable()
        except AxsError as mistake:  # A probe still gives None, but not for a typo unremarked.
            root.store.reporter.warn(f"{mistake.message}. {mistake.hint}".strip())
    if entry and resolution.request:
        entry.read_with(resolution.request.reading_values)
    return entry


def make(resolution: Resolution, extras: dict[str, Any], fresh: bool) -> Entry:
    """Try each rule that matches. Raises NoAnswer if none gives anything."""
    root = resolution.root
    rules = resolution.rules(thorough=fresh)  # Otherwise `find` has only just checked everything.
    resolution.announce_outranked_recipe(rules)
    for rule in rules:
        if rule.advertiser.is_recipe:
            query = Query([*resolution.query, *Query.parse(list(map(list, extras.items())))])
            resolution.request = Request(recipe_of(rule.advertiser), query, root.store)
            return production_for(resolution.request).make(fresh)

        from axs_core.produce.classic.rule import run_rule

        if entry := run_rule(root, rule, resolution.query, extras, resolution.inherited, fresh):
            return entry
    raise no_answer(root, resolution.query, declined=rules)


def find_or_produce(
    recipe: Recipe, conditions: list[Condition], store: Store, fresh: bool
) -> Entry:
    """Ask one particular recipe, whichever other rule could answer the same query."""
    request = Request(recipe, Query([*recipe.provides[0], *conditions]), store)
    search = ExactSearch(store.work_collection(), request)
    if not fresh and (entry := search.quick() or search.thorough()):
        announce_answer(entry, request.query, is_exact=True)
        return entry
    announce_near_misses(search.near_misses)
    return production_for(request).make(fresh)


def production_for(request: Request) -> Production:
    from axs_core.produce.production import Production

    return Production(request, lambda resolution: make(resolution, {}, fresh=False))
