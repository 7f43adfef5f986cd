"""`stale` and `verify`: what is out of date, and what is damaged."""

from __future__ import annotations

import os
from contextlib import suppress

from axs_core.errors import AxsError
from axs_core.produce.workspace import RESULTS
from axs_core.resolve.damage import DAMAGE_MARKER, damages
from axs_core.resolve.provenance import provenance_of
from axs_core.store.entry import Entry
from axs_core.store.files import write_object
from axs_core.store.store import Store
from axs_core.upkeep.catalog import describe_entry, size_of
from axs_core.upkeep.rows import EntryRow, VerifiedRow
from axs_core.upkeep.survey import Survey


def stale(store: Store, entries: list[Entry]) -> list[EntryRow]:
    """List the stale and damaged entries. Unreadable results are included, since they may match."""
    survey = Survey(store)
    rows = [describe_entry(e, survey) for e in entries if survey.needs_update(e)]
    return rows + [
        EntryRow(
            name=str(entry.name),
            state="damaged",
            reason=reason,
            size=size_of(entry.directory),
            modified=None,
            query=None,
            path=str(entry.path),
        )
        for entry, reason in unreadable_results(store).items()
    ]


def unreadable_results(store: Store) -> dict[Entry, str]:
    return {
        entry: f"{cause}; `axs byname {entry.name} , remove` deletes it"
        for entry, cause in store.unreadable.items()
        if entry.container and entry.container.name == RESULTS
    }


def verify(store: Store, entries: list[Entry], is_everything: bool) -> list[VerifiedRow]:
    """Read every file again."""
    unreadable = store.unreadable if is_everything else unreadable_results(store)
    rows: list[VerifiedRow] = [
        {"name": str(entry.name), "ok": False, "files": 0, "problems": [cause]}
        for entry, cause in unreadable.items()
    ]
    for entry in entries:
        record = provenance_of(entry)
        found = list(damages(entry, record, reread=True)) if record else []
        problems = [damage.reason.removeprefix("its ") for damage in found]
        if record:
            _record_verdict(entry, record["finished"], [d.reason for d in found if d.is_in_a_file])
        ok, files = (not problems, len(record["files"])) if record else (None, 0)
        rows.append({"name": str(entry.name), "ok": ok, "files": files, "problems": problems})
    survey = Survey(store)
    store.reporter.warn_or_fail(
        *survey.warnings([e for e in entries if survey.state(e)[0] == "stale"])
    )
    return rows


def _record_verdict(entry: Entry, finished: str, problems: list[str]) -> None:
    """Save the verdict, because a query's quick check misses corruption that `stat` hides."""
    marker = entry.get_path(DAMAGE_MARKER)
    entry.store.database.remember("damaged", entry.directory, finished if problems else "", "")
    # Also write a marker file, because other nodes have their own caches.
    with suppress(OSError, AxsError):  # The collection may be read-only.
        if problems:
            write_object(marker, {"problems": problems})
        else:
            os.unlink(marker)
