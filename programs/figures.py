"""Builds the figures that `lock`, `diff` and `report` compare. See docs/reproducing.md."""

from __future__ import annotations

from typing import Any, Literal

Figure = dict[str, Any]
Direction = Literal["higher", "lower", "neither"]  # "neither" means that any change is bad.
DIRECTIONS: tuple[Direction, ...] = ("higher", "lower", "neither")
SPEED_TOLERANCE, LATENCY_TOLERANCE = 0.1, 0.25


def figure(name: str, value: Any, better: Direction | None, **fields: Any) -> list[Figure]:
    """Returns a list, so that a figure with no value adds nothing to the result."""
    given = {k: field for k, field in {"better": better, **fields}.items() if field is not None}
    return [] if value is None else [{"name": name, "value": value, **given}]


def validity_figure(validity: str) -> list[Figure]:
    order = ["INVALID", "VALID"]
    return figure("validity", validity, "higher", order=order, tolerance=0, hardware_bound=True)
