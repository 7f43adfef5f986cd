"""Compares each score with the task's target for it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from programs.benchmark.task import COUNTS, TOTALS, Bounds, Task
from programs.figures import Direction, Figure, figure

_LENGTHS = ("gen_len", "gen_tok_len", "tokens_per_sample")


def judge(
    scores: dict[str, Any],
    task: Task,
    rows_scored: int,
    share: float = 0.99,
) -> dict[str, Any]:
    """`passed` is None for a metric with no score, and then overall too unless one fails.

    As many rows as the edge dataset has are taken for that dataset, if the task has one.
    """
    if task.edge and rows_scored == task.edge.sample_count:
        task = task.edge
    if not task.stated_targets:
        return no_verdict(f"{task.name} has no targets")
    bounds: dict[str, Bounds] = {
        name: (round(reference * share, 6), None) for name, reference in task.references.items()
    }
    bounds |= task.targets
    is_whole = task.sample_count in (None, rows_scored)
    # A total grows with the number of rows, so its bounds say nothing about any other number.
    unbounded = [] if is_whole else [name for name in bounds if name in TOTALS]
    metrics = {
        name: {
            "value": scores.get(name),
            "minimum": low,
            "maximum": high,
            "passed": _within(scores.get(name), low, high),
        }
        for name, (low, high) in (bounds | dict.fromkeys(unbounded, (None, None))).items()
    }
    judged = {name: metric for name, metric in metrics.items() if name not in unbounded}
    failures = [_shortfall(name, m) for name, m in judged.items() if m["passed"] is False]
    unknowns = [f"{name} has no score" for name, m in judged.items() if m["passed"] is None]
    if not is_whole:
        unknowns.append(f"the targets are for {task.sample_count} samples, not {rows_scored}")
    return {
        "passed": False if failures else None if unknowns else True,
        "reasons": failures + unknowns,
        "metrics": metrics,
    }


def no_verdict(reason: str) -> dict[str, Any]:
    return {"passed": None, "reasons": [reason], "metrics": {}}


def direction_of(name: str, stated: Mapping[str, Direction | None]) -> Direction | None:
    """Responses that get longer are as suspect as responses that get shorter."""
    return stated.get(name, "neither" if name in COUNTS else "higher")


def accuracy_figures(
    scores: dict[str, Any],
    verdict: dict[str, Any] | None,
    directions: Mapping[str, Direction | None],
) -> list[Figure]:
    """Each figure has the tolerance that MLPerf allows: 1% on a score, and 10% on a length."""
    figures = []
    for name, value in scores.items():
        target = verdict["metrics"].get(name, {}) if verdict else {}
        has_no_targets = verdict is not None and not verdict["metrics"]
        is_bounded = (target.get("minimum"), target.get("maximum")) != (None, None)
        is_drawn = name not in COUNTS if has_no_targets else is_bounded
        tolerance = 0.1 if name in _LENGTHS else 0 if name in COUNTS else 0.01
        figures += figure(
            name,
            value,
            direction_of(name, directions),
            tolerance=tolerance,
            minimum=target.get("minimum"),
            maximum=target.get("maximum"),
            chart="Accuracy" if is_drawn else None,
        )
    return figures


def _within(value: float | None, low: float | None, high: float | None) -> bool | None:
    if value is None or (low, high) == (None, None):
        return None
    return (low is None or low <= value) and (high is None or value <= high)


def _shortfall(name: str, metric: dict[str, Any]) -> str:
    if metric["minimum"] is not None and metric["value"] < metric["minimum"]:
        return f"{name} is {metric['value']:g}, below {metric['minimum']:g}"
    return f"{name} is {metric['value']:g}, above {metric['maximum']:g}"
