"""Detects damage: changes to a result's files or values since it was made."""

from __future__ import annotations

import json
import os
import re

from axs_core.errors import AxsError
from axs_core.language.scope import setting
from axs_core.language.values import escape
from axs_core.resolve.provenance import provenance_of, reported_values
from axs_core.store.digests import file_digest, files_under, hidden_since, is_litter
from axs_core.store.files import stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from axs_core.resolve.records import FileRecord, Provenance
    from axs_core.store.entry import Entry

DAMAGE_MARKER = ".damaged"
_LARGE_FILE_BYTES = 64_000_000


class Damage:
    __slots__ = ("is_in_a_file", "reason")

    def __init__(self, reason: str, is_in_a_file: bool = False) -> None:
        self.reason = reason
        self.is_in_a_file = is_in_a_file


def damage_of(entry: Entry) -> Damage | None:
    """A quick check, which reads a file only if `stat` suggests that it may have changed."""
    record = provenance_of(entry)
    if record is None or not entry.is_complete:
        return None
    found = damages(entry, record, reread=False)
    first = next(found, None)
    verified, _ = entry.store.database.recall("damaged", entry.directory)
    if first is None and (
        verified == record["finished"] or os.access(entry.get_path(DAMAGE_MARKER), os.F_OK)
    ):
        return Damage("`verify` found it damaged")
    return first


def damages(entry: Entry, record: Provenance, reread: bool) -> Iterator[Damage]:
    main, files = main_file(entry, record), record["files"]
    if main and main not in files and not os.path.exists(entry.get_path(main)):
        yield Damage(f"its {main} is gone")
    for name, recorded in files.items():
        if fault := _file_damage(entry, name, recorded, reread):
            yield Damage(f"its {name} {fault}", is_in_a_file=True)
    if main and os.path.isdir(folder := entry.get_path(main)):
        with setting(hidden_since, record.get("hidden_since", 0)):
            names = files_under(folder)
        for name in names:
            if f"{main}/{name}" not in files and not is_litter(name):
                yield Damage(f"{main}/{name} has been added to it")
    for key in _altered_values(entry, record):
        yield Damage(f"its value {key} has been altered")


def main_file(entry: Entry, record: Provenance) -> str | None:
    """The file or folder that `get_path` returns, if it is inside the result or was adopted."""
    name = entry.own_data().get("file_name")
    if not isinstance(name, str):
        return None
    name = os.path.normpath(name).removeprefix(f"{entry.directory}/")
    is_outside = name.startswith(("/", "..")) and not record["adopted"]
    return None if name == "." or (is_outside and os.path.isdir(entry.get_path(name))) else name


def _file_damage(entry: Entry, name: str, recorded: FileRecord, reread: bool) -> str | None:
    path = os.path.join(entry.directory, name)
    if not reread and (known := recorded.get("stamp")) and known == stamp(path):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return "is gone"
    if status.st_size != recorded["size"]:
        return "has changed"
    # Copying or importing a collection changes every stamp. A checkpoint takes minutes to hash, so
    # a large file is trusted if it has not been touched since the entry's data was written.
    if (
        not reread
        and status.st_size > _LARGE_FILE_BYTES
        and status.st_mtime_ns == recorded.get("mtime_ns")
        and str(status.st_ino) != recorded.get("stamp", "").partition(":")[0]
        and status.st_ctime_ns <= os.stat(entry.data_file()).st_ctime_ns
    ):
        return None
    try:
        return (
            None if file_digest(path, entry.store, reread) == recorded["sha256"] else "has changed"
        )
    except AxsError:
        return "cannot be read"


def _altered_values(entry: Entry, record: Provenance) -> Iterator[str]:
    """Yield the keys whose values differ from their copies in result.json or the provenance."""
    if entry.is_modified:
        return  # `plant` has changed it in memory only.
    expected = {
        name: value
        for name, value in record["parameters"].items()
        if value is not None and name not in record["inputs"] and not str(value).startswith("./")
    }
    try:
        reported = reported_values(entry)
    except AxsError:
        return  # The checksum of result.json has already reported this.
    expected = reported | expected
    if record["adopted"]:
        expected.pop("file_name", None)
    data = entry.own_data()
    for key, value in expected.items():
        stored, value = data.get(key, ...), escape(value)
        if stored != value and (key not in data or _comparable(stored) != _comparable(value)):
            yield key


def _comparable(value: Any) -> str:
    """Convert to text, so that NaN equals NaN, and drop the -2 that `import` may add to a name."""
    return re.sub(r"(?<=-[0-9a-f]{10})(-\d+)+", "", json.dumps(value, default=repr))
