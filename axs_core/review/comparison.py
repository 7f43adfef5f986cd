"""The content of a report, independent of its format."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from axs_core.review.figures import ABSENT, Figures
from axs_core.review.rankings import Ranking
from axs_core.review.text_formats import Table


@dataclass(frozen=True)
class Subject:
    name: str
    kind: str  # Its first tag.
    settings: dict[str, object]
    figures: Figures
    warnings: list[str]
    finished: str = ""  # When it was measured, in ISO format. Empty if that is not known.


@dataclass(frozen=True)
class Report:
    title: str
    subjects: list[Subject]
    needs: dict[str, list[str]]  # The dependencies of every entry involved, by name.
    first_number: int = 1
    left_out: Sequence[str] = ()  # What the query asks for but the report lacks.
    rankings: Sequence[Ranking] = ()

    @property
    def parts(self) -> list[Report]:
        """One report for each kind of result, because kinds share few columns."""
        parts, number = [], 1
        for kind, group in groupby(self.subjects, lambda subject: subject.kind):
            parts.append(Report(kind, subjects := list(group), {}, number))
            number += len(subjects)
        return parts

    @property
    def varied(self) -> list[str]:
        """The names of the settings that differ between the subjects."""
        names = dict.fromkeys(name for subject in self.subjects for name in subject.settings)
        return [n for n in names if len({repr(s.settings.get(n)) for s in self.subjects}) > 1]

    @property
    def shared(self) -> dict[str, object]:
        varied = self.varied
        return {k: v for k, v in self.subjects[0].settings.items() if k not in varied}

    def table(self, settings: list[str]) -> Table:
        """Charts and warnings refer to a subject by the number in its first column."""
        figures = list(dict.fromkeys(name for subject in self.subjects for name in subject.figures))
        rows = [
            [
                number,
                subject.name,
                *map(subject.settings.get, settings),
                *(subject.figures.get(name, ABSENT).value for name in figures),
            ]
            for number, subject in enumerate(self.subjects, self.first_number)
        ]
        return [["#", "name", *settings, *figures], *rows]

    @property
    def warnings(self) -> list[str]:
        numbers: dict[str, list[str]] = {}
        for number, subject in enumerate(self.subjects, 1):
            for warning in subject.warnings:
                numbers.setdefault(warning, []).append(f"#{number}")
        listed = [f"{', '.join(some)}: {warning}" for warning, some in numbers.items()]
        return [*self.left_out, *listed]
