"""`gc`: finds and deletes failed attempts, superseded results and unused dependencies."""

from __future__ import annotations

import os
import shutil
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from axs_core.language.query import Query
from axs_core.language.values import escape
from axs_core.produce.chain import IN_USE, lock_of, lock_path
from axs_core.produce.workspace import (
    FAILED_FOLDER,
    INCOMING_FOLDER,
    JOB_NEEDS_FILE,
    JOB_OUTCOME_FILE,
    JOBS_FOLDER,
    REPRODUCTIONS_FOLDER,
    RESULTS,
    keep,
    kept_marker,
)
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.provenance import Origin, provenance_of, was_requested
from axs_core.store.entry import Entry
from axs_core.store.files import read_object
from axs_core.store.locks import if_free, is_held
from axs_core.store.store import Store
from axs_core.upkeep.catalog import Rows, size_of, user_entries
from axs_core.upkeep.survey import Survey
from axs_core.upkeep.usage import holder_of, names_in

_DAY_SECONDS = 86_400
_MONTH_SECONDS = 30 * _DAY_SECONDS
_SCRATCH_FOLDERS = {
    REPRODUCTIONS_FOLDER: "failed reproduction",
    INCOMING_FOLDER: "partial transfer",
}


@dataclass(frozen=True)
class _Garbage:
    path: str
    reason: str
    lock: str  # It may be deleted only while no one else holds this.
    entry: Entry | None = None
    replacement: Entry | None = None  # It inherits this result's protection from `gc`.


def collect_garbage(store: Store, delete: bool) -> Rows:
    """List or delete garbage inside the work collection.

    Anything that a kept entry uses is kept.
    """
    with if_free(lock_path(store, IN_USE)) as is_idle:
        entries = user_entries(store, Query([]))
        garbage = list(_dead_attempts(store, entries))
        if is_idle and not store.unreadable:
            garbage += _unused(store, entries)
        else:
            cause = "an entry cannot be read" if is_idle else "something is being made"
            store.reporter.note(f"keeping all finished entries, because {cause} and may need them")
        inside = [item for item in garbage if item.path.startswith(store.work_path + os.sep)]
        inside.sort(key=lambda item: finished_at(item.entry) if item.entry else "")
        return [_dispose(item, delete) for item in inside]


def _dispose(item: _Garbage, delete: bool) -> dict[str, Any]:
    name = os.path.basename(item.path)
    row = {"name": name, "reason": item.reason, "size": size_of(item.path), "path": item.path}
    if not delete:
        return row | {"deleted": False}
    with if_free(item.lock) as is_free:
        if item.entry:
            was_complete = item.entry.is_complete
            item.entry.reload_if_changed()  # It may have been finished since it was listed.
            is_free = is_free and item.entry.is_complete == was_complete
        if is_free and item.replacement:
            keep(item.replacement)
        if is_free and item.entry:
            with suppress(FileNotFoundError):
                os.unlink(kept_marker(item.entry))
            item.entry.delete(force=True)
        elif is_free:
            shutil.rmtree(item.path)
    return row | {"deleted": is_free}


def _dead_attempts(store: Store, entries: list[Entry]) -> Iterator[_Garbage]:
    for entry in entries:
        if entry.is_complete or is_held(lock := lock_of(entry)):
            continue
        # KRAI's axs takes no locks, so its attempt may still be running unless it is long idle.
        is_ours = provenance_of(entry) or os.path.exists(lock)
        if is_ours or _idle_seconds(entry.directory) > _DAY_SECONDS:
            yield _Garbage(str(entry.path), "dead attempt", lock, entry)
    for path in _inside(os.path.join(store.work_path, RESULTS, FAILED_FOLDER)):
        yield _Garbage(path, "earlier attempt", lock_path(store, "gc"))
    for folder, reason in _SCRATCH_FOLDERS.items():
        for path in _inside(os.path.join(store.work_path, folder)):
            if not is_held(lock := lock_path(store, os.path.basename(path))):
                yield _Garbage(path, reason, lock)
    for path in _inside(os.path.join(store.work_path, JOBS_FOLDER)):
        if _idle_seconds(path) > _MONTH_SECONDS:  # A queued job holds no lock, so go by age.
            yield _Garbage(path, "old job's log", lock_path(store, os.path.basename(path)))


def _inside(folder: str) -> list[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names]


def _unused(store: Store, entries: list[Entry]) -> Iterator[_Garbage]:
    survey = Survey(store)
    successors = {
        entry: other
        for entry in entries
        if not _was_relabelled(entry) and (other := survey.successor(entry))
    }
    wanted = {entry for entry in entries if _is_wanted(entry)}
    # A score is quick to remake, so it is deleted with its superseded run rather than keeping that
    # run alive.
    followers = {e: runs for e in wanted if (runs := _input_holders(e, survey) & {*successors})}
    roots = [successors.get(entry, entry) for entry in wanted - followers.keys()]
    used = _with_all_they_use(store, entries, roots, survey)
    roots += [successors.get(entry, entry) for entry, runs in followers.items() if runs <= used]
    used = _with_all_they_use(store, entries, roots, survey)
    for entry in (entry for entry in entries if entry not in used):
        if successor := successors.get(entry):
            reason = f"superseded by {successor.get_name()}"
        else:
            reason = "made from a superseded result" if entry in followers else "unused dependency"
        replacement = successor if entry in wanted and successor in used else None
        yield _Garbage(entry.directory, reason, lock_of(entry), entry, replacement)


def _was_relabelled(entry: Entry) -> bool:
    """Whether labels were changed after it was made. Then no other result can replace it."""
    origin = Origin.of(entry)
    return origin is not None and (entry.own_data().get("label") or {}) != escape(origin.labels)


def _is_wanted(entry: Entry) -> bool:
    """Whether to keep the entry and its dependencies.

    A failed attempt counts, because a retry will need its downloads.
    """
    return was_requested(entry) or not entry.is_complete or os.path.exists(kept_marker(entry))


def _input_holders(entry: Entry, survey: Survey) -> set[Entry]:
    """For a result that is remade automatically, return the entries that contain its inputs."""
    origin = survey.inspection.origin(entry)
    recipe = origin and origin.recipe()
    if not (origin and recipe and recipe.spec["auto_update"]):
        return set()
    holders = (holder_of(origin.input_path(name), entry) for name in origin.record["inputs"])
    return set(filter(None, holders))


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
    paths = (os.path.join(parent, n) for parent, _, names in os.walk(directory) for n in names)
    return time.time() - max((os.lstat(path).st_mtime for path in paths), default=0)
