"""Catches typos in plain filters, where a condition such as `dtyp!=float32` matches every entry."""

from __future__ import annotations

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.query import Query
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.matching import matches, tested_value
from axs_core.resolve.rules import rules_in
from axs_core.store.terms import RECIPE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from axs_core.language.query import Condition
    from axs_core.recipe.parameters import Parameter
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store


def refuse_typos_in_filter(store: Store, query: Query, found: Sequence[Entry]) -> None:
    negative = [c for c in query if not c.is_tag and c.holds(None)]
    if not negative or not any("__format" in entry.own_data() for entry in found):
        return  # For classic entries, a missing key simply means unset.
    root, tags = store.work_collection(), set(query.tags)
    recipes = [recipe_of(rule.advertiser) for rule in rules_in(root, RECIPE, thorough=False)]
    recipes = [recipe for recipe in recipes if tags.issubset(recipe.tags)]
    for condition in negative:
        key = condition.key
        if declared := [recipe.parameters[key] for recipe in recipes if key in recipe.parameters]:
            _refuse_value_that_none_takes(condition, declared)
        elif not any(key in recipe.fixed_values for recipe in recipes):
            of_this_kind = matches(root, Query(c for c in query if c.is_tag), thorough=False)
            if not any(_has(entry, key) for group in (found, of_this_kind) for entry in group):
                known = {name for entry in found[:100] for name in entry.own_data()}
                message = f"no entry of this kind has {key}, so {condition} matches all of them"
                if not key.startswith("label.") and (guess := did_you_mean(key, known - {key})):
                    raise UsageError(message, guess)
                store.reporter.warn_or_fail(message)


def _has(entry: Entry, key: str) -> bool:
    return key in entry.own_data() or tested_value(entry, key) is not None


def _refuse_value_that_none_takes(condition: Condition, declared: list[Parameter]) -> None:
    refusals = []
    for parameter in declared if condition.op in ("!=", "!==") else ():
        try:
            parameter.value_in(condition)
        except UsageError as refusal:
            refusals.append(refusal)
    if len(refusals) == len(declared):
        raise refusals[0]
