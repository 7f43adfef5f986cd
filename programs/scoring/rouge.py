"""The four ROUGE scores."""

from __future__ import annotations

import re
from functools import cache
from types import SimpleNamespace

from programs.protocol import Caveat, ProgressMeter, caveat
from programs.scoring.answers import Answer, Options, Scores
from programs.scoring.overlap import MEASURES
from programs.scoring.sentences import Sentences

NAMES = tuple(MEASURES)


def score(answers: list[Answer], options: Options) -> Scores:
    import numpy

    sentences = Sentences(answers)
    each = f_measures(sentences, NAMES)
    means = {name: numpy.mean([one[name] for one in each.values()]) for name in NAMES}
    scores = Scores({name: float(round(mean * 100, 4)) for name, mean in means.items()})
    scores.caveats += script_warnings(answers)
    return sentences.added_to(scores, "rougeLsum")


def f_measures(sentences: Sentences, names: tuple[str, ...]) -> dict[int, dict[str, float]]:
    """Each row's F-measure for each of the named scores."""
    from nltk.stem.porter import PorterStemmer
    from rouge_score.tokenize import tokenize

    stemmer = SimpleNamespace(stem=cache(PorterStemmer().stem))
    meter, each = ProgressMeter(len(sentences.pairs), "summaries"), {}
    for number, pair in sentences.pairs.items():
        response, target = ([tokenize(line, stemmer) for line in t.split("\n")] for t in pair)
        each[number] = {name: MEASURES[name](target, response) for name in names}
        meter.update(len(each))
    return each


def script_warnings(answers: list[Answer]) -> list[Caveat]:
    if (foreign := sum(_is_in_another_script(a.reference) for a in answers)) <= len(answers) / 10:
        return []
    message = f"ROUGE sees only a-z and digits, and {foreign} references are in another script"
    return [caveat(f"{message}, so their scores mean little")]


def _is_in_another_script(text: str) -> bool:
    return 2 * len(re.findall("[A-Za-z]", text)) < sum(map(str.isalpha, text))
