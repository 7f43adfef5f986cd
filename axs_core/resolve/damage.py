"""Whether a result is still as it was made: its files, and its values."""

from __future__ import annotations

import json
import os
import re

from axs_core.errors import AxsError
from axs_core.language.values import escape
from axs_core.resolve.provenance import provenance_of, reported_values
from axs_core.store.digests import file_digest, files_under, is_litter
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
    __slots__ = ("is_fatal", "is_in_a_file", "reason")

    def __init__(self, reason: str, is_fatal: bool = False, is_in_a_file: bool = False) -> None:
        self.is_in_a_file = is_in_a_file
        self.reason = reason
        self.is_fatal = is_fatal  # It is in what `get_path` hands out, so the entry is no answer.


def damage_of(entry: Entry) -> Damage | None:
    """A quick look: a file is read only if `stat` cannot vouch for it."""
    record = provenance_of(entry)
    if record is None or not entry.is_complete:
        return None
    found = damages(entry, record, reread=False)
    first = next(found, None)
    verified, _ = entry.store.database.recall("damaged", entry.directory)
    if first is None and (
        verified == record["finished"] or os.access(entry.get_path(DAMAGE_MARKER), os.F_OK)
    ):
        return Damage("`verify` found it damaged", main_file(entry) is not None)
    return first


def damages(entry: Entry, record: Provenance, reread: bool) -> Iterator[Damage]:
    """Fatal ones first."""
    main, files = main_file(entry), record["files"]
    inside = [name for name in files if main and f"{name}/".startswith(f"{main}/")]
    if main and not inside and not os.path.exists(entry.get_path(main)):
        yield Damage(f"its {main} is gone", is_fatal=True)
    for names, is_fatal in ((inside, True), (sorted(files.keys() - {*inside}), False)):
        for name in names:
            if fault := _fault_of(entry, name, files[name], reread):
                yield Damage(f"its {name} {fault}", is_fatal, is_in_a_file=True)
    if main and os.path.isdir(folder := entry.get_path(main)):
        for name in files_under(folder):
            if f"{main}/{name}" not in files and not is_litter(name):
                yield Damage(f"{main}/{name} has been added to it")
    for key in _altered_values(entry, record):
        yield Damage(f"its value {key} has been altered")


def main_file(entry: Entry) -> str | None:
    """The file or folder inside a result, or adopted by it, that `get_path` hands out."""
    name = entry.own_data().get("file_name")
    if not isinstance(name, str):
        return None
    name = os.path.normpath(name).removeprefix(f"{entry.directory}/")
    record = provenance_of(entry)
    is_outside = name.startswith(("/", "..")) and not (record and record.get("adopted"))
    return None if name == "." or (is_outside and os.path.isdir(entry.get_path(name))) else name


def _fault_of(entry: Entry, name: str, recorded: FileRecord, reread: bool) -> str | None:
    path = os.path.join(entry.directory, name)
    if not reread and (known := recorded.get("stamp")) and known == stamp(path):
        return None
    try:
        status = os.stat(path)
    except OSError:
        return "is gone"
    if status.st_size != recorded["size"]:
        return "has changed"
    # Every stamp changes when a collection is copied or imported. A checkpoint takes minutes to
    # read, so it is trusted if nothing has touched it since the entry's data was written.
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
    """Each value is on record twice: in result.json, or among the parameters."""
    if entry.is_modified:
        return  # `plant` has changed it in this process alone.
    expected = {
        name: value
        for name, value in record["parameters"].items()
        if value is not None and name not in record["inputs"] and not str(value).startswith("./")
    }
    try:
        reported = reported_values(entry)
    except AxsError:
        return  # The file's own checksum has told of that.
    expected = reported | expected
    if record.get("adopted"):
        expected.pop("file_name", None)
    data = entry.own_data()
    for key, value in expected.items():
        stored, value = data.get(key, ...), escape(value)
        if stored != value and (key not in data or _comparable(stored) != _comparable(value)):
            yield key


def _comparable(value: Any) -> str:
    """As text, since NaN equals nothing; and without the -2 that `import` may add to a name."""
    return re.sub(r"(?<=-[0-9a-f]{10})(-\d+)+", "", json.dumps(value, default=repr))
