"""Whether a response gives the right whole number from 0 to 999."""

from __future__ import annotations

import re

from programs.scoring.answers import Answer, Options, Scores, percentage, unmeetable_targets

NAMES = ("aime",)
_BOXED = re.compile(r"\\boxed\{\s*+(\d++)\s*+\}")
_DECLARED = re.compile(r"answer:\s*+(\d++)(?![.\w])", re.IGNORECASE)


def score(answers: list[Answer], options: Options) -> Scores:
    scores = percentage("aime", {a.number: is_correct(a.response, a.reference) for a in answers})
    scores.caveats += unmeetable_targets(
        answers, "AIME", "numbers from 0 to 999", lambda target: _in_range(target) is not None
    )
    return scores


def is_correct(response: str, target: str) -> bool:
    numbers = _BOXED.findall(response) or _DECLARED.findall(response)
    answer = _in_range(numbers[-1]) if numbers else None
    return answer is not None and answer == _in_range(target)


def _in_range(text: str) -> int | None:
    try:
        return int(text) if 0 <= int(text) <= 999 else None
    except ValueError:
        return None
