"""Puts each sentence on its own line, as MLCommons' scripts do before scoring and gen_len."""

from __future__ import annotations

import os
import sys
from functools import cache

from programs.asking import axs
from programs.protocol import Caveat, Failure, caveat
from programs.scoring.answers import Answer, Scores

PUNKT = "downloaded,dataset_name=punkt_tab"


class Sentences:
    """Splits texts into sentences. Without NLTK's data, scores that need the split are null."""

    def __init__(self, answers: list[Answer]) -> None:
        import nltk

        split = nltk.sent_tokenize if load_punkt() else lambda text: [text]
        #: Each row's response, and then its references.
        self.texts = {
            a.number: ["\n".join(split(text.strip())) for text in (a.response, *a.references)]
            for a in answers
        }

    def added_to(self, scores: Scores, *affected: str) -> Scores:
        """Add the text length to `scores`. `affected` names the scores that depend on the split."""
        if load_punkt():
            scores.text_length = sum(len(response) for response, *_ in self.texts.values())
        else:
            scores.text_length = None
            scores.values |= dict.fromkeys(affected)
            scores.by_row = {} if affected else scores.by_row
        return scores


@cache
def load_punkt() -> bool:
    """Whether NLTK now has its sentence data: this machine's own copy, or else a download."""
    import nltk

    if not _can_split():
        try:
            nltk.data.path.insert(0, axs("--quiet", "byquery", PUNKT, ",", "get_path"))
        except Failure:
            return False
    return _can_split()


def missing_punkt() -> Caveat:
    message = (
        f"NLTK's sentence data could not be downloaded. Run `axs byquery {PUNKT}` once the network "
        "or a mirror is available, or point NLTK_DATA at a copy."
    )
    variables = ["NLTK_DATA", "AXS_OFFLINE", "AXS_MIRRORS"]
    return caveat(message, paths=own_punkt_places(), variables=variables, queries=[PUNKT])


def own_punkt_places() -> list[str]:
    """Where NLTK looks for it. A check cannot import NLTK to ask."""
    prefixes = (sys.prefix, "/usr", "/usr/local")
    folders = [
        *filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep)),
        *("~/nltk_data", f"{sys.prefix}/nltk_data"),
        *(f"{prefix}/{part}/nltk_data" for prefix in prefixes for part in ("share", "lib")),
    ]
    return [
        os.path.abspath(os.path.expanduser(f"{folder}/tokenizers/{name}"))
        for folder in folders
        for name in ("punkt_tab/english", "punkt_tab.zip")
    ]


def _can_split() -> bool:
    import nltk

    try:
        nltk.sent_tokenize("Is it there? It is.")
    except (LookupError, OSError):
        return False
    return True
