"""ROUGE and gen_len. Two of the five figures depend on how text is split into sentences."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable
from typing import Any

from programs.protocol import Caveat, ProgressMeter, caveat

METRICS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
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


def score_rouge(pairs: list[tuple[str, str]], split: Splitter) -> dict[str, Any]:
    """`pairs` are responses and their targets."""
    import numpy
    from rouge_score.rouge_scorer import RougeScorer

    scorer = RougeScorer(list(METRICS), use_stemmer=True)
    meter = ProgressMeter(len(pairs), "summaries")
    scores, length = [], 0
    for pair in pairs:
        response, target = ("\n".join(split(text.strip())) for text in pair)
        scores.append(scorer.score(target, response))
        length += len(response)
        meter.update(len(scores))
    means = {name: numpy.mean([score[name].fmeasure for score in scores]) for name in METRICS}
    return {name: float(round(mean * 100, 4)) for name, mean in means.items()} | {"gen_len": length}
