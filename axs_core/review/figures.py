"""A result's figures: the values that `lock`, `diff` and `report` compare."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, fields
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, Literal, TypeGuard, get_args

from axs_core.errors import AxsError
from axs_core.recipe.recipe import Recipe
from axs_core.resolve.outputs import comparable_values, files_checksum
from axs_core.resolve.provenance import Origin, provenance_of, reported_values
from axs_core.store.digests import text_digest
from axs_core.store.entry import Entry
from axs_core.store.files import RESULT_FILE, read_object
from axs_core.store.store import BUNDLE

Value = str | float | bool | None
Direction = Literal["higher", "lower", "neither"]  # "neither" means that any change is bad.
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
NO_VALUE = (None, "null", "NaN")  # A reported null or NaN becomes a figure as this text.
MAX_PARTS = 200
_NUMERIC_FIELDS = ("tolerance", "minimum", "maximum", "x")


@dataclass(frozen=True)
class Figure:
    """Its fields are those that programs report and that locks store. See docs/recipes.md."""

    value: Value  # With repeats, their median.
    values: list[Value] | None = None  # Of the repeats. None stands for one that lacks the figure.
    tolerance: float | None = None  # Without one, it is neither locked nor gated.
    better: Direction | None = None
    hardware_bound: bool | None = None
    order: list[Value] | None = None  # The possible texts, lowest first.
    client_limited: bool | None = False  # None if that is not known.
    minimum: float | None = None
    maximum: float | None = None
    # For reports:
    chart: str | None = None
    x: float | None = None
    x_name: str | None = None
    y_name: str | None = None
    series: str | None = None
    along: str | None = None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Figure:
        return cls(**{field.name: data[field.name] for field in fields(cls) if field.name in data})

    @property
    def number(self) -> float:
        """The value, for callers that have checked that it is a number."""
        assert is_number(self.value)
        return self.value

    @property
    def repeats(self) -> list[Value]:
        """The value of each repeat, even if there was only one."""
        return self.values or ([] if self.value is None else [self.value])

    @property
    def numbers(self) -> list[float]:
        """The repeats that are numbers, or failing those the value."""
        return list(filter(is_number, self.repeats)) or list(filter(is_number, [self.value]))

    @property
    def ranking(self) -> list[Value]:
        """The possible values of a boolean or a text, lowest first, if they are known."""
        if isinstance(self.value, bool):
            return [False, True]
        return self.order if isinstance(self.order, list) else []

    @property
    def targets(self) -> list[float]:
        return [bound for bound in (self.minimum, self.maximum) if bound is not None]


Figures = dict[str, Figure]  # By name.
ABSENT = Figure(None)  # Stands for a figure that a result does not have.


def figures_of(entry: Entry) -> Figures:
    """The figures that the result lists, or else the values that its program reported."""
    recipe = _recipe_of(entry)
    declared = recipe.spec["figures"] if recipe else {}
    if (listed := entry.get("figures")) is None:
        return {
            name: Figure.from_json({"value": value, "tolerance": 0} | _declared(name, declared))
            for name, value in _reported(entry).items()
            if not declared or any(is_named_by(name, pattern) for pattern in declared)
        }
    if not isinstance(listed, list) or not all(map(_is_listed_figure, listed)):
        raise AxsError(f"the figures of {entry} are malformed", "Each needs a name and a value.")
    figures = {}
    for figure in (figure for figure in listed if figure["value"] is not None):
        name = str(figure["name"])
        data = _bundled_defaults(name) if recipe and recipe.is_bundled else {}
        data |= _declared(name, declared) | figure | {"values": None}
        if figure.get("hardware_bound") and _is_client_limited(entry):
            data["client_limited"] = True
        figures[name] = Figure.from_json(data)
    return figures


def missing_figures(entry: Entry) -> list[str]:
    """The figures that the result's recipe declares, and for which it has no value."""
    recipe = _recipe_of(entry)
    present = [name for name, figure in figures_of(entry).items() if figure.value not in NO_VALUE]
    declared = recipe.spec["figures"] if recipe else {}
    return [pattern for pattern in declared if not any(is_named_by(n, pattern) for n in present)]


def direction_of(*figures: Figure) -> Direction | None:
    """The first direction that is stated. Failing that, the first that a target implies."""
    for figure in figures:
        if figure.better is not None:
            return figure.better
    for figure in figures:
        if figure.minimum is not None:
            return "higher" if figure.maximum is None else "neither"
        if figure.maximum is not None:
            return "lower"
    return None


def is_named_by(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def measured_nothing(entry: Entry) -> bool:
    """Whether a recipe's result has neither a value nor a file."""
    if (record := provenance_of(entry)) is None:
        return False
    if entry.get("figures") is not None:
        return not any(is_number(figure.value) for figure in figures_of(entry).values())
    if any(file["size"] for name, file in record["files"].items() if name != RESULT_FILE):
        return False
    values = reported_values(entry).values()
    return all(value in (None, "", [], {}) or value != value for value in values)


def is_figure(figure: object) -> bool:
    return (
        isinstance(figure, dict)
        and isinstance(figure.get("value"), str | int | float)
        and all(figure.get(key) is None or is_number(figure[key]) for key in _NUMERIC_FIELDS)
    )


def are_equal(first: object, second: object) -> bool:
    """Unlike ==, this does not take True for 1."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def is_number(value: object) -> TypeGuard[float]:
    """Whether it is a finite number, and not a boolean."""
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _is_listed_figure(figure: object) -> bool:
    """Its value may be null, which means that it was not measured."""
    if not (isinstance(figure, dict) and figure.keys() >= {"name", "value"}):
        return False
    return figure["value"] is None or is_figure(figure)


def _recipe_of(entry: Entry) -> Recipe | None:
    with suppress(AxsError):  # A broken recipe does not hide the figures of its results.
        return origin.recipe() if (origin := Origin.of(entry)) else None
    return None


def _declared(name: str, declared: Mapping[str, Mapping[str, object]]) -> dict[str, object]:
    """The fields that the recipe gives this figure. If several patterns match, later ones win."""
    matching = (given for pattern, given in declared.items() if is_named_by(name, pattern))
    return {key: field for given in matching for key, field in given.items()}


@cache
def _bundled_directions() -> dict[str, Any]:
    return read_object(os.path.join(BUNDLE, "recipes", "directions.json"))


def _bundled_defaults(name: str) -> dict[str, object]:
    """The direction of a well-known figure. Its name may have a prefix, as in Offline.qps."""
    table, bare = _bundled_directions(), name.partition(" ")[0].rpartition(".")[2]
    for direction in DIRECTIONS:
        if any(fnmatchcase(bare, pattern) for pattern in table[direction]):
            return {"better": direction}
    return dict(table["figures"].get(bare, {}))


def _is_client_limited(entry: Entry) -> bool:
    """Whether the load generator, and not the system under test, set the speeds."""
    data = entry.own_data()
    places = (data, data.get("performance_dict"))
    return any(isinstance(place, dict) and place.get("client_limited") is True for place in places)


def _reported(entry: Entry) -> dict[str, Value]:
    if (record := provenance_of(entry)) is None:
        return {}
    values: dict[str, Value] = {}
    for name, value in (
        leaf for item in comparable_values(entry).items() for leaf in _leaves(*item)
    ):
        values[name if name not in values else f"{name} ({len(values)})"] = value
    if "file_name" in entry.own_data() or not values:
        values |= {"reported sha256": values["sha256"]} if "sha256" in values else {}
        values["sha256"] = files_checksum(entry, record)
    return values


def _leaves(name: str, value: object) -> list[tuple[str, Value]]:
    """A nested value gives one figure for each part, or one checksum if it has too many parts."""
    if isinstance(value, str | int | float) and value == value:
        return [(name, value)]
    if not (isinstance(value, dict | list) and value):
        return [(name, json.dumps(value))]
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    leaves = [leaf for key, part in parts for leaf in _leaves(f"{name}.{key}", part)]
    return (
        leaves
        if len(leaves) <= MAX_PARTS
        else [(name, text_digest(json.dumps(value, sort_keys=True)))]
    )
