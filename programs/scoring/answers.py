"""What a metric is given, and what it gives back."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from programs.benchmark.rows import Row
from programs.protocol import Caveat, caveat


@dataclass(frozen=True)
class Answer:
    number: int  # Of its row.
    response: str
    reference: Any  # Text, for a built-in metric.
    id: Any = None
    row: Row = field(default_factory=dict)
    is_harmony: bool = False


@dataclass(frozen=True)
class Options:
    workers: int | None = None
    sandbox: bool | None = None  # None takes it where it works.
    # The user's own copies of what would be downloaded.
    livecodebench_path: str | None = None
    prm800k_path: str | None = None


@dataclass
class Scores:
    values: dict[str, Any]  # None where there is no score.
    by_row: dict[int, float] = field(default_factory=dict)  # From 0 to 100, if it can tell.
    approximate: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)  # More values for the result.
    caveats: list[Caveat] = field(default_factory=list)
    text_length: int = 0  # Its share of gen_len.


def mean_of(name: str, by_row: dict[int, float]) -> Scores:
    return Scores({name: math.fsum(by_row.values()) / len(by_row)}, by_row)


def percentage(name: str, is_correct: Mapping[int, bool]) -> Scores:
    return mean_of(name, {number: 100.0 * verdict for number, verdict in is_correct.items()})


def unscored(name: str, cause: Caveat) -> Scores:
    message = f"{name} is null, since {cause['message']} The next query then scores again"
    return Scores({name: None}, caveats=[cause | {"message": f"{message}, without a new run"}])


def unmeetable_targets(
    answers: list[Answer], name: str, form: str, has_form: Callable[[str], bool]
) -> list[Caveat]:
    if not (odd := [answer.number for answer in answers if not has_form(answer.reference)]):
        return []
    message = f"{len(odd)} {name} targets, such as that of row {odd[0]}, are not {form}"
    return [caveat(f"{message}; officially no answer meets those")]
