"""Whether a response equals its reference, ignoring white space at either end."""

from __future__ import annotations

from programs.scoring.answers import Answer, Options, Scores, percentage

NAMES = ("exact_match",)


def score(answers: list[Answer], options: Options) -> Scores:
    is_correct = {a.number: a.response.strip() == a.reference.strip() for a in answers}
    return percentage("exact_match", is_correct)
