"""Creates entries in the work collection from manifests. Each entry appears atomically."""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
from dataclasses import replace
from itertools import count
from typing import Any

from axs_core.errors import AxsError
from axs_core.exchange.manifest import BLOBS, Manifest
from axs_core.exchange.remotes import Meter, Source
from axs_core.produce.chain import lock_path
from axs_core.produce.workspace import INCOMING_FOLDER, results_collection
from axs_core.reporter import format_size
from axs_core.resolve.acceptance import ACCEPTED
from axs_core.resolve.damage import damage_of
from axs_core.resolve.outputs import comparable_values
from axs_core.resolve.records import Provenance
from axs_core.resolve.staleness import INTERPRETER
from axs_core.resolve.upgrade import upgraded_fields
from axs_core.store.digests import file_digest, text_digest
from axs_core.store.entry import Entry
from axs_core.store.files import (
    DATA_FILE,
    RESULT_FILE,
    cannot_write,
    read_object,
    sync,
    write_object,
)
from axs_core.store.locks import FileLock
from axs_core.store.permissions import make_folders, share_contents
from axs_core.store.store import Store
from axs_core.upkeep.additions import added_values

KEPT = "kept"  # The user's own entry of that name is different, and stays.


class Unpacking:
    def __init__(self, store: Store, source: Source, meter: Meter) -> None:
        self._store = store
        self._source = source
        self._meter = meter
        self._renamed: dict[str, str] = {}  # New names for entries whose name was already taken.

    def receive(self, manifest: Manifest) -> tuple[Entry, str, list[str]]:
        """Return the entry, the state of its transfer, and any conflicts with a local entry.

        Its dependencies must have been received first.
        """
        store, draft_name = self._store, text_digest(manifest.key)[:32]
        if own := self._users_own(manifest):
            self._meter.advance(manifest.size)
            if self._is_same(own, manifest):
                return own, "present", []
            return own, KEPT, [f"{manifest.name} differs from the local entry, which is kept"]
        collection = store.work_collection() if manifest.is_listed else results_collection(store)
        manifest = replace(manifest, data=self._with_local_names(manifest.data))
        draft = os.path.join(store.work_path, INCOMING_FOLDER, f"{draft_name}-{os.getuid()}")
        with FileLock(lock_path(store, draft_name), self._announce):
            directory, is_present = self._place(collection, manifest)
            if is_present:
                self._meter.advance(manifest.size)
            else:
                self._build(manifest, draft, directory)
        if (name := os.path.basename(directory)) != manifest.name:
            self._renamed[manifest.name] = name
        else:
            self._renamed.pop(manifest.name, None)
        entry = store.open_entry(directory)
        entry.reload_if_changed()
        conflicts = _add_values(entry, manifest) if is_present else []
        if manifest.is_listed:
            entry.attach(collection)
        store.index.invalidate(collection.directory, name)
        return entry, "present" if is_present else "copied", conflicts

    def _users_own(self, manifest: Manifest) -> Entry | None:
        """Find the user's own entry of this name, which an imported copy must not shadow."""
        own = None if "__completed" in manifest.data else self._store.find_entry(manifest.name)
        return own if own and own.own_data().get("tags") == manifest.data.get("tags") else None

    def _is_same(self, own: Entry, manifest: Manifest) -> bool:
        return own.own_data() == manifest.data and all(
            os.path.isfile(path := own.get_path(name))
            and file_digest(path, self._store) == file["sha256"]
            for name, file in manifest.files.items()
        )

    def _announce(self, holder: str) -> None:
        self._store.reporter.note(f"waiting for {holder}, which is fetching the same entry")

    def _with_local_names(self, data: dict[str, Any]) -> Any:
        names = "|".join(map(re.escape, self._renamed))
        pattern = rf'(?<=["/])(?:{names})(?=["/,])'
        text = json.dumps(data)
        return json.loads(re.sub(pattern, lambda m: self._renamed[m[0]], text) if names else text)

    def _place(self, collection: Entry, manifest: Manifest) -> tuple[str, bool]:
        for number in count(1):
            name = manifest.name if number == 1 else f"{manifest.name}-{number}"
            directory = os.path.join(collection.directory, name)
            if _holds(self._store, directory, manifest):
                return directory, True
            if not os.path.lexists(directory) and self._store.find_entry(name) is None:
                break
        return directory, False

    def _build(self, manifest: Manifest, draft: str, directory: str) -> None:
        try:
            make_folders(draft)
            paths = {name: os.path.join(draft, name) for name in manifest.files}
            needed = manifest.size - sum(map(_size_of, paths.values()))
            if needed > (free := shutil.disk_usage(draft).free):
                raise AxsError(
                    f"{manifest.name} takes {format_size(needed)}, and {format_size(free)} is free",
                    "Free some space, or leave dependencies out with --dependencies-.",
                )
            for name, file in manifest.files.items():
                # A partial file from an interrupted transfer may be corrupt, so allow a second try.
                tries = 2 if _size_of(paths[name]) else 1
                if not any(self._fetch(file, paths[name]) for _ in range(tries)):
                    raise AxsError(
                        f"{name} of {manifest.name} does not match its checksum in {self._source}",
                        "Export or push it again to repair it.",
                    )
            share_contents(draft)
            write_object(os.path.join(draft, DATA_FILE), manifest.data)
            os.rename(draft, directory)
            sync(os.path.dirname(directory))
        except OSError as error:
            raise cannot_write(error.filename or draft, error) from None

    def _fetch(self, file: dict[str, Any], path: str) -> bool:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "a+b") as copy:
            copy.seek(0)
            digest = hashlib.file_digest(copy, "sha256")
            self._meter.advance(start := copy.tell())
            for block in (
                self._source.read(BLOBS + file["sha256"], start) if start < file["size"] else ()
            ):
                copy.write(block)
                digest.update(block)
                self._meter.advance(len(block))
                if copy.tell() > file["size"]:
                    break
        if digest.hexdigest() != file["sha256"]:
            os.unlink(path)
            return False
        if file.get("executable"):
            os.chmod(path, os.stat(path).st_mode | 0o111)
        os.utime(path, ns=(file["mtime_ns"], file["mtime_ns"]))
        sync(path)
        return True


def _add_values(entry: Entry, manifest: Manifest) -> list[str]:
    """Copy what the sender added to a result that is here already, and return the conflicts."""
    ours, theirs = read_object(entry.data_file()), manifest.data
    merged = ours | {k: v for k, v in theirs.items() if k not in ours and k[:2] != "__"}
    if isinstance(accepted := theirs.get(ACCEPTED), list):
        known = ours.get(ACCEPTED, [])
        merged[ACCEPTED] = known + [change for change in accepted if change not in known]
    if merged != ours:
        write_object(entry.data_file(), merged)
        entry.reload_if_changed()
    return [
        f"{entry.get_name()} keeps its own {key}, which differs"
        for key in added_values(entry)
        if key != ACCEPTED and key in theirs and merged[key] != theirs[key]
    ]


def _holds(store: Store, directory: str, manifest: Manifest) -> bool:
    """Whether the directory holds this entry intact, or a local result with the same outcome."""
    try:
        data = read_object(os.path.join(directory, DATA_FILE))
        ours, theirs = data.get("__provenance"), manifest.data.get("__provenance")
        if not (isinstance(ours, dict) and isinstance(theirs, dict)):
            sizes = {name: _size_of(os.path.join(directory, name)) for name in manifest.files}
            return data == manifest.data and all(
                file["size"] == sizes[name] for name, file in manifest.files.items()
            )
        entry = store.open_entry(directory)
        entry.reload_if_changed()
        return (
            _comparable(upgraded_fields(ours)) == _comparable(upgraded_fields(theirs))
            and not damage_of(entry)
            and all(
                json.dumps(data.get(key)) == json.dumps(manifest.data.get(key))
                for key in comparable_values(entry)
            )
        )
    except (FileNotFoundError, AxsError):
        return False


def _comparable(record: Provenance) -> list[object]:
    """The inputs count too, so that an update with the same output replaces a stale copy."""
    recipe, needs = record["recipe"], record["dependencies"].items()
    return [
        record["request_hash"],
        recipe["revision"] or recipe["fingerprint"],
        {role: known["output_hash"] for role, known in needs if role != INTERPRETER},
        {name: known["sha256"] for name, known in record["inputs"].items()},
        [known["checksum"] for known in record["entries"].values() if not known["is_bundled"]],
        record["probes"],
        [file["sha256"] for name, file in record.get("files", {}).items() if name != RESULT_FILE],
    ]


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
