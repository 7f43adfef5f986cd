"""Finds what a user has added to a result since it was made. No query would make that again."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from axs_core.errors import AxsError
from axs_core.language.values import escape
from axs_core.resolve.acceptance import ACCEPTED
from axs_core.resolve.damage import DAMAGE_MARKER
from axs_core.resolve.provenance import Origin, provenance_of, reported_values
from axs_core.store.digests import Scan, is_litter
from axs_core.store.entry import Entry
from axs_core.store.files import DATA_FILE, LOG_FILE, REQUEST_FILE

BOOKKEEPING = (DATA_FILE, REQUEST_FILE, LOG_FILE, DAMAGE_MARKER)


def additions_to(entry: Entry) -> list[str]:
    """The names of the added values and files."""
    return [*added_values(entry), *_added_files(entry)]


def added_values(entry: Entry) -> list[str]:
    if (origin := Origin.of(entry)) is None:
        return []
    made = {"tags", "file_name", *origin.record["parameters"]}
    if not was_relabelled(entry):
        made.add("label")
    with suppress(AxsError):  # What cannot be read cannot show that a value is not the user's.
        made.update(reported_values(entry))
        made.update(recipe.fixed_values if (recipe := origin.recipe()) else ())
    return [k for k in entry.own_data() if k == ACCEPTED or not (k in made or k.startswith("__"))]


def was_relabelled(entry: Entry) -> bool:
    origin = Origin.of(entry)
    return origin is not None and (entry.own_data().get("label") or {}) != escape(origin.labels)


def _added_files(entry: Entry) -> Iterator[str]:
    if (record := provenance_of(entry)) is None or not entry.is_complete:
        return
    scan, made = Scan(entry.directory), {*record["files"], *BOOKKEEPING}
    yield from (name for name in scan.files if name not in made and not is_litter(name))
    # The files of a tool's folder, such as the commits in .git, have no checksums.
    finished = datetime.fromisoformat(record["finished"]).timestamp()
    yield from (name for name in scan.left_out if last_written(entry.get_path(name)) > finished)


def last_written(directory: str) -> float:
    """The modification time of the newest file under a directory."""
    paths = (os.path.join(parent, n) for parent, _, names in os.walk(directory) for n in names)
    return max((os.lstat(path).st_mtime for path in paths), default=0)
