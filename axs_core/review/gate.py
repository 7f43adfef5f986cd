"""The regression gate: decides, figure by figure, whether a result is worse than its baseline."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from axs_core.errors import UsageError
from axs_core.review.figures import (
    DIRECTIONS,
    NO_VALUE,
    Figure,
    Figures,
    are_equal,
    direction_of,
    is_number,
)
from axs_core.review.repeats import could_be_noise, order_of, values_of
from axs_core.review.text_formats import shown

Row = dict[str, Any]
FAILING = ("worse", "changed", "missing")
NOT_COMPARED = ("skipped", "not gated", "new")


def judge(baseline: Figures, measured: Figures, skipped: Collection[str] = ()) -> dict[str, Any]:
    """The gate's part of an outcome. `skipped` names the figures that must not be compared."""
    refuse_unknown_directions(baseline)
    refuse_unknown_directions(measured)
    rows = [
        _row(name, baseline.get(name, {}), measured.get(name, {}), name in skipped)
        for name in baseline | measured
    ]
    verdicts = {row["verdict"] for row in rows}
    return {
        "gate": True,
        "passed": verdicts.isdisjoint(FAILING) and not verdicts.issubset(NOT_COMPARED),
        "figures": rows,
        "warnings": _warnings(rows, baseline, measured),
    }


def refuse_unknown_directions(figures: Figures) -> None:
    for name, figure in figures.items():
        if figure.get("better") not in (None, *DIRECTIONS):
            raise UsageError(
                f"the figure {name} has better={figure['better']!r}",
                "Write higher, lower, or neither if any change is bad.",
            )


def _row(name: str, old: Figure, new: Figure, is_skipped: bool) -> Row:
    before, after = old.get("value"), new.get("value")
    are_numbers = is_number(before) and is_number(after)
    row = {
        "name": name,
        "expected": before,
        "measured": after,
        "expected_values": values_of(old) if old else [],
        "measured_values": values_of(new) if new else [],
        "change": (after - before) / abs(before) if are_numbers and before else None,
        "better": direction_of(old, new),
        "tolerance": (old or new).get("tolerance"),
        "within_noise": are_numbers
        and before != after
        and could_be_noise(*map(_numbers, (old, new))),
    }
    verdict, note = ("skipped", "") if is_skipped else _verdict(row, old, new)
    if row["within_noise"] and not note and not is_skipped:
        note = "the difference is within the noise of the repeats"
    return row | {"verdict": verdict, "note": note}


def _verdict(row: Row, old: Figure, new: Figure) -> tuple[str, str]:
    """The verdict, and a note that explains it if the numbers do not."""
    before, values = row["expected"], values_of(new)
    if not old:
        return "new", ""
    if row["tolerance"] is None:
        return "not gated", ""
    if before in ("null", "NaN") and new and all(value == before for value in values):
        return "not gated", "neither result has a value"
    if absent := [value for value in values if not _is_measured(value, before)]:
        count = f" in {len(absent)} of {len(values)} repeats" if values[1:] else ""
        what = "not measured" if absent[0] is None else shown(absent[0])
        return "missing", f"it is {what}{count}"
    if not _is_measured(before, None):
        return "new", f"the baseline has {shown(before)}"
    # A lock from before figures had directions does not say whether its client was the limit.
    if new.get("client_limited") and not old.get("client_limited") and "better" in old:
        return "missing", "the client limited this run, so the server's speed was not measured"
    if is_number(before):
        return _numeric_verdict(row, _numbers(old))
    return _ranked_verdict(row, order_of(old) or order_of(new))


def _is_measured(value: Any, baseline: Any) -> bool:
    if is_number(baseline) or isinstance(value, float):
        return is_number(value)
    return value not in NO_VALUE


def _numeric_verdict(row: Row, old: list[float]) -> tuple[str, str]:
    before, after = row["expected"], row["measured"]
    if abs(after - before) <= row["tolerance"] * abs(before):
        return "ok", ""
    verdict, note = _for_a_move(after > before, row["better"])
    # Only the baseline's own spread excuses a move. Otherwise a result that had become erratic
    # would excuse itself.
    if row["within_noise"] and (verdict == "better" or min(old) <= after <= max(old)):
        return "within noise", "it is beyond the tolerance, but the repeats vary as much"
    if row["within_noise"]:
        return verdict, "the repeats overlap, so it may be noise; more repeats would tell"
    if before == 0 and verdict in FAILING:
        return verdict, note or "the baseline is 0, so a tolerance allows no change"
    return verdict, note


def _ranked_verdict(row: Row, order: list[Any]) -> tuple[str, str]:
    """For text and booleans."""
    before, after = row["expected"], row["measured"]
    if before in order and all(value in order for value in row["measured_values"]):
        if order.index(after) != order.index(before):
            return _for_a_move(order.index(after) > order.index(before), row["better"])
        if row["better"] in ("higher", "lower"):
            return "ok", ""
    known = row["expected_values"]
    is_same = all(any(are_equal(value, k) for k in known) for value in row["measured_values"])
    return ("ok", "") if is_same else ("changed", "it is not a number, so it must stay the same")


def _for_a_move(is_up: bool, better: str | None) -> tuple[str, str]:
    if better is None:
        return "changed", "the figure does not state `better`, so a change either way fails"
    if better == "neither":
        return "changed", ""
    return "better" if is_up == (better == "higher") else "worse", ""


def _numbers(figure: Figure) -> list[float]:
    return [value for value in values_of(figure) if is_number(value)] or [figure["value"]]


def _warnings(rows: list[Row], baseline: Figures, measured: Figures) -> list[str]:
    """What weakens a pass."""
    warnings = []
    for row in (row for row in rows if row["verdict"] == "ok"):
        order = measured[row["name"]].get("order")
        worst = order and {"higher": order[0], "lower": order[-1]}.get(row["better"])
        if worst and row["measured"] == worst:
            warnings.append(f"{row['name']} is {worst}, as it is in the baseline")
    for side, figures in (("baseline", baseline), ("new result", measured)):
        if any(figure.get("client_limited") for figure in figures.values()):
            warnings.append(f"the {side} is client_limited: its speeds may describe the client")
    if noisy := [row["name"] for row in rows if row["verdict"] == "within noise"]:
        warnings.append(
            f"the repeats of {', '.join(noisy)} vary by more than the tolerance, "
            "so the gate cannot tell a regression of this size from noise"
        )
    unbounded = (r for r in rows if r["better"] == "higher" and (r["tolerance"] or 0) >= 1)
    if names := ", ".join(row["name"] for row in unbounded):
        warnings.append(
            f"the tolerance of {names} allows a fall to 0. A tolerance is a fraction: 0.1 is 10%"
        )
    if skipped := [row["name"] for row in rows if row["verdict"] == "skipped"]:
        warnings.append(
            f"the hardware is not that of the lock, so {len(skipped)} figures were not compared. "
            "--speed_tolerance=0.2 compares them anyway"
        )
    return warnings
