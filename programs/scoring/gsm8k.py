"""Whether a response gives the right number."""

from __future__ import annotations

import re

from programs.scoring.answers import Answer, Options, Scores, percentage, unmeetable_targets

NAMES = ("gsm8k",)
_NUMBER = re.compile(r"-?[\d,]*\.?\d+")
_MARKER = "The answer is"


def score(answers: list[Answer], options: Options) -> Scores:
    scores = percentage("gsm8k", {a.number: is_correct(a.response, a.reference) for a in answers})
    scores.caveats += unmeetable_targets(
        answers, "GSM8K", "bare numbers", lambda target: as_number(target) is not None
    )
    return scores


def answer_in(response: str) -> str | None:
    """The first number after the last marker, or else the last number in the response."""
    own_answer = response.partition("\nQ:")[0]  # A few-shot model goes on to invent a question.
    _, marker, conclusion = own_answer.rpartition(_MARKER)
    after_marker = _NUMBER.findall(conclusion)[:1] if marker else []
    numbers = after_marker or _NUMBER.findall(own_answer)[-1:]
    return numbers[0].replace(",", "") if numbers else None


def is_correct(response: str, target: str) -> bool:
    # The official scorer drops commas only from the answer, so a target of 5,600 never matches.
    answer = as_number(answer_in(response) or "")
    return answer is not None and answer == as_number(target)


def as_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None
