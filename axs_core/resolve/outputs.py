"""Records and compares the inputs that are other entries.

An entry's output hash covers its files and values. Entries with the same one are interchangeable.
"""

from __future__ import annotations

import json
import os

from axs_core.errors import AxsError
from axs_core.recipe.credentials import redact_named
from axs_core.resolve.damage import main_file
from axs_core.resolve.provenance import Origin, provenance_of, reported_values
from axs_core.store.digests import (
    Content,
    file_digest,
    files_under,
    fingerprint,
    is_litter,
    text_digest,
)
from axs_core.store.entry import to_references
from axs_core.store.files import (
    ABSENT,
    CODE_FILE,
    DATA_FILE,
    ENTRY_YAML,
    RESULT_FILE,
    joint_stamp,
    read_object,
    write_object,
)
from axs_core.store.stored import StoredEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from axs_core.resolve.records import MadeFrom, NeedRecord, Provenance
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

OTHER_OUTPUT = "has been made again, with a different output"
_IGNORED_KEYS = ("summary", "__completed", "__query")


def need_record(entry: Entry, keys: Iterable[str] = ()) -> NeedRecord:
    """Record a dependency.

    `keys` are the values that placeholders read from it, which are fingerprinted separately because
    they may be inherited or computed.
    """
    name = str(entry.get_name())
    if record := provenance_of(entry):
        return {"name": name, "output_hash": record["output_hash"], "is_result": True}
    written, main = WrittenEntry(entry), entry.call("get_path")
    return {
        "name": name,
        "output_hash": written.output_hash(),
        "is_result": False,
        "stamp": written.stamp(),
        "sha256": Content(main).sha256(entry.store) if written.has_files else "",
        "filled": {key: _value_fingerprint(entry, key) for key in keys},
        "is_product": "__query" in entry.own_data(),
    }


def need_change(origin: Origin, role: str, current: Entry) -> str | None:
    """How today's dependency differs from the one that was used, or None."""
    known, record = origin.record["dependencies"][role], provenance_of(current)
    if record is None:
        return _written_change(known, current)
    if known["output_hash"] != record["output_hash"]:
        return OTHER_OUTPUT
    former = origin.origin_of_need(role)
    # A program may also read the parameters of what it needs.
    for name, value in former.record["parameters"].items() if former else ():
        now = record["parameters"].get(name, value)
        if name not in record["inputs"] and redact_named(name, now) != redact_named(name, value):
            if former and former.stands_in_for(name, now):
                continue
            recipe = former and former.recipe()
            if not recipe or name not in recipe.parameters or recipe.parameters[name].identity:
                return f"now has {name}={now} instead of {value}"
    return None


def need_state(known: NeedRecord, current: Entry) -> list[object]:
    """Identify all that `need_change` compares."""
    record = provenance_of(current)
    filled = [_value_fingerprint(current, key) for key in known.get("filled", ())]
    return [need_record(current)["output_hash"], record["parameters"] if record else filled]


def note_removal(entry: Entry) -> None:
    """Save the output of a result that is being removed.

    Results that were made from one that it replaced must stay stale.
    """
    if (record := provenance_of(entry)) and entry.is_complete:
        write_object(_removal_note(entry.store, record), {"outcome": record["output_hash"]})


def output_of_last_removed(store: Store, record: MadeFrom) -> str | None:
    try:
        return str(read_object(_removal_note(store, record))["outcome"])
    except FileNotFoundError:
        return None


def _removal_note(store: Store, record: MadeFrom) -> str:
    return os.path.join(store.work_path, ".removed", record["request_hash"][:32])


def hash_outputs(entry: Entry, record: Provenance, inputs_referred_to: list[str]) -> str:
    """A reader follows a path that a result holds, so that input is a part of its output."""
    files = files_fingerprint(entry, record)
    return fingerprint([files, comparable_values(entry), *inputs_referred_to])


def files_fingerprint(entry: Entry, record: Provenance) -> str:
    main, files = main_file(entry, record), record["files"].items()
    return fingerprint(
        {_relative_to_main(n, main): f["sha256"] for n, f in files if n != RESULT_FILE}
    )


def files_checksum(entry: Entry, record: Provenance) -> str:
    """The `sha256` of a result in a lock. Users keep locks, so what it covers must not change."""
    own = {
        name: file["sha256"]
        for name, file in record["files"].items()
        if record["adopted"] or "/." not in f"/{os.path.dirname(name)}"
    }
    if entry.own_data().get("file_name"):
        own.pop(RESULT_FILE, None)
    return text_digest(json.dumps(own))


def comparable_values(entry: Entry) -> dict[str, object]:
    """The values that its program reported, except those that only say where its files are from."""
    try:
        reported = reported_values(entry)
    except AxsError:
        return {}  # That is damage, and is reported as such.
    return {k: v for k, v in reported.items() if k not in ("fetched_from", "file_name")}


def _relative_to_main(name: str, main: str | None) -> str:
    """Name a file relative to the main file, so that moving adopted files keeps their output."""
    return f":{name[len(main) :]}" if main and f"{name}/".startswith(f"{main}/") else name


def _written_change(known: NeedRecord, current: Entry) -> str | None:
    written, filled = WrittenEntry(current), known.get("filled", {}).items()
    is_untouched = known.get("stamp") and known["stamp"] == written.stamp()
    if (is_untouched or known["output_hash"] == written.output_hash()) and all(
        _value_fingerprint(current, key) == was for key, was in filled
    ):
        return None
    return (
        "has changed" if current.name == known["name"] else f"is now {current.name}, which differs"
    )


def _value_fingerprint(entry: Entry, key: str) -> str:
    return fingerprint(repr(to_references(entry.dig(key, safe=True))))


class WrittenEntry:
    """Fingerprints the data and files of an entry that a person or a classic rule wrote."""

    def __init__(self, entry: Entry) -> None:
        self._store = store = entry.store
        self._data: list[Any] = []
        self.files: dict[str, str] = {}
        for number, holder in enumerate(entry.lineage()):
            assert isinstance(holder, StoredEntry)
            if holder is entry or not (holder.path and store.is_part_of_axs(holder)):
                data = {k: v for k, v in holder.own_data().items() if k not in _IGNORED_KEYS}
                # Use repr, because a program may depend on the order of a mapping.
                self._data.append({key: repr(to_references(v)) for key, v in data.items()})
                if holder is not entry and os.path.isfile(code := f"{holder.path}/{CODE_FILE}"):
                    self.files[f"parent {number}"] = code

        main = entry.call("get_path")
        # Results would otherwise count among their own inputs.
        holds_results = f"{store.work_path}/".startswith(f"{main}/")
        is_outside = not f"{main}/".startswith(f"{entry.directory}/")
        is_folder = entry.path == entry.directory and not holds_results
        self.has_files = os.path.exists(main) and not holds_results
        self.has_files &= is_folder or main != entry.directory
        if is_folder:
            self._add("", entry.directory, skipped=(DATA_FILE, ENTRY_YAML))
        if self.has_files and (is_outside or not is_folder):
            self._data[0].pop("file_name", None)  # Only the content matters, not its path.
            self._add(":", main)

    def stamp(self) -> str:
        stamps = joint_stamp(*self.files.values()) if self.files else ABSENT
        return stamps and fingerprint([self._data, list(self.files), stamps])

    def output_hash(self) -> str:
        digests = {name: file_digest(path, self._store) for name, path in self.files.items()}
        return fingerprint([self._data, digests])

    def _add(self, prefix: str, path: str, skipped: tuple[str, ...] = ()) -> None:
        if os.path.isfile(path):
            self.files[prefix] = path
        for name in files_under(path):
            if name not in skipped and not is_litter(name):
                self.files[prefix + name] = f"{path}/{name}"
