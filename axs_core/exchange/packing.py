"""Entries, and all that they were made from, as manifests."""

from __future__ import annotations

import os
from typing import Any

from axs_core.errors import AxsError
from axs_core.exchange.manifest import Manifest
from axs_core.resolve.notices import staleness
from axs_core.resolve.provenance import provenance_of
from axs_core.store.digests import file_digest, files_under
from axs_core.store.entry import Entry
from axs_core.store.files import DATA_FILE, LOG_FILE, REQUEST_FILE, read_object
from axs_core.store.store import Store
from axs_core.upkeep.catalog import dependencies_of

_ADOPTED_FOLDER = "adopted"


class Packing:
    """`manifests` lists each after those that it needs. `sources` are the files, by checksum."""

    def __init__(self, store: Store, entries: list[Entry], with_dependencies: bool) -> None:
        self._store = store
        self._with_dependencies = with_dependencies
        self._packed: dict[Entry, Manifest | None] = {}
        self.manifests: list[Manifest] = []
        self.sources: dict[str, str] = {}
        for entry in entries:
            self._pack(entry)
        for entry, manifest in list(self._packed.items()):
            if manifest:
                self._pack_companions(entry, manifest)
        if not self.manifests:
            raise AxsError("none of that can be moved", "Recipes and environments stay behind.")

    def _pack(self, entry: Entry) -> Manifest | None:
        if entry in self._packed:
            return self._packed[entry]
        self._packed[entry] = None
        if not self._travels(entry):
            return None
        dependencies = dependencies_of(entry) if self._with_dependencies else {}
        needed = [self._pack(dependency) for dependency in dependencies.values()]
        self._packed[entry] = manifest = self._describe(entry)
        manifest.needs = sorted({need.key for need in needed if need})
        if fault := next(manifest.faults(), None):
            raise AxsError(f"cannot move {entry}: {fault}")
        self.manifests.append(manifest)
        return manifest

    def _pack_companions(self, entry: Entry, manifest: Manifest) -> None:
        for companion in (entry.get("companions") if provenance_of(entry) else None) or ():
            if other := self._pack(companion):
                other.accompanies = manifest.key
                other.needs = sorted({*other.needs, manifest.key})

    def _travels(self, entry: Entry) -> bool:
        if "python_env" in entry.own_data().get("tags", ()):
            self._store.reporter.note(f"{entry.get_name()} works only here, and stays behind")
            return False
        is_data = not (entry.is_collection or entry.is_recipe or entry.is_bare_file())
        return is_data and not self._store.is_part_of_axs(entry)

    def _describe(self, entry: Entry) -> Manifest:
        data, record = read_object(entry.data_file()), provenance_of(entry)
        if record is None:
            names = [name for name in files_under(entry.directory) if name != DATA_FILE]
        else:
            logs = [n for n in (LOG_FILE, REQUEST_FILE) if os.path.exists(entry.get_path(n))]
            names = [*record["files"], *logs]
            self._warn_of_inputs_left(record)
            if reason := staleness(entry):
                message = f"{entry.get_name()} is stale, which the other side may not see: {reason}"
                self._store.reporter.warn(message)
        recorded = record["files"] if record else {}
        files = {name: self._describe_file(entry, name, recorded.get(name)) for name in names}
        if record and record.get("adopted"):
            files = _take_in_adopted(data, files)
        is_listed = os.path.dirname(entry.directory) == self._store.work_path
        return Manifest(str(entry.get_name()), data, files, is_listed)

    def _describe_file(self, entry: Entry, name: str, recorded: Any) -> dict[str, Any]:
        path = entry.get_path(name)
        digest = file_digest(path, self._store)
        if recorded and recorded["sha256"] != digest:
            raise AxsError(f"{entry} is damaged: its {name} has changed", "Make it again first.")
        self.sources[digest], status = path, os.stat(path)
        return {
            "sha256": digest,
            "size": status.st_size,
            "mtime_ns": (recorded or {}).get("mtime_ns", status.st_mtime_ns),
            "executable": bool(status.st_mode & 0o100),
        }

    def _warn_of_inputs_left(self, record: dict[str, Any]) -> None:
        for known in record["inputs"].values():
            if os.path.isabs(known["path"]) and not known.get("copied"):
                self._store.reporter.warn(
                    f"the input {known['path']} is no entry, and stays behind"
                )


def _take_in_adopted(data: dict[str, Any], files: dict[str, Any]) -> dict[str, Any]:
    """Its files are the user's, and lie elsewhere. They arrive inside it."""
    old = data["file_name"]
    data["file_name"] = new = f"{_ADOPTED_FOLDER}/{os.path.basename(old)}"

    def moved(by_name: dict[str, Any]) -> dict[str, Any]:
        return {new + k[len(old) :] if k.startswith(old) else k: v for k, v in by_name.items()}

    data["__provenance"]["files"] = moved(data["__provenance"]["files"])
    return moved(files)
