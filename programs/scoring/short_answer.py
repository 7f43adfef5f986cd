"""Whether a response holds one of the right answers, which its reference separates by `|`."""

from __future__ import annotations

import re

from programs.scoring.answers import Answer, Options, Scores, percentage
from programs.scoring.sentences import Sentences

NAMES = ("short_answer",)


def score(answers: list[Answer], options: Options) -> Scores:
    sentences = Sentences(answers)
    verdicts = {number: _is_correct(*pair) for number, pair in sentences.pairs.items()}
    return sentences.added_to(percentage("short_answer", verdicts), "short_answer")


def _is_correct(response: str, target: str) -> bool:
    """Officially any part of the target passes too, and so does an empty response."""
    answer = response.rpartition("Answer: ")[2]
    return answer in target or any(_bare(one) in _bare(answer) for one in target.split("|"))


def _bare(text: str) -> str:
    return re.sub(r"\s", "", text).lower()
