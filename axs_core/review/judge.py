"""Judges each figure against its baseline. Every rule for passing or failing a figure is here.

A reproduction asks only whether a figure is unchanged. The gate goes on to ask what a change means.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

from axs_core.errors import UsageError
from axs_core.review.figures import (
    ABSENT,
    DIRECTIONS,
    NO_VALUE,
    Direction,
    Figure,
    Figures,
    Value,
    are_equal,
    direction_of,
    is_number,
)
from axs_core.review.repeats import could_be_noise
from axs_core.review.text_formats import shown

Verdict = Literal[
    "ok",
    "differs",  # Without the gate, every change gets this verdict.
    "better",
    "within noise",
    "worse",
    "changed",
    "missing",
    "skipped",
    "not gated",
    "new",
]
FAILING: tuple[Verdict, ...] = ("worse", "changed", "missing", "differs")
NOT_COMPARED: tuple[Verdict, ...] = ("skipped", "not gated", "new")


@dataclass(frozen=True)
class Row:
    """One figure on both sides. With repeats, `expected` and `measured` are medians."""

    name: str
    expected: Value
    measured: Value
    expected_values: list[Value]  # One for each repeat. Empty if that side lacks the figure.
    measured_values: list[Value]
    tolerance: float | None
    better: Direction | None = None
    within_noise: bool = False
    verdict: Verdict = "skipped"
    note: str = ""  # Explains the verdict, if the numbers do not.

    @property
    def change(self) -> float | None:
        """As a fraction of the baseline."""
        if is_number(self.expected) and is_number(self.measured) and self.expected:
            return (self.measured - self.expected) / abs(self.expected)
        return None

    @property
    def is_unchanged(self) -> bool:
        """A number must be within its tolerance, and anything else equal in every repeat."""
        before, after, values = self.expected, self.measured, self.measured_values
        if is_number(before) and is_number(after) and all(map(is_number, values)):
            return abs(after - before) <= (self.tolerance or 0) * abs(before)
        return bool(values) and all(are_equal(value, before) for value in values)


def judge(
    baseline: Figures, measured: Figures, *, is_gate: bool, skipped: Collection[str] = ()
) -> list[Row]:
    """Only the gate lists the figures that the baseline lacks."""
    if is_gate:
        refuse_unknown_directions(baseline)
        refuse_unknown_directions(measured)
    rows = []
    for name in baseline | measured if is_gate else baseline:
        old, new = baseline.get(name, ABSENT), measured.get(name, ABSENT)
        row = _unjudged_row(name, old, new)
        if name in skipped:
            rows.append(row if is_gate else replace(row, tolerance=None))
        elif is_gate:
            verdict, note = _gate_verdict(row, old, new)
            noise = "the difference is within the noise of the repeats" if row.within_noise else ""
            rows.append(replace(row, verdict=verdict, note=note or noise))
        else:
            rows.append(replace(row, verdict="ok" if row.is_unchanged else "differs"))
    return rows


def missed_target(figure: Figure) -> float | None:
    """The minimum that the figure is below, or the maximum that it is above."""
    if not is_number(value := figure.value):
        return None
    if figure.minimum is not None and value < figure.minimum:
        return figure.minimum
    return figure.maximum if figure.maximum is not None and value > figure.maximum else None


def refuse_unknown_directions(figures: Figures) -> None:
    for name, figure in figures.items():
        if figure.better not in (None, *DIRECTIONS):
            raise UsageError(
                f"the figure {name} has better={figure.better!r}",
                "Write higher, lower, or neither if any change is bad.",
            )


def gate_warnings(rows: list[Row], baseline: Figures, measured: Figures) -> list[str]:
    """Warnings for a passing gate."""
    warnings = []
    for row in rows:
        if row.verdict == "ok" and row.better in ("higher", "lower"):
            order = measured[row.name].order
            if order and row.measured == order[0 if row.better == "higher" else -1]:
                warnings.append(f"{row.name} is {row.measured}, as it is in the baseline")
    for side, figures in (("baseline", baseline), ("new result", measured)):
        if any(figure.client_limited for figure in figures.values()):
            warnings.append(f"the {side} is client_limited: its speeds may describe the client")
    if noisy := [row.name for row in rows if row.verdict == "within noise"]:
        warnings.append(
            f"the repeats of {', '.join(noisy)} vary by more than the tolerance, "
            "so the gate cannot tell a regression of this size from noise"
        )
    unbounded = (row for row in rows if row.better == "higher" and (row.tolerance or 0) >= 1)
    if names := ", ".join(row.name for row in unbounded):
        warnings.append(
            f"the tolerance of {names} allows a fall to 0. A tolerance is a fraction: 0.1 is 10%"
        )
    if skipped := [row.name for row in rows if row.verdict == "skipped"]:
        warnings.append(
            f"the hardware differs from the lock's, so {len(skipped)} figures were not compared. "
            "--speed_tolerance=0.2 compares them anyway"
        )
    return warnings


def _unjudged_row(name: str, old: Figure, new: Figure) -> Row:
    has_moved = is_number(old.value) and is_number(new.value) and old.value != new.value
    return Row(
        name,
        expected=old.value,
        measured=new.value,
        expected_values=old.repeats,
        measured_values=new.repeats,
        tolerance=(new if old is ABSENT else old).tolerance,
        better=direction_of(old, new),
        within_noise=has_moved and could_be_noise(old.numbers, new.numbers),
    )


def _gate_verdict(row: Row, old: Figure, new: Figure) -> tuple[Verdict, str]:
    """The verdict and its note. The first rule that applies decides."""
    before, values = old.value, new.repeats or [None]
    if old is ABSENT:
        return "new", ""
    if row.tolerance is None:
        return "not gated", ""
    if before in NO_VALUE and row.is_unchanged:
        return "not gated", "neither result has a value"
    if absent := [value for value in values if not _is_measured(value, before)]:
        count = f" in {len(absent)} of {len(values)} repeats" if values[1:] else ""
        what = "not measured" if absent[0] is None else shown(absent[0])
        return "missing", f"it is {what}{count}"
    if not _is_measured(before, None):
        return "new", f"the baseline has {shown(before)}"
    if new.client_limited and old.client_limited is False:
        return "missing", "the client limited this run, so the server's speed was not measured"
    if row.is_unchanged:
        return "ok", ""
    if is_number(before):
        return _numeric_verdict(row, old, new)
    return _ranked_verdict(row, old.ranking or new.ranking)


def _is_measured(value: Value, baseline: Value) -> bool:
    if is_number(baseline) or isinstance(value, float):
        return is_number(value)
    return value not in NO_VALUE


def _numeric_verdict(row: Row, old: Figure, new: Figure) -> tuple[Verdict, str]:
    """For a number that moved beyond its tolerance."""
    verdict, note = _verdict_on_move(new.number > old.number, row.better)
    # Only the baseline's own spread excuses a move. Otherwise a result that had become erratic
    # would excuse itself.
    is_in_range = min(old.numbers) <= new.number <= max(old.numbers)
    if row.within_noise and (verdict == "better" or is_in_range):
        return "within noise", "it is beyond the tolerance, but the repeats vary as much"
    if row.within_noise:
        return verdict, "the repeats overlap, so it may be noise; more repeats would tell"
    if row.expected == 0 and verdict in FAILING:
        return verdict, note or "the baseline is 0, so a tolerance allows no change"
    return verdict, note


def _ranked_verdict(row: Row, ranking: list[Value]) -> tuple[Verdict, str]:
    """For text and booleans."""
    if all(value in ranking for value in (row.expected, row.measured, *row.measured_values)):
        if rise := ranking.index(row.measured) - ranking.index(row.expected):
            return _verdict_on_move(rise > 0, row.better)
        if row.better in ("higher", "lower"):
            return "ok", ""
    if all(any(are_equal(new, old) for old in row.expected_values) for new in row.measured_values):
        return "ok", ""
    return "changed", "it is not a number, so it must stay the same"


def _verdict_on_move(is_up: bool, better: Direction | None) -> tuple[Verdict, str]:
    if better is None:
        return "changed", "the figure does not state `better`, so a change either way fails"
    if better == "neither":
        return "changed", ""
    return "better" if is_up == (better == "higher") else "worse", ""
