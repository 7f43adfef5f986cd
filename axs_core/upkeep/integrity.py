"""`stale` and `verify`: what is out of date, and what is damaged."""

from __future__ import annotations

import os
from contextlib import suppress
from typing import Any

from axs_core.errors import AxsError
from axs_core.resolve.provenance import DAMAGE_MARKER, provenance_of
from axs_core.store.digests import file_digest
from axs_core.store.entry import Entry
from axs_core.store.files import write_object
from axs_core.store.store import Store
from axs_core.upkeep.catalog import describe_entry, state_of

Rows = list[dict[str, Any]]


def stale(entries: list[Entry]) -> Rows:
    results = filter(provenance_of, entries)
    return [describe_entry(e) for e in results if state_of(e)[0] in ("stale", "damaged")]


def verify(store: Store, entries: list[Entry], is_everything: bool) -> Rows:
    """Read every file again. `ok` is None for an entry that has no checksums to compare."""
    rows = [
        {"name": entry.get_name(), "ok": False, "files": 0, "problems": [cause]}
        for entry, cause in (store.unreadable if is_everything else {}).items()
    ]
    for entry in entries:
        record = provenance_of(entry)
        files = record["files"] if record else {}
        problems = [p for name, file in files.items() if (p := _problem(entry, name, file))]
        ok = not problems if record else None
        if record:
            _leave_verdict(entry, problems)
        rows.append({"name": entry.get_name(), "ok": ok, "files": len(files), "problems": problems})
    return rows


def _leave_verdict(entry: Entry, problems: list[str]) -> None:
    """Beside the files, so that other nodes, with caches of their own, learn of the damage too."""
    marker = entry.get_path(DAMAGE_MARKER)
    with suppress(OSError, AxsError):  # The collection may be read-only.
        if problems:
            write_object(marker, {"problems": problems})
        else:
            os.unlink(marker)


def _problem(entry: Entry, name: str, recorded: dict[str, Any]) -> str | None:
    path = entry.get_path(name)
    if not os.path.isfile(path):
        return f"{name} is gone"
    is_same = file_digest(path, entry.store, reread=True) == recorded["sha256"]
    return None if is_same else f"{name} has changed"
