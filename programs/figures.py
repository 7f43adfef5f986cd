"""What `lock`, `diff` and `report` know of a result. docs/recipes.md describes the fields."""

from __future__ import annotations

from typing import Any

Figure = dict[str, Any]
SPEED_TOLERANCE, LATENCY_TOLERANCE = 0.1, 0.25


def figure(name: str, value: Any, **fields: Any) -> list[Figure]:
    """A list, so that a figure with no value simply adds nothing."""
    given = {key: field for key, field in fields.items() if field is not None}
    return [] if value is None else [{"name": name, "value": value, **given}]
