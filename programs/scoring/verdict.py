"""Holds each score against MLPerf's target for it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from programs.figures import Figure, figure
from programs.mlperf.tasks import Task

_LENGTHS = ("gen_len", "gen_tok_len", "tokens_per_sample")


def judge(
    scores: dict[str, Any],
    task: Task,
    rows_scored: int,
    approximate: Sequence[str] = (),
    share: float = 0.99,
) -> dict[str, Any]:
    """`passed` is None for a metric with no exact score, and overall if only that is amiss."""
    if task.edge and rows_scored == task.edge.sample_count:
        task = task.edge
    bounds: dict[str, tuple[float, float | None]] = {
        name: (round(reference * share, 6), None) for name, reference in task.references.items()
    }
    metrics = {
        name: {
            "value": scores[name],
            "minimum": low,
            "maximum": high,
            "passed": None if name in approximate else _within(scores[name], low, high),
        }
        for name, (low, high) in (bounds | task.length_bounds).items()
    }
    failures = [_shortfall(name, m) for name, m in metrics.items() if m["passed"] is False]
    unknowns = [f"{name} has no exact score" for name, m in metrics.items() if m["passed"] is None]
    if rows_scored != task.sample_count:
        unknowns.append(f"the targets are for {task.sample_count} samples, not {rows_scored}")
    return {
        "passed": False if failures else None if unknowns else True,
        "reasons": failures + unknowns,
        "metrics": metrics,
    }


def accuracy_figures(
    scores: dict[str, Any], verdict: dict[str, Any] | None, approximate: Sequence[str] = ()
) -> list[Figure]:
    """Each with the leeway that MLPerf itself allows: 1% on a score, and 10% on a length."""
    figures = []
    for name, value in scores.items():
        target = verdict["metrics"].get(name, {}) if verdict else {}
        tolerance = 0 if name == "gen_num" else 0.1 if name in _LENGTHS else 0.01
        figures += figure(
            name,
            None if name in approximate else value,
            tolerance=tolerance,
            minimum=target.get("minimum"),
            maximum=target.get("maximum"),
            chart="Accuracy" if target else None,
        )
    return figures


def _within(value: float | None, low: float, high: float | None) -> bool | None:
    return None if value is None else low <= value and (high is None or value <= high)


def _shortfall(name: str, metric: dict[str, Any]) -> str:
    if metric["value"] < metric["minimum"]:
        return f"{name} is {metric['value']:g}, below {metric['minimum']:g}"
    return f"{name} is {metric['value']:g}, above {metric['maximum']:g}"
