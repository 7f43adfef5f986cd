"""`update`: make again what is stale or damaged, needs first, and nothing else."""

from __future__ import annotations

from contextlib import nullcontext
from typing import Any

from axs_core.errors import AxsError
from axs_core.produce.chain import in_use, producing
from axs_core.produce.maker import Maker
from axs_core.produce.planner import remaking_of
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.integrity import unreadable_results
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey

Rows = list[dict[str, Any]]


def targets_of(store: Store, selection: Selection) -> list[Search | Entry]:
    """A query that a recipe takes stands for its one answer; any other for every stale match."""
    if searches := selection.searches():
        return list(searches)
    survey = Survey(store)
    stale = [e for e in selection.every() if survey.state(e)[0] in ("stale", "damaged")]
    stale.sort(key=_is_requested, reverse=True)
    return [*stale]


def update_all(store: Store, selection: Selection) -> Rows:
    """Each entry that was made, and then each answer that was up to date."""
    maker, answers, failures = Maker(updating=True), [], []
    with in_use(store):
        targets, inspection = targets_of(store, selection), Inspection()
        ready = [_current_answer(target, inspection) for target in targets]
        for target, entry in zip(targets, ready, strict=True):
            try:
                answers.append(entry or _bring_up_to_date(target, maker))
            except AxsError as failure:
                failures.append(failure)
                if len(targets) > 1:  # The others may take days, and do not depend on it.
                    store.reporter.warn(failure.message)
    store.settle_index()
    if len(failures) > 1:
        raise AxsError(f"{len(failures)} of {len(targets)} results could not be updated")
    if failures:
        raise failures[0]
    if selection.searches():
        _mention_other_stale_matches(store, selection)
    elif not selection.name and (lost := unreadable_results(store)):
        cause = next(iter(lost.values()))
        raise AxsError(f"{len(lost)} results cannot be read, so their queries are not known", cause)
    made = list(maker.made.values())
    current = dict.fromkeys(str(entry.name) for entry in answers if entry.name not in made)
    return [{"name": name, "state": "made"} for name in made] + [
        {"name": name, "state": "current"} for name in current
    ]


def _current_answer(target: Search | Entry, inspection: Inspection) -> Entry | None:
    """Unless it is provisional, which `ready` has to announce."""
    if isinstance(target, Entry) or (entry := inspection.answer(target)) is None:
        return None
    return entry if inspection.state(entry, target.query)[0] == "complete" else None


def _bring_up_to_date(target: Search | Entry, maker: Maker) -> Entry:
    search = target if isinstance(target, Search) else remaking_of(target)
    # What was only a dependency stays one, so that `gc` can still take it.
    is_dependency = isinstance(target, Entry) and not _is_requested(target)
    with producing(search.store, "update", "update") if is_dependency else nullcontext():
        entry = maker.obtain(search)
    state, reason = Inspection().state(entry, search.query)
    if state in ("stale", "damaged"):
        raise AxsError(
            f"{entry.get_name()} has been made again, and is {state} already: {reason}",
            "A program must not change its recipe, its inputs or its needs.",
        )
    return entry


def _is_requested(entry: Entry) -> bool:
    record = provenance_of(entry)
    return record is None or record.get("is_requested", True)


def _mention_other_stale_matches(store: Store, selection: Selection) -> None:
    survey = Survey(store)
    if others := [e for e in selection.matches() if survey.state(e)[0] in ("stale", "damaged")]:
        store.reporter.note(
            f"{len(others)} results with other settings are still stale: "
            "`axs stale` lists them, and `axs update NAME` makes one again"
        )
