"""Refuses a plain filter that several different results of recipes would answer."""

from __future__ import annotations

from itertools import chain

from axs_core.errors import AxsError
from axs_core.language.query import Condition, Query
from axs_core.recipe.request import LABEL
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import matches, redacted
from axs_core.resolve.provenance import Origin, pinning_labels

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry

_MAX_LISTED = 6


def refuse_ambiguous_filter(search: Search, answer: Entry) -> None:
    """Repeats and remakes of one result do not count as different."""
    seen: set[str] = set()
    different: dict[str, dict[str, object]] = {}
    inspection = Inspection()
    for entry in chain([answer], matches(search.root, search.query, False, search.inherited)):
        if not (entry.is_complete and (origin := Origin.of(entry))):
            continue
        if (key := f"{entry.own_data()['__key']} {pinning_labels(origin.labels)}") not in seen:
            if entry is not answer and inspection.is_replaced(entry):
                continue
            seen.add(key)
            if (settings := _settings(origin)) not in different.values():
                different[str(entry.name)] = settings
        if len(different) > _MAX_LISTED:
            break
    if len(different) < 2:
        return
    every = list(different.values())
    keys = dict.fromkeys(key for settings in every for key in settings)
    telling = [key for key in keys if any(s.get(key) != every[0].get(key) for s in every)]
    lines = [
        f"  {name}: {Query(_condition(key, settings.get(key)) for key in telling)}"
        for name, settings in different.items()
    ]
    lines[_MAX_LISTED:] = ["  and others"] if lines[_MAX_LISTED:] else []
    raise AxsError(
        "\n".join([f"several different results match {redacted(search.query)}:", *lines]),
        "Add what tells them apart to the query, or see them all with `axs list`.",
    )


def _settings(origin: Origin) -> dict[str, object]:
    """What its query would ask for today."""
    settings = origin.parameters
    if recipe := origin.recipe():
        request = origin.request_as_asked(recipe)
        settings = {k: v for k, v in request.settings.items() if not recipe.parameters[k].detected}
        settings |= recipe.fixed_values
    labels = {LABEL + name: value for name, value in pinning_labels(origin.labels).items()}
    return settings | labels | {"__provenance.recipe.name": origin.record["recipe"]["name"]}


def _condition(key: str, value: object) -> Condition:
    return Condition(key, "!." if value is None else "=", value)
