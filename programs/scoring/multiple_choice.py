"""Whether a response picks the right letter, as in GPQA and MMLU-Pro.

The patterns are possessive, since a model that loops may write thousands of spaces in a row.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from programs.scoring.answers import Answer, Options, Scores, percentage, unmeetable_targets
from programs.scoring.harmony import final_section


@dataclass(frozen=True)
class MultipleChoice:
    name: str
    letters: str
    takes_any_lone_letter: bool = False  # As a last resort. The words "a" and "I" then match too.

    @property
    def NAMES(self) -> tuple[str, ...]:
        return (self.name,)

    def score(self, answers: list[Answer], options: Options) -> Scores:
        verdicts = {a.number: self.choice_in(a) == a.reference.upper() for a in answers}
        scores = percentage(self.name, verdicts)
        form = f"letters from A to {self.letters[-1]}"
        scores.caveats += unmeetable_targets(
            answers, self.name, form, lambda target: target.upper() in list(self.letters)
        )
        return scores

    def choice_in(self, answer: Answer) -> str | None:
        letter, whole = f"([A-{self.letters[-1]}])", answer.response.strip()
        found: list[str] = []
        if answer.is_harmony:
            conclusion = _unwrapped(re.sub(r"\*\*([^*]+)\*\*", r"\1", final_section(whole)))
            whole = _unescaped(whole)
            found += _find(rf"^[^a-z]*+{letter}(?![a-z])", conclusion)
            found += _find(rf"\banswer\s*+[:.]?\s*+{letter}\b", conclusion)[:1]
        else:
            conclusion = whole = _unwrapped(whole)
        declared = rf"\b(?:final)?answer\b\s*+[:=]?\s*+\(?\s*+{letter}(?![a-z])"
        found += _find(declared, whole)[-1:]
        if self.takes_any_lone_letter:
            found += _find(rf"\b{letter}\b", conclusion)[-1:]
        return found[0].upper() if found else None


GPQA = MultipleChoice("gpqa", "ABCD")
MMLU_PRO = MultipleChoice("mmlu_pro", "ABCDEFGHIJ", takes_any_lone_letter=True)


def _find(pattern: str, text: str) -> list[str]:
    return re.findall(pattern, text, re.IGNORECASE)


def _unwrapped(text: str) -> str:
    """Some systems log a response as a Python list of one string, such as `['text']`."""
    is_listed = text[:2] in ("['", '["') and text[-2:] in ("']", '"]')
    return _unescaped(text[2:-2].strip() if is_listed else text)


def _unescaped(text: str) -> str:
    return text.replace("\\n", "\n").replace("\\'", "'")
