"""`gc`: what can be deleted."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from axs_core.language.query import Query
from axs_core.produce.chain import IN_USE, lock_of, lock_path
from axs_core.produce.workspace import (
    FAILED_FOLDER,
    INCOMING_FOLDER,
    JOBS_FOLDER,
    REPRODUCTIONS_FOLDER,
    RESULTS,
    kept_marker,
)
from axs_core.resolve.provenance import provenance_of
from axs_core.store.entry import Entry
from axs_core.store.locks import if_free, is_held
from axs_core.store.store import Store
from axs_core.upkeep.catalog import size_of, user_entries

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


def collect_garbage(store: Store, delete: bool) -> Rows:
    """Only what is inside the work collection, and never a result that a user asked for."""
    with if_free(lock_path(store, IN_USE)) as is_idle:
        entries = user_entries(store, Query([]))
        litter = list(_dead_attempts(store, entries))
        if is_idle and not store.unreadable:
            litter += _unused_dependencies(store, entries)
        else:
            cause = "an entry cannot be read" if is_idle else "something is being made"
            store.reporter.note(f"{cause}, and may need any dependency; all of them are kept")
        inside = [item for item in litter if item.path.startswith(store.work_path + os.sep)]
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
        if is_free and item.entry:
            item.entry.remove(force=True)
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


def _unused_dependencies(store: Store, entries: list[Entry]) -> Iterator[_Litter]:
    """A dead attempt still counts as a use: whoever retries it will want its 187 GB."""
    records = {str(entry.get_name()): provenance_of(entry) or {} for entry in entries}
    finished = {str(entry.get_name()): entry for entry in entries if entry.is_complete}
    pending = [n for n, r in records.items() if r.get("is_requested", True) or n not in finished]
    pending += [name for name, entry in finished.items() if os.path.exists(kept_marker(entry))]
    used = set(pending)
    while pending:
        record = records.get(pending.pop(), {})
        needed = {known["name"] for known in record.get("dependencies", {}).values()}
        for known in record.get("inputs", {}).values():  # Such as ../another-result/its-file.
            needed.update(part for part in known["path"].split(os.sep) if part in records)
        pending += needed - used
        used |= needed
    for name, entry in finished.items():
        if name not in used:
            yield _Litter(entry.directory, "unused dependency", lock_of(entry), entry)


def _idle_seconds(directory: str) -> float:
    paths = (os.path.join(parent, n) for parent, _, names in os.walk(directory) for n in names)
    return time.time() - max((os.lstat(path).st_mtime for path in paths), default=0)
