"""Puts each sentence on its own line, as MLCommons' scripts do before scoring and gen_len."""

from __future__ import annotations

import os
import re
import sys

from programs.protocol import Caveat, caveat
from programs.scoring.answers import Answer, Scores

GET_PUNKT = f"{sys.executable} -m nltk.downloader punkt_tab"


class Sentences:
    """Splits with NLTK, or at punctuation if NLTK's data is missing."""

    def __init__(self, answers: list[Answer]) -> None:
        import nltk

        self._is_exact = has_punkt()
        split = nltk.sent_tokenize if self._is_exact else _split_at_punctuation
        #: Each row's response and reference.
        self.pairs = {
            a.number: ("\n".join(split(a.response.strip())), "\n".join(split(a.reference.strip())))
            for a in answers
        }

    def added_to(self, scores: Scores, *affected: str) -> Scores:
        """Add the text length to `scores`. `affected` names the scores that depend on the split."""
        scores.text_length = sum(len(response) for response, _ in self.pairs.values())
        scores.approximate += [] if self._is_exact else [*affected, "gen_len"]
        return scores


def punkt_warning(approximate: list[str]) -> Caveat:
    import nltk

    places = [
        os.path.join(os.path.abspath(folder), "tokenizers", name)
        for folder in nltk.data.path
        for name in ("punkt_tab/english", "punkt_tab.zip")
    ]
    message = (
        f"{' and '.join(approximate)} {'are' if approximate[1:] else 'is'} approximate without "
        f"NLTK's sentence data. For exact figures, run:\n  {GET_PUNKT}"
    )
    return caveat(message, paths=places, variables=["NLTK_DATA"])


def has_punkt() -> bool:
    import nltk

    try:
        nltk.sent_tokenize("Is it there? It is.")
    except (LookupError, OSError):
        return False
    return True


def _split_at_punctuation(text: str) -> list[str]:
    return re.split(r"(?:(?<=[.!?])|(?<=[.!?][\"')\]]))\s+", text)
