"""Brings manifests into the work collection. Each appears whole or not at all."""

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
from axs_core.store.digests import text_digest
from axs_core.store.entry import Entry
from axs_core.store.files import DATA_FILE, cannot_write, read_object, sync, write_object
from axs_core.store.locks import FileLock
from axs_core.store.store import Store


class Unpacking:
    def __init__(self, store: Store, source: Source, meter: Meter) -> None:
        self._store = store
        self._source = source
        self._meter = meter
        self._renamed: dict[str, str] = {}  # Where another entry had the name already.

    def receive(self, manifest: Manifest) -> tuple[Entry, bool]:
        """The entry, and whether it is new here. Those that it needs must have come before."""
        store, draft_name = self._store, text_digest(manifest.key)[:32]
        collection = store.work_collection() if manifest.is_listed else results_collection(store)
        manifest = replace(manifest, data=self._with_local_names(manifest.data))
        draft = os.path.join(store.work_path, INCOMING_FOLDER, draft_name)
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
        if is_present and (keys := sorted(manifest.data.keys() - entry.own_data().keys())):
            store.reporter.warn(f"{name} is kept as it is here, without {', '.join(keys)}")
        if manifest.is_listed:
            entry.attach(collection)
        store.index.invalidate(collection.directory, name)
        return entry, not is_present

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
            if _holds(directory, manifest):
                return directory, True
            if not os.path.lexists(directory) and self._store.find_entry(name) is None:
                break
        return directory, False

    def _build(self, manifest: Manifest, draft: str, directory: str) -> None:
        try:
            os.makedirs(draft, exist_ok=True)
            paths = {name: os.path.join(draft, name) for name in manifest.files}
            needed = manifest.size - sum(map(_size_of, paths.values()))
            if needed > (free := shutil.disk_usage(draft).free):
                raise AxsError(
                    f"{manifest.name} takes {format_size(needed)}, and {format_size(free)} is free",
                    "Free some space, or leave dependencies out with --dependencies-.",
                )
            for name, file in manifest.files.items():
                # What an interrupted transfer left may be at fault, so that gets a second try.
                tries = 2 if _size_of(paths[name]) else 1
                if not any(self._fetch(file, paths[name]) for _ in range(tries)):
                    raise AxsError(
                        f"{name} of {manifest.name} does not have its checksum in {self._source}",
                        f"Export again; or delete {BLOBS}{file['sha256']} there, and push again.",
                    )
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


def _holds(directory: str, manifest: Manifest) -> bool:
    """This very entry; or one made here with the same outcome, as a download is."""
    try:
        data = read_object(os.path.join(directory, DATA_FILE))
    except (FileNotFoundError, AxsError):
        return False
    ours, theirs = data.get("__provenance"), manifest.data.get("__provenance")
    if isinstance(ours, dict) and isinstance(theirs, dict):
        is_same = all(ours.get(key) == theirs.get(key) for key in ("identity", "content"))
        sizes = {name: file["size"] for name, file in ours.get("files", {}).items()}
    else:
        is_same = data == manifest.data
        sizes = {name: file["size"] for name, file in manifest.files.items()}
    return is_same and all(_size_of(os.path.join(directory, n)) == s for n, s in sizes.items())


def _size_of(path: str) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
