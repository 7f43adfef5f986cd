"""ROUGE and gen_len. Two of the five figures depend on how text is split into sentences."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable

from programs.protocol import Caveat, ProgressMeter, caveat
from programs.scoring.answers import Answer, Scores

NAMES = ("rouge1", "rouge2", "rougeL", "rougeLsum")
DEPEND_ON_PUNKT = ("rougeLsum", "gen_len")
PUNKT_CURE = f"Run `{sys.executable} -m nltk.downloader punkt_tab` or set NLTK_DATA"

Splitter = Callable[[str], list[str]]


def sentence_splitter() -> tuple[Splitter, Caveat | None]:
    """NLTK's; or, without its data, a plain one together with the warning that goes with it."""
    import nltk

    try:
        nltk.sent_tokenize("Is it there? It is.")
    except (LookupError, OSError):
        places = [
            os.path.join(os.path.abspath(folder), "tokenizers", name)
            for folder in nltk.data.path
            for name in ("punkt_tab/english", "punkt_tab.zip")
        ]
        message = (
            f"{' and '.join(DEPEND_ON_PUNKT)} are approximate, since NLTK's punkt_tab data is "
            f"missing. {PUNKT_CURE}, and they are redone at the next ask"
        )
        return _split_at_punctuation, caveat(message, paths=places, variables=["NLTK_DATA"])
    return nltk.sent_tokenize, None


def _split_at_punctuation(text: str) -> list[str]:
    return re.split(r"(?:(?<=[.!?])|(?<=[.!?][\"')\]]))\s+", text)


def score(answers: list[Answer], workers: int | None) -> Scores:
    import numpy
    from rouge_score.rouge_scorer import RougeScorer

    split, warning = sentence_splitter()
    scorer = RougeScorer(list(NAMES), use_stemmer=True)
    meter = ProgressMeter(len(answers), "summaries")
    each, length = [], 0
    for answer in answers:
        texts = answer.response, answer.reference
        response, target = ("\n".join(split(text.strip())) for text in texts)
        each.append(scorer.score(target, response))
        length += len(response)
        meter.update(len(each))
    means = {name: numpy.mean([one[name].fmeasure for one in each]) for name in NAMES}
    values = {name: float(round(mean * 100, 4)) for name, mean in means.items()}
    scores = Scores(values | {"gen_len": length})
    if warning:
        scores.caveats.append(warning)
        scores.approximate += DEPEND_ON_PUNKT
    if (foreign := sum(_is_in_another_script(a.reference) for a in answers)) > len(answers) / 10:
        message = f"ROUGE sees only a-z and digits, and {foreign} references are in another script"
        scores.caveats.append(caveat(f"{message}, so it says little of those"))
    return scores


def _is_in_another_script(text: str) -> bool:
    return 2 * len(re.findall("[A-Za-z]", text)) < sum(map(str.isalpha, text))
