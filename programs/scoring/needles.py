"""How well a response repeats the UUIDs that were hidden in a long prompt."""

from __future__ import annotations

import re

from programs.scoring.answers import Answer, Options, Scores, mean_of, unmeetable_targets
from programs.scoring.sentences import Sentences

NAMES = ("needles",)
_UUID = re.compile(r"\w{8}(?:-\w{4}){3}-\w{12}")


def score(answers: list[Answer], options: Options) -> Scores:
    sentences = Sentences(answers)
    by_row = {number: _similarity(*pair) for number, pair in sentences.texts.items()}
    scores = mean_of("needles", by_row)
    scores.caveats += unmeetable_targets(
        answers, "needle", "UUIDs", lambda t: bool(_UUID.search(t))
    )
    return sentences.added_to(scores)


def _similarity(response: str, target: str) -> float:
    """The official scorer counts a character anywhere in the UUID, so wrong UUIDs score high."""
    found = [uuid.lower() for uuid in _UUID.findall(response)]
    shares = [
        sum(character.lower() in given for character in wanted) / len(wanted)
        for given, wanted in zip(found, _UUID.findall(target), strict=False)
    ]
    return round(sum(shares) / len(found) * 100, 2) if found else 0.0
