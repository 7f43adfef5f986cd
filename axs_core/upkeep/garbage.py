"""`gc`: what can be deleted."""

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
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.search import finished_at
from axs_core.store.entry import Entry
from axs_core.store.files import read_object
from axs_core.store.locks import if_free, is_held
from axs_core.store.store import Store
from axs_core.upkeep.catalog import size_of, user_entries
from axs_core.upkeep.survey import Survey
from axs_core.upkeep.usage import holder_of, names_in

Rows = list[dict[str, Any]]
_DAY_SECONDS = 86_400
_MONTH_SECONDS = 30 * _DAY_SECONDS
_SCRATCH_FOLDERS = {
    REPRODUCTIONS_FOLDER: "failed reproduction",
    INCOMING_FOLDER: "partial transfer",
}


@dataclass(frozen=True)
class _Litter:
    path: str
    reason: str
    lock: str  # It may be deleted only while no one else holds this.
    entry: Entry | None = None
    heir: Entry | None = None  # It takes over the standing of a result that a user asked for.


def collect_garbage(store: Store, delete: bool) -> Rows:
    """Only what is inside the work collection, and nothing that a remaining entry uses."""
    with if_free(lock_path(store, IN_USE)) as is_idle:
        entries = user_entries(store, Query([]))
        litter = list(_dead_attempts(store, entries))
        if is_idle and not store.unreadable:
            litter += _unused(store, entries)
        else:
            cause = "an entry cannot be read" if is_idle else "something is being made"
            store.reporter.note(f"{cause}, and may need any finished entry; all of them are kept")
        inside = [item for item in litter if item.path.startswith(store.work_path + os.sep)]
        inside.sort(key=lambda item: finished_at(item.entry) if item.entry else "")
        return [_dispose(item, delete) for item in inside]


def _dispose(item: _Litter, delete: bool) -> dict[str, Any]:
    name = os.path.basename(item.path)
    row = {"name": name, "reason": item.reason, "size": size_of(item.path), "path": item.path}
    if not delete:
        return row | {"deleted": False}
    with if_free(item.lock) as is_free:
        if item.entry:
            was_complete = item.entry.is_complete
            item.entry.reload_if_changed()  # It may have been finished since it was listed.
            is_free = is_free and item.entry.is_complete == was_complete
        if is_free and item.heir:
            keep(item.heir)
        if is_free and item.entry:
            with suppress(FileNotFoundError):
                os.unlink(kept_marker(item.entry))
            item.entry.delete(force=True)
        elif is_free:
            shutil.rmtree(item.path)
    return row | {"deleted": is_free}


def _dead_attempts(store: Store, entries: list[Entry]) -> Iterator[_Litter]:
    for entry in entries:
        if entry.is_complete or is_held(lock := lock_of(entry)):
            continue
        # KRAI's axs takes no locks, so an attempt of its own may only be quiet.
        is_ours = provenance_of(entry) or os.path.exists(lock)
        if is_ours or _idle_seconds(entry.directory) > _DAY_SECONDS:
            yield _Litter(str(entry.path), "dead attempt", lock, entry)
    for path in _inside(os.path.join(store.work_path, RESULTS, FAILED_FOLDER)):
        yield _Litter(path, "earlier attempt", lock_path(store, "gc"))
    for folder, reason in _SCRATCH_FOLDERS.items():
        for path in _inside(os.path.join(store.work_path, folder)):
            if not is_held(lock := lock_path(store, os.path.basename(path))):
                yield _Litter(path, reason, lock)
    for path in _inside(os.path.join(store.work_path, JOBS_FOLDER)):
        if _idle_seconds(path) > _MONTH_SECONDS:  # A queued job has no lock to show that it lives.
            yield _Litter(path, "old job's log", lock_path(store, os.path.basename(path)))


def _inside(folder: str) -> list[str]:
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names]


def _unused(store: Store, entries: list[Entry]) -> Iterator[_Litter]:
    survey = Survey(store)
    successors = {
        entry: other
        for entry in entries
        if not _is_labelled_by_hand(entry) and (other := survey.successor(entry))
    }
    wanted = {entry for entry in entries if _is_wanted(entry)}
    # A score is quick to make again, so it goes with its run instead of keeping it.
    followers = {
        entry: hosts for entry in wanted if (hosts := _hosts(entry, survey) & {*successors})
    }
    roots = [successors.get(entry, entry) for entry in wanted - followers.keys()]
    used = _with_all_they_use(store, entries, roots, survey)
    roots += [successors.get(entry, entry) for entry, hosts in followers.items() if hosts <= used]
    used = _with_all_they_use(store, entries, roots, survey)
    for entry in (entry for entry in entries if entry not in used):
        heir = successors.get(entry)
        if heir or entry in followers:
            reason = f"superseded by {heir.get_name()}" if heir else "made from a superseded result"
        else:
            reason = "unused dependency"
        is_inherited = entry in wanted and heir in used
        yield _Litter(
            entry.directory, reason, lock_of(entry), entry, heir if is_inherited else None
        )


def _is_labelled_by_hand(entry: Entry) -> bool:
    """Then it alone answers a query with that label."""
    origin = Origin.of(entry)
    return origin is not None and (entry.own_data().get("label") or {}) != escape(origin.labels)


def _is_wanted(entry: Entry) -> bool:
    """A dead attempt counts too: whoever retries it will want its 187 GB."""
    record = provenance_of(entry)
    is_requested = record is None or record.get("is_requested", True) or not entry.is_complete
    return is_requested or os.path.exists(kept_marker(entry))


def _hosts(entry: Entry, survey: Survey) -> set[Entry]:
    """For a result that is remade automatically: the entries that hold its inputs."""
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
        # What meets its needs today is kept too: that is how it is known to be stale.
        needed = {*survey.inspection.present_needs.get(entry.directory, {}).values()}
        needed.update(other for name in names_in(entry) for other in by_name.get(name, ()))
        pending += needed - used
        used |= needed
    return used


def _needs_of_jobs(store: Store) -> Iterator[str]:
    """A queued job holds no lock, and the command that submitted it may have ended."""
    for folder in _inside(os.path.join(store.work_path, JOBS_FOLDER)):
        if not os.path.exists(os.path.join(folder, JOB_OUTCOME_FILE)):
            with suppress(FileNotFoundError):
                yield from read_object(os.path.join(folder, JOB_NEEDS_FILE))["names"]


def _idle_seconds(directory: str) -> float:
    paths = (os.path.join(parent, n) for parent, _, names in os.walk(directory) for n in names)
    return time.time() - max((os.lstat(path).st_mtime for path in paths), default=0)
