"""The numbers by which a result is judged. A result lists its own, as `figures`."""

from __future__ import annotations

import json
from typing import Any

from axs_core.errors import AxsError
from axs_core.resolve.outcomes import telling_values
from axs_core.resolve.provenance import provenance_of, reported_values
from axs_core.store.digests import text_digest
from axs_core.store.entry import Entry
from axs_core.store.files import RESULT_FILE

Figure = dict[str, Any]
MAX_PARTS = 200
_NUMERIC_FIELDS = ("tolerance", "minimum", "maximum", "x")


def figures_of(entry: Entry) -> dict[str, Figure]:
    """By name. One that lists none is judged by all that its program reported, exactly."""
    listed = entry.get("figures")
    if listed is None:
        return {name: {"value": value, "tolerance": 0} for name, value in _reported(entry).items()}
    if not isinstance(listed, list) or not all(is_figure(f) and "name" in f for f in listed):
        raise AxsError(f"the figures of {entry} are malformed", "Each needs a name and a value.")
    return {str(f["name"]): {k: v for k, v in f.items() if k != "name"} for f in listed}


def measured_nothing(entry: Entry) -> bool:
    """Whether a recipe's result has neither a value nor a file to show."""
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
    """To Python, True equals 1."""
    return bool(first == second) and isinstance(first, bool) == isinstance(second, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e300


def _reported(entry: Entry) -> dict[str, Any]:
    if (record := provenance_of(entry)) is None:
        return {}
    values: dict[str, Any] = {}
    for name, value in (leaf for item in telling_values(entry).items() for leaf in _leaves(*item)):
        values[name if name not in values else f"{name} ({len(values)})"] = value
    if "file_name" in entry.own_data() or not values:
        values |= {"reported sha256": values["sha256"]} if "sha256" in values else {}
        values["sha256"] = record["content"]
    return values


def _leaves(name: str, value: Any) -> list[tuple[str, Any]]:
    """A nested value is one figure for each part, or one checksum if there are too many."""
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
