"""Conditions on what a result reports, such as `score>50`.

They select among existing results. If none passes, the result is found or made without them and
then tested, so that the query ends the same way whatever is cached.
"""

from __future__ import annotations

import re

from axs_core.errors import did_you_mean
from axs_core.language.query import Condition, Query
from axs_core.recipe.fingerprints import code_texts
from axs_core.recipe.recipe import Recipe
from axs_core.recipe.request import Request
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import satisfies, tested_value
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry

_ORDERINGS = ("<", "<=", ">", ">=")


def without_value_tests(search: Search) -> tuple[Search, list[Condition]]:
    """Split the query. A condition that may be a mistyped parameter stays, and is refused later."""
    if (request := search.request) is None or not (others := request.value_conditions):
        return search, []
    recipe = request.recipe
    known = {*recipe.parameters, *recipe.fixed_values}
    query = Query(c for c in request.asked if c not in others)
    plain = Search.of(Request(recipe, query, search.store))
    existing = Inspection().answer(plain)
    is_reported = (
        _is_known_to_report(recipe, c.key)
        or (c.op in _ORDERINGS and not did_you_mean(c.key, known))
        or (existing and tested_value(existing, c.key) is not None)
        for c in others
    )
    return (plain, others) if all(is_reported) else (search, [])


def failed_tests(entry: Entry, tests: list[Condition]) -> list[str]:
    """Describe each test that the entry fails."""
    values = ((test, tested_value(entry, test.key, inherited=True)) for test in tests)
    return [
        f"no {test.key}"
        if value is None
        else f"{Condition(test.key, '=', value)} instead of {test}"
        for test, value in values
        if not satisfies(entry, Query([test]), inherited=True)
    ]


def _is_known_to_report(recipe: Recipe, key: str) -> bool:
    """A user's own program also counts as reporting the keys and keywords in its code."""
    name = key.partition(".")[0]
    if name in (*recipe.spec["reports"], *recipe.spec["figures"]):
        return True
    written = re.compile(rf"""["']{name}["']\s*:|[(,]\s*{name}=""")
    return not recipe.is_bundled and any(map(written.search, code_texts(recipe)))
