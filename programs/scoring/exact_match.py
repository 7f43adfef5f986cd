"""Whether a response equals one of its references, ignoring white space at either end."""

from __future__ import annotations

from programs.scoring.answers import Answer, Options, Scores, percentage

NAMES = ("exact_match",)


def score(answers: list[Answer], options: Options) -> Scores:
    is_correct = {a.number: a.response.strip() in map(str.strip, a.references) for a in answers}
    return percentage("exact_match", is_correct)
