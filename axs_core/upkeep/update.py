"""`update`: remakes only what is stale or damaged, dependencies first."""

from __future__ import annotations

from contextlib import nullcontext

from axs_core.errors import AxsError
from axs_core.produce.builder import Builder
from axs_core.produce.chain import in_use, producing
from axs_core.produce.planner import remaking_of
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.provenance import was_requested
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.integrity import unreadable_results
from axs_core.upkeep.rows import UpdateRow
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey


def targets_of(store: Store, selection: Selection) -> list[Search | Entry]:
    """What to update: the answer to a query that a recipe handles, or else every stale match."""
    if searches := selection.searches():
        return list(searches)
    survey = Survey(store)
    stale = [e for e in selection.every() if survey.needs_update(e)]
    stale.sort(key=was_requested, reverse=True)
    return [*stale]


def update_all(store: Store, selection: Selection) -> list[UpdateRow]:
    """Return a row for each entry that was made, then one for each that was already current."""
    builder, answers, failures = Builder(store, updating=True), [], []
    with in_use(store):
        targets, inspection = targets_of(store, selection), Inspection()
        ready = [_current_answer(target, inspection) for target in targets]
        for target, entry in zip(targets, ready, strict=True):
            try:
                answers.append(entry or _bring_up_to_date(target, builder))
            except AxsError as failure:
                failures.append(failure)
                if len(targets) > 1:  # Report it now, since the other targets may take days.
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
    made = list(builder.made.values())
    current = dict.fromkeys(str(entry.name) for entry in answers if entry.name not in made)
    return [UpdateRow(name=name, state="made") for name in made] + [
        UpdateRow(name=name, state="current") for name in current
    ]


def _current_answer(target: Search | Entry, inspection: Inspection) -> Entry | None:
    """The answer, if it is current.

    A provisional one is left to `Builder.ready`, which warns of it.
    """
    if isinstance(target, Entry) or (entry := inspection.answer(target)) is None:
        return None
    return entry if inspection.state(entry, target.asked(entry))[0] == "complete" else None


def _bring_up_to_date(target: Search | Entry, builder: Builder) -> Entry:
    search = target if isinstance(target, Search) else remaking_of(target)
    # A result that was only a dependency stays one, so that `gc` can still delete it.
    is_dependency = isinstance(target, Entry) and not was_requested(target)
    with producing(search.store, "update", "update") if is_dependency else nullcontext():
        return builder.obtain(search)


def _mention_other_stale_matches(store: Store, selection: Selection) -> None:
    survey = Survey(store)
    if others := [e for e in selection.matches() if survey.needs_update(e)]:
        store.reporter.note(
            f"{len(others)} results with other settings are still stale: "
            "`axs stale` lists them, and `axs update NAME` makes one again"
        )
