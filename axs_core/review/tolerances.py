"""`--tolerance` and `--speed_tolerance`, which replace the tolerances that figures state."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from axs_core.errors import UsageError, did_you_mean
from axs_core.review.figures import Figures, is_named_by, is_number

Tolerance = float | str | dict[str, float]


def checked_tolerance(tolerance: object) -> float | None:
    if tolerance is None:
        return None
    if not (is_number(tolerance) and tolerance >= 0):
        raise UsageError(f"a tolerance is a fraction such as 0.2, not {tolerance!r}")
    return float(tolerance)


def with_tolerances(
    figures: Figures, given: Tolerance | None, for_speeds: float | None = None
) -> Figures:
    """A bare number applies to each number that has a tolerance. A name also adds a tolerance.

    A name wins over `for_speeds`, which wins over a bare number.
    """
    parsed = _parsed(given)
    numbers = [n for n, f in figures.items() if is_number(f.value) and f.tolerance is not None]
    new = {name: tolerance for pattern, tolerance in parsed if not pattern for name in numbers}
    if for_speeds is not None:
        new |= {name: for_speeds for name in numbers if figures[name].hardware_bound}
    for pattern, tolerance in (item for item in parsed if item[0]):
        if not (names := [name for name in figures if is_named_by(name, pattern)]):
            raise UsageError(
                f"--tolerance names {pattern}, but the baseline has no such figure",
                did_you_mean(pattern, figures) or f"Its figures are {', '.join(figures)}.",
            )
        new |= dict.fromkeys(names, tolerance)
    return figures | {name: replace(figures[name], tolerance=value) for name, value in new.items()}


def _parsed(given: Tolerance | None) -> list[tuple[str, float | None]]:
    """Each pattern, which is empty for a bare number, and its tolerance."""
    if given is None:
        return []
    items: list[tuple[str, object]] = [("", given)]
    if isinstance(given, dict):
        items = list(given.items())
    elif isinstance(given, str):
        parts = (item.rpartition("=") for item in given.split(","))
        items = [(pattern.strip(), _number(text)) for pattern, _, text in parts]
    return [(pattern, checked_tolerance(tolerance)) for pattern, tolerance in items]


def _number(text: str) -> float | str:
    with suppress(ValueError):
        return float(text)
    return text
