"""Groups a report's results into time series, one for each measurement that was made again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from axs_core.recipe.request import LABEL, REPEAT
from axs_core.review.comparison import Report, Subject
from axs_core.review.figures import Direction, Figure, direction_of, is_number
from axs_core.review.repeats import combined
from axs_core.review.text_formats import Table, brief, shown

_REPEAT = LABEL + REPEAT
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 30


@dataclass(frozen=True)
class Sample:
    """One figure at one time. For repeats, `figure` holds their median and their values."""

    time: datetime
    labels: str
    figure: Figure

    @property
    def height(self) -> float:
        """Its value, or the rank of a value such as VALID."""
        value = self.figure.value
        return value if is_number(value) else self.figure.ranking.index(value)

    @property
    def spread(self) -> tuple[float, float]:
        numbers = self.figure.numbers or [self.height]
        return min(numbers), max(numbers)


@dataclass(frozen=True)
class History:
    """One figure over time."""

    name: str
    series: dict[str, list[Sample]]  # By the settings that tell the series apart.

    @property
    def better(self) -> Direction | None:
        return direction_of(*(samples[-1].figure for samples in self.series.values()))


def histories_of(report: Report) -> list[History]:
    """One for each figure that was measured at two or more times under the same settings."""
    histories = []
    for part in report.parts:
        by_figure: dict[str, dict[str, list[Sample]]] = {}
        for caption, subjects in _series(part):
            for name, samples in _samples(subjects).items():
                if len(samples) > 1:
                    by_figure.setdefault(name, {})[caption] = samples
        prefix = f"{part.title}: " if len(part.subjects) < len(report.subjects) else ""
        histories += [History(prefix + name, series) for name, series in by_figure.items()]
    return histories


def history_table(histories: list[History]) -> Table:
    """For Markdown, where a row of bars stands in for a chart."""
    table: list[list[object]] = [
        ["figure", "better", "from", "to", "first", "previous", "latest", "trend"]
    ]
    for history in histories:
        for caption, samples in history.series.items():
            table.append(
                [
                    f"{history.name} ({caption})" if caption else history.name,
                    history.better,
                    *(f"{samples[end].time:%Y-%m-%d}" for end in (0, -1)),
                    *(samples[place].figure.value for place in (0, -2, -1)),
                    _bars([sample.height for sample in samples[-_MOST_BARS:]]),
                ]
            )
    return table


def _series(part: Report) -> Iterable[tuple[str, list[Subject]]]:
    subjects = sorted((s for s in part.subjects if s.finished), key=lambda s: s.finished)
    varied = [name for name in part.varied if name != _REPEAT]
    time_labels = [n for n in varied if n.startswith(LABEL) and _marks_time(n, subjects)]
    distinct = [
        n
        for n in varied
        if n not in time_labels and not _changes_with_time(n, time_labels, subjects)
    ]
    series: dict[str, list[Subject]] = {}
    for subject in subjects:
        series.setdefault(repr([subject.settings.get(n) for n in distinct]), []).append(subject)
    captions: set[str] = set()
    for members in series.values():
        settings = members[0].settings
        caption = ", ".join(f"{n}={brief(settings[n])}" for n in distinct if n in settings)
        caption += f" #{len(captions) + 1}" if caption in captions else ""
        captions.add(caption)
        yield caption, members


def _marks_time(name: str, subjects: list[Subject]) -> bool:
    """Whether most of a label's values never come back, as with a date or a commit."""
    runs = Counter(value for value, _ in groupby(repr(s.settings.get(name)) for s in subjects))
    return 2 * sum(count > 1 for count in runs.values()) < len(runs)


def _changes_with_time(name: str, time_labels: list[str], subjects: list[Subject]) -> bool:
    """Whether it is a path or a URL that changes with the date, such as each night's checkpoint."""
    values = {
        (repr([s.settings.get(c) for c in time_labels]), str(s.settings.get(name)))
        for s in subjects
    }
    is_one_at_a_time = len(values) == len({time for time, _ in values})
    return bool(time_labels) and is_one_at_a_time and all("/" in value for _, value in values)


def _samples(subjects: list[Subject]) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {}
    for repeats in _batches(subjects):
        time = datetime.fromisoformat(repeats[-1].finished)
        for name, figure in combined([subject.figures for subject in repeats]).items():
            if is_number(figure.value) or figure.value in figure.ranking:
                samples.setdefault(name, []).append(Sample(time, _labels(repeats[0]), figure))
    return samples


def _batches(subjects: list[Subject]) -> list[list[Subject]]:
    """Consecutive repeats form one batch, until a repeat number comes up again."""
    batches: list[list[Subject]] = []
    for subject in subjects:
        last, number = batches[-1] if batches else [], subject.settings.get(_REPEAT)
        numbers = [other.settings.get(_REPEAT) for other in last]
        is_new_number = number not in numbers and None not in (number, *numbers)
        if last and is_new_number and _labels(subject) == _labels(last[0]):
            last.append(subject)
        else:
            batches.append([subject])
    return batches


def _labels(subject: Subject) -> str:
    labels = ((k, v) for k, v in subject.settings.items() if k.startswith(LABEL) and k != _REPEAT)
    return ", ".join(f"{name.removeprefix(LABEL)}={shown(value)}" for name, value in sorted(labels))


def _bars(heights: list[float]) -> str:
    low, span = min(heights), max(heights) - min(heights)
    steps = [round((h - low) / span * (len(_BARS) - 1)) if span else 3 for h in heights]
    return "".join(_BARS[step] for step in steps)
