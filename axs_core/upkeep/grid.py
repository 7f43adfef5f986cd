"""From `key:=a:b` to one query for each combination."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

from axs_core.errors import UsageError
from axs_core.language.query import Condition, Query, split_unquoted
from axs_core.language.values import coerce
from axs_core.recipe.credentials import redact
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.resolver import Resolution
from axs_core.store.store import Store

MAX_POINTS = 10_000


@dataclass(eq=False)
class Point:
    query: Query
    label: str  # What tells it from the others.
    state: str = "missing"  # In the end: made, cached or failed.
    name: str | None = None
    error: str | None = None

    def settle(self, outcome: dict[str, Any], state: str = "made") -> None:
        self.name, self.error = outcome.get("name"), outcome.get("error")
        self.state = "failed" if self.error else state


def expand(store: Store, query: Query) -> list[Point]:
    """A parameter that is a list by its type keeps its list."""
    choices = [_choices(condition) for condition in query]
    first = Query(options[0] for options in choices)
    rules = Resolution(store.work_collection(), first).rules(thorough=True)
    maker = rules[0].advertiser if rules else None
    parameters = recipe_of(maker).parameters if maker and maker.is_recipe else {}
    for place, condition in enumerate(query):
        if condition.key in parameters and parameters[condition.key].type == "list":
            choices[place] = [condition]
    if (count := math.prod(map(len, choices))) > MAX_POINTS:
        raise UsageError(f"that is {count} points, and a sweep takes {MAX_POINTS}", "Split it.")

    axes = [i for i, c in enumerate(query) if choices[i] != [c]]
    for key in (query.conditions[i].key for i in axes):
        if key in parameters and not parameters[key].identity:
            raise UsageError(
                f"{key} does not change the result, so it is no axis", "Give one value."
            )
    return [
        Point(Query(point), redact(",".join(str(point[i]) for i in axes)) or ",".join(query.tags))
        for point in itertools.product(*choices)
    ]


def _choices(condition: Condition) -> list[Condition]:
    key, text = condition.key, condition.text
    if text is None and condition.sets_value and isinstance(condition.value, list):
        return [Condition(key, "=", value) for value in condition.value] or [condition]
    if condition.op != ":=" or text is None:
        return [condition]
    items = [item.strip() for item in split_unquoted(text, ":")]
    if any(not item or item.startswith("//") for item in items):
        raise UsageError(
            f"{key}:= has an empty value, or a URL that is not in double quotes",
            f"Write {key}:=a:b, and quote a value that holds a colon.",
        )
    return [Condition(key, "=", coerce(item), item) for item in dict.fromkeys(items)]
