"""A result's figures: the values that `lock`, `diff` and `report` compare."""

from __future__ import annotations

import json
import os
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from axs_core.errors import AxsError
from axs_core.recipe.recipe import Recipe
from axs_core.resolve.outputs import comparable_values, files_checksum
from axs_core.resolve.provenance import Origin, provenance_of, reported_values
from axs_core.store.digests import text_digest
from axs_core.store.entry import Entry
from axs_core.store.files import RESULT_FILE, read_object
from axs_core.store.store import BUNDLE

Figure = dict[str, Any]
Figures = dict[str, Figure]  # By name.
DIRECTIONS = ("higher", "lower", "neither")
NO_VALUE = (None, "null", "NaN")  # A reported null or NaN becomes a figure as this text.
MAX_PARTS = 200
_NUMERIC_FIELDS = ("tolerance", "minimum", "maximum", "x")


def figures_of(entry: Entry) -> Figures:
    """The figures that the result lists, or else the values that its program reported."""
    recipe = _recipe_of(entry)
    declared = recipe.spec["figures"] if recipe else {}
    if (listed := entry.get("figures")) is None:
        return {
            name: {"value": value, "tolerance": 0} | _declared_fields(name, declared)
            for name, value in _reported(entry).items()
            if not declared or any(is_named_by(name, pattern) for pattern in declared)
        }
    if not isinstance(listed, list) or not all(map(_is_listed_figure, listed)):
        raise AxsError(f"the figures of {entry} are malformed", "Each needs a name and a value.")
    figures = {}
    for figure in (figure for figure in listed if figure["value"] is not None):
        name = str(figure["name"])
        fields = _bundled_fields(name) if recipe and recipe.is_bundled else {}
        fields |= _declared_fields(name, declared)
        figures[name] = fields | {k: v for k, v in figure.items() if k not in ("name", "values")}
        if figure.get("hardware_bound") and _is_client_limited(entry):
            figures[name]["client_limited"] = True
    return figures


def lacking_in(entry: Entry) -> list[str]:
    """The figures that the result's recipe declares, and for which it has no value."""
    recipe = _recipe_of(entry)
    present = [name for name, f in figures_of(entry).items() if f["value"] not in NO_VALUE]
    declared = recipe.spec["figures"] if recipe else {}
    return [pattern for pattern in declared if not any(is_named_by(n, pattern) for n in present)]


def direction_of(*figures: Figure) -> str | None:
    """The first direction that is stated. Failing that, the first that a target implies."""
    implied = {(True, False): "higher", (False, True): "lower", (True, True): "neither"}
    bounds = ((f.get("minimum") is not None, f.get("maximum") is not None) for f in figures)
    candidates = [*(figure.get("better") for figure in figures), *map(implied.get, bounds)]
    return next((direction for direction in candidates if direction is not None), None)


def is_named_by(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def measured_nothing(entry: Entry) -> bool:
    """Whether a recipe's result has neither a value nor a file."""
    if (record := provenance_of(entry)) is None:
        return False
    if entry.get("figures") is not None:
        return not any(is_number(figure["value"]) for figure in figures_of(entry).values())
    if any(file["size"] for name, file in record["files"].items() if name != RESULT_FILE):
        return False
    values = reported_values(entry).values()
    return all(value in (None, "", [], {}) or value != value for value in values)


def is_figure(figure: Any) -> bool:
    return (
        isinstance(figure, dict)
        and isinstance(figure.get("value"), str | int | float)
        and all(figure.get(key) is None or is_number(figure[key]) for key in _NUMERIC_FIELDS)
    )


def are_equal(first: Any, second: Any) -> bool:
    """Unlike ==, this does not take True for 1."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def is_number(value: Any) -> bool:
    """Whether it is a finite number, and not a boolean."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _is_listed_figure(figure: Any) -> bool:
    """Its value may be null, which means that it was not measured."""
    if not (isinstance(figure, dict) and figure.keys() >= {"name", "value"}):
        return False
    return figure["value"] is None or is_figure(figure)


def _recipe_of(entry: Entry) -> Recipe | None:
    with suppress(AxsError):  # A broken recipe does not hide the figures of its results.
        return origin.recipe() if (origin := Origin.of(entry)) else None
    return None


def _declared_fields(name: str, declared: Figures) -> Figure:
    """If several patterns match, the later ones win."""
    matching = (fields for pattern, fields in declared.items() if is_named_by(name, pattern))
    return {key: field for fields in matching for key, field in fields.items()}


@cache
def _bundled_directions() -> dict[str, Any]:
    return read_object(os.path.join(BUNDLE, "recipes", "directions.json"))


def _bundled_fields(name: str) -> Figure:
    """For results stored before figures had a direction. A name may have a prefix: Offline.qps"""
    table, bare = _bundled_directions(), name.partition(" ")[0].rpartition(".")[2]
    known = (d for d in DIRECTIONS if any(fnmatchcase(bare, pattern) for pattern in table[d]))
    return (
        {"better": better}
        if (better := next(known, None))
        else dict(table["figures"].get(bare, {}))
    )


def _is_client_limited(entry: Entry) -> bool:
    """Whether the load generator, and not the system under test, set the speeds."""
    data = entry.own_data()
    places = (data, data.get("performance_dict"))
    return any(isinstance(place, dict) and place.get("client_limited") is True for place in places)


def _reported(entry: Entry) -> dict[str, Any]:
    if (record := provenance_of(entry)) is None:
        return {}
    values: dict[str, Any] = {}
    for name, value in (
        leaf for item in comparable_values(entry).items() for leaf in _leaves(*item)
    ):
        values[name if name not in values else f"{name} ({len(values)})"] = value
    if "file_name" in entry.own_data() or not values:
        values |= {"reported sha256": values["sha256"]} if "sha256" in values else {}
        values["sha256"] = files_checksum(entry, record)
    return values


def _leaves(name: str, value: Any) -> list[tuple[str, Any]]:
    """A nested value gives one figure for each part, or one checksum if it has too many parts."""
    if not (isinstance(value, dict | list) and value):
        is_comparable = isinstance(value, str | int | float) and value == value
        return [(name, value if is_comparable else json.dumps(value))]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    leaves = [leaf for key, part in parts for leaf in _leaves(f"{name}.{key}", part)]
    return (
        leaves
        if len(leaves) <= MAX_PARTS
        else [(name, text_digest(json.dumps(value, sort_keys=True)))]
    )
