"""The two sides of `diff`. Each is a result, its repeats, a grid of results, or a lock file."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, field, replace

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.language.query import Query
from axs_core.recipe.request import LABEL, REPEAT
from axs_core.resolve.exact_search import unasked_labels
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import state_warnings
from axs_core.resolve.search import Search
from axs_core.review.differences import (
    Diff,
    Responses,
    compare_responses,
    differences,
    figure_differences,
)
from axs_core.review.figures import ABSENT, Figures, direction_of, figures_of
from axs_core.review.gate_result import GateResult
from axs_core.review.judge import gate_warnings, judge
from axs_core.review.lockfile import Lock, read_lock
from axs_core.review.locking import describe, with_results
from axs_core.review.repeats import combined, repeats_of, shared_measurement_warnings
from axs_core.review.tolerances import Tolerance, checked_tolerance, with_tolerances
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.grid import expand
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey


@dataclass(frozen=True)
class Side:
    name: str
    lock: Lock  # Its settings and inputs are those of the first result. It has all the figures.
    entries: list[Entry] = field(default_factory=list)  # Empty for a lock file.

    @classmethod
    def of_lock(cls, path: str) -> Side:
        return cls(path, read_lock(os.path.abspath(os.path.expanduser(path))))

    @classmethod
    def of_result(cls, entry: Entry) -> Side:
        return cls(str(entry.get_name()), with_results(describe(entry), [entry]), [entry])

    @classmethod
    def of_repeats(cls, store: Store, selection: Selection) -> Side:
        """In a grid, each figure's name starts with its point, as in "concurrency=4: goodput"."""
        if named := selection.named():
            return cls.of_result(named)
        points = _repeats_by_point(store, selection.query)
        entries = [entry for repeats in points.values() for entry in repeats]
        for entry in entries:
            _require_finished(entry)
        for repeats in points.values():
            store.reporter.warn_or_fail(*shared_measurement_warnings(repeats))
        figures = {
            f"{point}: {name}" if point else name: figure
            for point, repeats in points.items()
            for name, figure in combined(list(map(figures_of, repeats))).items()
        }
        name = f"{selection} ({len(entries)} results)" if entries[1:] else entries[0].get_name()
        lock = replace(with_results(describe(entries[0]), entries), figures=figures)
        return cls(str(name), lock, entries)


def is_lock_path(side: object) -> bool:
    """No query or entry name looks like this."""
    if not isinstance(side, str) or "=" in side:
        return isinstance(side, os.PathLike) or (isinstance(side, str) and os.path.isfile(side))
    return "/" in side or side.endswith((".json", ".lock"))


def diff(first: Side, second: Side, most_rows: int) -> Diff:
    locks = first.lock, second.lock
    return {
        "names": [first.name, second.name],
        "differences": [*differences(*locks), *figure_differences(*locks)],
        **_responses(first, second, most_rows),
    }


def gate(
    store: Store, old: Side, new: Side, most_rows: int, tolerance: Tolerance | None
) -> GateResult:
    if (shared := _in_both(old.lock.results, new.lock.results)) or old.name == new.name:
        raise UsageError(
            f"{shared[0] if shared else old.name} is on both sides of the gate",
            "Measure again under a new label, such as label.night=2031-05-17, and gate that.",
        )
    store.reporter.warn_or_fail(*(warnings := _warnings(Survey(store), old, new)))
    measured = new.lock.figures
    baseline = _with_new_directions(old, measured)
    baseline = with_tolerances(baseline, None, checked_tolerance(old.lock.speed_tolerance))
    baseline = with_tolerances(baseline, tolerance)
    rows = judge(baseline, measured, is_gate=True)
    warnings += gate_warnings(rows, baseline, measured)
    if old.lock.hardware != new.lock.hardware and any(f.hardware_bound for f in baseline.values()):
        warnings.append("the speeds were measured on different hardware")
    return GateResult(
        is_gate=True,
        rows=rows,
        differences=differences(old.lock, new.lock),
        warnings=warnings,
        names=[old.name, new.name],
        responses=_responses(old, new, most_rows),
    )


def _responses(first: Side, second: Side, most_rows: int) -> Responses:
    return compare_responses([*first.entries[:1], *second.entries[:1]], most_rows)


def _with_new_directions(old: Side, measured: Figures) -> Figures:
    """The new result's directions win, except over a lock file, which the user may have edited."""
    if not old.entries:
        return old.lock.figures
    return {
        name: replace(figure, better=direction_of(measured.get(name, ABSENT), figure))
        for name, figure in old.lock.figures.items()
    }


def _repeats_by_point(store: Store, query: Query) -> dict[str, list[Entry]]:
    """The values of a label are repeats. The values of any other key are separate points."""
    points = expand(store, query)
    shared = set.intersection(*(set(point.query) for point in points))
    found: dict[str, list[Entry]] = defaultdict(list)
    for point in points:
        search = Search(store.work_collection(), point.query)
        if (entry := Inspection().answer(search, thorough=True)) is None:
            hint = "`axs sweep` makes it." if points[1:] else "`axs byquery` makes it."
            raise NoAnswer(f"no entry answers {redacted(point.query)} yet", hint)
        others = [
            x for x in unasked_labels(entry, point.query) if not x.startswith(f"{LABEL}{REPEAT}=")
        ]
        if others:
            store.reporter.warn(
                f"{entry.get_name()} was made with {', '.join(others)}, which the query leaves out"
            )
        axes = Query(c for c in point.query if c not in shared and not c.key.startswith(LABEL))
        is_one_repeat = point.query.mentions(LABEL + REPEAT)
        found[str(redacted(axes))] += [entry] if is_one_repeat else repeats_of(entry)
    return found


def _warnings(survey: Survey, old: Side, new: Side) -> list[str]:
    """A baseline is expected to be stale, since it was made by older code."""
    for entry in [*old.entries, *new.entries]:
        _require_finished(entry)
    warnings = survey.warnings(new.entries)
    for entry in old.entries:
        if damage := survey.inspection.damage(entry):
            warnings += state_warnings(entry, "damaged", damage.reason)
    return warnings + [
        f"both sides were made from the same measurement, {name}. --deep+ measures again"
        for name in _in_both(old.lock.measurements, new.lock.measurements)
    ]


def _in_both(old: dict[str, str], new: dict[str, str]) -> list[str]:
    """The names that have the same finishing time on both sides."""
    return sorted(name for name, _ in old.items() & new.items())


def _require_finished(entry: Entry) -> None:
    if not entry.is_complete:
        raise AxsError(
            f"the latest attempt, {entry.get_name()}, is not finished, so it has no figures",
            "`axs log` shows its output. Make it again, or remove it to gate the other results.",
        )
