"""What a metric is given, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from programs.benchmark.rows import Row
from programs.protocol import Caveat


@dataclass(frozen=True)
class Answer:
    number: int  # Of its row.
    response: str
    reference: Any  # Text, for a built-in metric.
    id: Any = None
    row: Row = field(default_factory=dict)


@dataclass
class Scores:
    values: dict[str, Any]  # None where there is no score.
    is_correct: dict[int, bool] = field(default_factory=dict)  # By row, if it can tell.
    approximate: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # More values for the result.
    caveats: list[Caveat] = field(default_factory=list)


def percentage(name: str, is_correct: dict[int, bool]) -> Scores:
    return Scores({name: 100.0 * sum(is_correct.values()) / len(is_correct)}, is_correct)
