"""Builds the manifests of the selected entries and of their dependencies."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from axs_core.errors import AxsError
from axs_core.exchange.manifest import Manifest
from axs_core.language.values import copy_data
from axs_core.recipe.credentials import MASK, secrets_in
from axs_core.resolve.damage import DAMAGE_MARKER
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.staleness import INTERPRETER
from axs_core.store.digests import Scan, file_digest, is_litter
from axs_core.store.entry import Entry
from axs_core.store.files import LOG_FILE, REQUEST_FILE, read_object
from axs_core.store.locks import LOCK_FOLDER
from axs_core.store.store import Store
from axs_core.upkeep.catalog import is_nameable
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey
from axs_core.upkeep.usage import dependencies_of, holder_of

_ADOPTED_FOLDER = "adopted"


class Packing:
    """`manifests` lists dependencies first. `sources` maps each file's checksum to its path."""

    def __init__(self, store: Store, selection: Selection, with_dependencies: bool) -> None:
        self._survey = survey = Survey(store)
        entries = selection.results(survey)
        self._left_out = list(selection.left_out)
        self._asked_for = set(entries)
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
            raise AxsError(
                "none of the matching entries can be sent",
                "Recipes and environments are never sent.",
            )
        packed = [entry for entry, manifest in self._packed.items() if manifest]
        # A superseded dependency is sent together with its replacement, so it needs no warning.
        judged = [e for e in packed if e in self._asked_for or survey.state(e)[0] != "superseded"]
        store.reporter.doubt(*self._left_out, *survey.doubts(judged))

    def _pack(self, entry: Entry) -> Manifest | None:
        if entry in self._packed:
            return self._packed[entry]
        self._packed[entry] = None
        if not self._can_send(entry):
            return None
        needed = [self._pack(need) for need in self._needs_of(entry)]
        self._packed[entry] = manifest = self._describe(entry)
        manifest.needs = sorted({need.key for need in needed if need})
        if fault := next(manifest.faults(), None):
            raise AxsError(f"cannot send {entry}: {fault}")
        self.manifests.append(manifest)
        return manifest

    def _needs_of(self, entry: Entry) -> list[Entry]:
        """The entry's recorded dependencies, and any that have since replaced them."""
        if not self._with_dependencies:
            return []
        recorded, inspection = dependencies_of(entry), self._survey.inspection
        origin = inspection.origin(entry)
        inspection.causes(entry)
        present = inspection.present_needs.get(entry.directory, {})
        for role, known in origin.record["dependencies"].items() if origin else ():
            if role not in (*recorded, *present, INTERPRETER):
                self._left_out.append(f"{known['name']}, which {entry} was made from, is not here")
        return [*recorded.values(), *(need for need in present.values() if not need.is_collection)]

    def _pack_companions(self, entry: Entry, manifest: Manifest) -> None:
        for companion in (entry.get("companions") if provenance_of(entry) else None) or ():
            if other := self._pack(companion):
                other.accompanies = manifest.key
                other.needs = sorted({*other.needs, manifest.key})

    def _can_send(self, entry: Entry) -> bool:
        data, name = entry.own_data(), entry.get_name()
        if self._store.is_part_of_axs(entry):
            return False  # The receiver has it too.
        if "python_env" in data.get("tags", ()):
            message = f"{name} is not sent, because it works only on this machine"
            if entry in self._asked_for:
                self._left_out.append(message)
            else:  # The receiver builds its own.
                self._store.reporter.note(message)
            return False
        if self._survey.inspection.damage(entry) and (successor := self._survey.successor(entry)):
            self._store.reporter.note(f"{name} is damaged, and is replaced by {successor.name}")
            return False
        if entry.is_collection or entry.is_recipe or entry.is_bare_file():
            self._left_out.append(f"{name} is not sent: it is a recipe, a collection or a file")
            return False
        if is_nameable(self._store, data):
            self._left_out.append(f"{name} is not sent, because it configures recipes")
            return False
        if "__format" not in data and any(MASK not in s for s in secrets_in("", data) if s):
            self._left_out.append(f"{name} is not sent, because it contains a secret")
            return False
        return True

    def _describe(self, entry: Entry) -> Manifest:
        record, scan = provenance_of(entry), Scan(entry.directory, with_hidden=True)
        data = copy_data(entry.own_data()) if entry.is_yaml else read_object(entry.data_file())
        own_file = os.path.basename(entry.data_file())
        if damage := self._survey.inspection.damage(entry):
            raise AxsError(f"{entry} is damaged: {damage.reason}", "`axs update` makes it again.")
        if record is None:
            names = [name for name in scan.files if name != own_file]
        else:
            logs = [n for n in (LOG_FILE, REQUEST_FILE) if os.path.exists(entry.get_path(n))]
            names = [*record["files"], *logs]
        self._left_out += _left_behind(entry, scan, {*names, own_file})
        recorded = record["files"] if record else {}
        files = {name: self._describe_file(entry, name, recorded.get(name)) for name in names}
        if record and record.get("adopted"):
            files = _move_adopted_inside(data, files)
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


def _left_behind(entry: Entry, scan: Scan, packed: set[str]) -> Iterator[str]:
    others = [name for name in scan.files if name not in packed and not is_litter(name)]
    parts = [*scan.left_out, *scan.empty, *scan.links, *scan.special, *others]
    if parts := [name for name in parts if name not in (DAMAGE_MARKER, LOCK_FOLDER)]:
        listed = ", ".join(sorted(parts)[:10]) + (", ..." if parts[10:] else "")
        yield f"{entry.get_name()} is sent without {listed}"
    if origin := Origin.of(entry):
        for name, known in origin.record["inputs"].items():
            path = origin.input_path(name)
            if not (known.get("copied") or holder_of(path, entry)):
                yield f"the input {path} is not sent, because it is not inside an entry"
        if "defaults" not in origin.record and any(secrets_in("", origin.record["parameters"])):
            yield f"{entry.get_name()} was stored with a secret among its parameters"
    elif not f"{(main := entry.call('get_path'))}/".startswith(f"{entry.directory}/"):
        yield f"{main} is not sent, because it is outside {entry.get_name()}"


def _move_adopted_inside(data: dict[str, Any], files: dict[str, Any]) -> dict[str, Any]:
    """Rewrite the paths of adopted files, so that the receiver gets them inside the entry."""
    old = data["file_name"]
    data["file_name"] = new = f"{_ADOPTED_FOLDER}/{os.path.basename(old)}"

    def moved(by_name: dict[str, Any]) -> dict[str, Any]:
        return {new + k[len(old) :] if k.startswith(old) else k: v for k, v in by_name.items()}

    data["__provenance"]["files"] = moved(data["__provenance"]["files"])
    return moved(files)
