"""`gc`: deletes what a query would make again, and on request what has been superseded."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from axs_core.language.query import Query
from axs_core.produce.chain import IN_USE, lock_of, lock_path
from axs_core.produce.workspace import (
    FAILED_FOLDER,
    INCOMING_FOLDER,
    JOB_NEEDS_FILE,
    JOB_OUTCOME_FILE,
    JOBS_FOLDER,
    REPRODUCTIONS_FOLDER,
    RESULTS,
    is_finished,
)
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.provenance import provenance_of, was_requested
from axs_core.store.entry import Entry
from axs_core.store.files import delete_tree, read_object
from axs_core.store.locks import if_free, is_held
from axs_core.store.store import TRASH_FOLDER, Store
from axs_core.upkeep.additions import additions_to, last_written, was_relabelled
from axs_core.upkeep.catalog import size_of, user_entries
from axs_core.upkeep.loss import holds_work, replacement_of, would_be_made_again
from axs_core.upkeep.rows import GarbageRow
from axs_core.upkeep.survey import Survey
from axs_core.upkeep.usage import companions_of, names_in

_DAY_SECONDS = 86_400
_MONTH_SECONDS = 30 * _DAY_SECONDS


@dataclass(frozen=True)
class _Garbage:
    path: str
    reason: str
    lock: str  # It may be deleted only while no one else holds this.
    entry: Entry | None = None
    replacement: Entry | None = None  # It inherits this result's protection from `gc`.


def collect_garbage(store: Store, delete: bool, superseded: bool = False) -> list[GarbageRow]:
    """List or delete garbage inside the work collection.

    Anything that a kept entry uses is kept.
    """
    with if_free(lock_path(store, IN_USE)) as is_idle:
        entries = user_entries(store, Query([]))
        garbage = [*_dead_attempts(entries), *_scratch(store, superseded)]
        if is_idle and not store.unreadable:
            garbage += _unused(store, entries, superseded)
        else:
            cause = "an entry cannot be read" if is_idle else "something is being made"
            store.reporter.note(f"keeping all finished entries, because {cause} and may need them")
        inside = [item for item in garbage if item.path.startswith(store.work_path + os.sep)]
        inside.sort(key=lambda item: finished_at(item.entry) if item.entry else "")
        return [_dispose(item, delete) for item in inside]


def _dispose(item: _Garbage, delete: bool) -> GarbageRow:
    row: GarbageRow = {
        "name": os.path.basename(item.path),
        "reason": item.reason,
        "size": size_of(item.path),
        "path": item.path,
        "additions": additions_to(item.entry) if item.entry else [],
        "deleted": False,
    }
    if not delete:
        return row
    with if_free(item.lock) as is_free:
        if item.entry:
            was_complete = item.entry.is_complete
            item.entry.reload_if_changed()  # It may have been finished since it was listed.
            is_free = is_free and item.entry.is_complete == was_complete
        if is_free and item.replacement:
            item.replacement.store.keep(item.replacement)
        if is_free and item.entry:
            item.entry.delete(force=True)
        elif is_free:
            delete_tree(item.path)
    return row | {"deleted": is_free}


def _dead_attempts(entries: list[Entry]) -> Iterator[_Garbage]:
    for entry in entries:
        if entry.is_complete or is_held(lock := lock_of(entry)):
            continue
        # KRAI's axs takes no locks, so its attempt may still be running unless it is long idle.
        is_ours = provenance_of(entry) or os.path.exists(lock)
        if holds_work(entry):
            name = entry.get_name()
            entry.store.reporter.note(f"keeping the work in {name}; `axs remove` deletes it")
        elif is_ours or _idle_seconds(entry.directory) > _DAY_SECONDS:
            yield _Garbage(str(entry.path), "dead attempt", lock, entry)


def _scratch(store: Store, superseded: bool) -> Iterator[_Garbage]:
    """The folders that are not entries."""

    def unlocked(*folder: str) -> Iterator[tuple[str, str]]:
        for path in _inside(os.path.join(store.work_path, *folder)):
            if not is_held(lock := lock_path(store, os.path.basename(path))):
                yield path, lock

    for path, lock in unlocked(RESULTS, FAILED_FOLDER):
        yield _Garbage(path, "earlier attempt", lock)
    for path, lock in unlocked(INCOMING_FOLDER):
        yield _Garbage(path, "partial transfer", lock)
    for path, lock in unlocked(REPRODUCTIONS_FOLDER):
        if superseded or not _holds_a_result(path):
            yield _Garbage(path, "failed reproduction", lock)
    for path, lock in unlocked(JOBS_FOLDER):
        if _idle_seconds(path) > _MONTH_SECONDS:  # A queued job holds no lock, so go by age.
            yield _Garbage(path, "old job's log", lock)
    for path, lock in unlocked(TRASH_FOLDER):
        yield _Garbage(path, "interrupted removal", lock)


def _inside(folder: str) -> list[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names]


def _holds_a_result(collection: str) -> bool:
    return any(map(is_finished, _inside(os.path.join(collection, RESULTS))))


def _unused(store: Store, entries: list[Entry], superseded: bool) -> Iterator[_Garbage]:
    survey, finished = Survey(store), [entry for entry in entries if entry.is_complete]
    replacements = {e: new for e in finished if superseded and (new := replacement_of(e, survey))}
    reasons = {e: f"superseded by {new.get_name()}" for e, new in replacements.items()}
    # A score goes with its run, rather than keeping that run alive.
    runs = {score: run for run in replacements for score in companions_of(run)}
    for entry in finished:
        if entry in runs and not was_relabelled(entry):
            reasons.setdefault(entry, "made from a superseded result")
        elif not _is_wanted(entry) and would_be_made_again(entry, survey):
            reasons.setdefault(entry, "unused dependency")
    # A failed attempt is among the roots, because a retry will need its downloads.
    roots = [entry for entry in entries if entry not in reasons]
    roots += [new for old, new in replacements.items() if _is_wanted(old) and old not in runs]
    used = _with_all_they_use(store, entries, roots, survey)
    if scores := [replacements.get(score, score) for score, run in runs.items() if run in used]:
        used |= _with_all_they_use(store, entries, scores, survey)
    for entry, reason in reasons.items():
        if entry not in used:
            heir = replacements.get(entry)
            heir = heir if heir in used and _is_wanted(entry) else None
            yield _Garbage(entry.directory, reason, lock_of(entry), entry, heir)


def _is_wanted(entry: Entry) -> bool:
    """Whether a user asked for it, as opposed to a recipe."""
    return was_requested(entry) or entry.store.is_kept(entry)


def _with_all_they_use(
    store: Store, entries: list[Entry], roots: list[Entry], survey: Survey
) -> set[Entry]:
    by_name = defaultdict(list)
    for entry in entries:
        by_name[entry.name].append(entry)
    used = {*roots, *(entry for name in _needs_of_jobs(store) for entry in by_name[name])}
    pending = list(used)
    while pending:
        entry = pending.pop()
        survey.inspection.causes(entry)
        # Keep today's dependencies too, because they are the evidence that the entry is stale.
        needed = {*survey.inspection.present_needs.get(entry.directory, {}).values()}
        needed.update(other for name in names_in(entry) for other in by_name.get(name, ()))
        pending += needed - used
        used |= needed
    return used


def _needs_of_jobs(store: Store) -> Iterator[str]:
    """The dependencies of unfinished jobs. A queued job holds no lock that would protect them."""
    for folder in _inside(os.path.join(store.work_path, JOBS_FOLDER)):
        if not os.path.exists(os.path.join(folder, JOB_OUTCOME_FILE)):
            with suppress(FileNotFoundError):
                yield from read_object(os.path.join(folder, JOB_NEEDS_FILE))["names"]


def _idle_seconds(directory: str) -> float:
    return time.time() - last_written(directory)
