"""The two sides of `diff`. Each is a result, its repeats, a grid of results, or a lock file."""

from __future__ import annotations

import os
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.language.query import Query
from axs_core.recipe.request import LABEL
from axs_core.resolve.exact_search import unasked_labels
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import state_warnings
from axs_core.resolve.search import Search
from axs_core.review import gate
from axs_core.review.differences import diff
from axs_core.review.figures import Figures, direction_of, figures_of
from axs_core.review.lockfile import Lockfile, describe, read_lock, sources_of_figures
from axs_core.review.repeats import REPEAT, combined, repeats_of, shared_by_repeats
from axs_core.review.tolerances import Tolerance, checked_tolerance, with_tolerances
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.grid import expand
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey


@dataclass(frozen=True)
class Side:
    name: str
    lock: Lockfile  # Its settings and inputs are those of the first result. It has all the figures.
    entries: list[Entry] = field(default_factory=list)  # Empty for a lock file.

    @classmethod
    def of_lock(cls, path: str) -> Side:
        return cls(path, read_lock(os.path.abspath(os.path.expanduser(path))))

    @classmethod
    def of_result(cls, entry: Entry) -> Side:
        return cls(str(entry.get_name()), describe(entry) | sources_of_figures([entry]), [entry])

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
            store.reporter.warn_or_fail(*shared_by_repeats(repeats))
        figures = {
            f"{point}: {name}" if point else name: figure
            for point, repeats in points.items()
            for name, figure in combined(list(map(figures_of, repeats))).items()
        }
        name = f"{selection} ({len(entries)} results)" if entries[1:] else entries[0].get_name()
        lock = describe(entries[0]) | sources_of_figures(entries) | {"figures": figures}
        return cls(str(name), lock, entries)


def is_lock_path(side: Any) -> bool:
    """No query or entry name looks like this."""
    if not isinstance(side, str) or "=" in side:
        return isinstance(side, os.PathLike) or (isinstance(side, str) and os.path.isfile(side))
    return "/" in side or side.endswith((".json", ".lock"))


def compared(first: Side, second: Side, most_rows: int) -> dict[str, Any]:
    sides = first, second
    entries = [side.entries[0] for side in sides if side.entries]
    return {"names": [first.name, second.name]} | diff(first.lock, second.lock, entries, most_rows)


def gated(
    store: Store, old: Side, new: Side, most_rows: int, tolerance: Tolerance | None
) -> dict[str, Any]:
    if (shared := _on_both_sides(old, new, "results")) or old.name == new.name:
        raise UsageError(
            f"{shared[0] if shared else old.name} is on both sides of the gate",
            "Measure again under a new label, such as label.night=2031-05-17, and gate that.",
        )
    store.reporter.warn_or_fail(*(doubts := _doubts(Survey(store), old, new)))
    measured = new.lock["figures"]
    baseline = _with_todays_directions(old, measured)
    baseline = with_tolerances(baseline, None, checked_tolerance(old.lock.get("speed_tolerance")))
    outcome = gate.judge(with_tolerances(baseline, tolerance), measured)
    if old.lock["hardware"] != new.lock["hardware"] and any(
        figure.get("hardware_bound") for figure in baseline.values()
    ):
        outcome["warnings"].append("the speeds were measured on different hardware")
    found = compared(old, new, most_rows)
    found["differences"] = [row for row in found["differences"] if row["kind"] != "figure"]
    return found | outcome | {"error": None, "warnings": [*doubts, *outcome["warnings"]]}


def _with_todays_directions(old: Side, measured: Figures) -> Figures:
    """The newer result knows best, except that the user may have edited a lock file."""
    figures: Figures = old.lock["figures"]
    if not old.entries:
        return figures
    return {
        name: figure | {"better": direction_of(measured.get(name, {}), figure)}
        for name, figure in figures.items()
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


def _doubts(survey: Survey, old: Side, new: Side) -> list[str]:
    """A baseline is expected to be stale, since it was made by older code."""
    for entry in [*old.entries, *new.entries]:
        _require_finished(entry)
    doubts = survey.doubts(new.entries)
    for entry in old.entries:
        if damage := survey.inspection.damage(entry):
            doubts += state_warnings(entry, "damaged", damage.reason)
    return doubts + [
        f"both sides were made from the same measurement, {name}. --deep+ measures again"
        for name in _on_both_sides(old, new, "measurements")
    ]


def _on_both_sides(old: Side, new: Side, section: str) -> list[str]:
    before, after = (side.lock.get(section, {}) for side in (old, new))
    return sorted(name for name, _ in before.items() & after.items())


def _require_finished(entry: Entry) -> None:
    if not entry.is_complete:
        raise AxsError(
            f"the latest attempt, {entry.get_name()}, is not finished, so it has no figures",
            "`axs log` shows its output. Make it again, or remove it to gate the other results.",
        )
