"""ROUGE's four measures of the overlap between two texts, equal to rouge-score's to the last bit.

rouge-score fills a table for each longest common subsequence (LCS), cell by cell, which takes many
minutes for an MLPerf dataset. Here a whole column of that table is one integer.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from itertools import chain, pairwise
from typing import TypeVar

Sentence = list[str]  # Its words.
Text = list[Sentence]
T = TypeVar("T")


def rouge_1(target: Text, response: Text) -> float:
    return _shared(Counter(chain(*target)), Counter(chain(*response)))


def rouge_2(target: Text, response: Text) -> float:
    return _shared(Counter(pairwise(chain(*target))), Counter(pairwise(chain(*response))))


def rouge_l(target: Text, response: Text) -> float:
    wanted, given = [*chain(*target)], [*chain(*response)]
    length = len(wanted) - _Lcs(wanted).columns(given)[-1].bit_count()
    return _f_measure(length, len(wanted), len(given))


def rouge_l_sum(target: Text, response: Text) -> float:
    """Counts each word of the target that is in its sentence's LCS with any response sentence."""
    found: Counter[str] = Counter()
    for wanted in target:
        positions = set(chain(*map(_Lcs(wanted).positions, response)))
        found.update(wanted[position] for position in positions)
    given = Counter(chain(*response))
    return _f_measure((found & given).total(), sum(map(len, target)), given.total())


MEASURES: dict[str, Callable[[Text, Text], float]] = {
    "rouge1": rouge_1,
    "rouge2": rouge_2,
    "rougeL": rouge_l,
    "rougeLsum": rouge_l_sum,
}


class _Lcs:
    """The bit-parallel algorithm for an LCS of `wanted` and another sentence."""

    def __init__(self, wanted: Sentence) -> None:
        self._wanted = wanted
        self._places: dict[str, int] = {}
        for position, word in enumerate(wanted):
            self._places[word] = self._places.get(word, 0) | 1 << position

    def columns(self, given: Sentence) -> list[int]:
        """Bit i of column j is 0 if `wanted[i]` lengthens the LCS with `given[:j]`."""
        column = ones = (1 << len(self._wanted)) - 1
        columns = [column]
        for word in given:
            if matches := column & self._places.get(word, 0):
                column = ((column + matches) | (column - matches)) & ones
            columns.append(column)
        return columns

    def positions(self, given: Sentence) -> list[int]:
        """The positions in `wanted` of one LCS. Ties go as in rouge-score, since they count."""
        wanted, columns, positions = self._wanted, self.columns(given), []
        i, j = len(wanted) - 1, len(given) - 1
        while i >= 0 and j >= 0:
            if wanted[i] == given[j]:
                positions.append(i)
                i, j = i - 1, j - 1
            elif columns[j + 1] >> i & 1:
                i -= 1
            else:
                j -= 1
        return positions


def _shared(wanted: Counter[T], given: Counter[T]) -> float:
    return _f_measure((wanted & given).total(), wanted.total(), given.total())


def _f_measure(hits: int, wanted: int, given: int) -> float:
    if not hits:
        return 0.0
    precision, recall = hits / given, hits / wanted
    return 2 * precision * recall / (precision + recall)
