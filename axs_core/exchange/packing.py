"""Builds the manifests of the selected entries and of their dependencies."""

from __future__ import annotations

import os
from collections import defaultdict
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
from axs_core.upkeep.catalog import is_nameable, remarks_on
from axs_core.upkeep.selection import Selection, refuse_gaps
from axs_core.upkeep.survey import Survey
from axs_core.upkeep.usage import companions_of, dependencies_of, holder_of

_ADOPTED_FOLDER = "adopted"
_HOLDS_A_SECRET = "it contains a secret"


class Packing:
    """`manifests` lists dependencies first. `sources` maps each file's checksum to its path.

    `remarks` says, by name, which entries are out of date and what each is sent without.
    """

    def __init__(self, store: Store, selection: Selection, with_dependencies: bool) -> None:
        self._survey = survey = Survey(store)
        entries = selection.results(survey)
        self._gaps = list(selection.left_out)
        self._asked_for = set(entries if str(selection) else ())
        self._store = store
        self._with_dependencies = with_dependencies
        self._packed: dict[Entry, Manifest | None] = {}
        self.manifests: list[Manifest] = []
        self.sources: dict[str, str] = {}
        self.remarks: dict[str, list[str]] = defaultdict(list)
        for entry in entries:
            self._pack(entry)
        for entry, manifest in list(self._packed.items()):
            if manifest:
                self._pack_companions(entry, manifest)
        refuse_gaps("nothing was sent, because some of it cannot be", self._gaps)
        if not self.manifests:
            raise AxsError("there is nothing to send", "Recipes and environments are never sent.")
        packed = [entry for entry, manifest in self._packed.items() if manifest]
        # A superseded dependency is sent together with its replacement, so it needs no warning.
        judged = [e for e in packed if e in self._asked_for or survey.state(e)[0] != "superseded"]
        omissions = (f"{name}: {text}" for name, texts in self.remarks.items() for text in texts)
        store.reporter.warn_or_fail(*omissions, *survey.warnings(judged))
        for entry in packed:
            self.remarks[str(entry.get_name())][:0] = remarks_on(entry, survey)

    def _pack(self, entry: Entry) -> Manifest | None:
        if entry in self._packed:
            return self._packed[entry]
        self._packed[entry] = None
        if self._store.is_part_of_axs(entry) or self._is_replaced(entry):
            return None
        if obstacle := self._obstacle(entry):
            message = f"{entry.get_name()} is not sent, because {obstacle}"
            if entry in self._asked_for:
                self._gaps.append(message)
            elif obstacle == _HOLDS_A_SECRET:  # The receiver has no other way to get it.
                self._gaps.append(f"{message}; --dependencies- leaves out all dependencies")
            else:
                self._store.reporter.note(message)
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
                self.remarks[str(entry.get_name())].append(f"its need {known['name']} is not here")
        return [*recorded.values(), *(need for need in present.values() if not need.is_collection)]

    def _pack_companions(self, entry: Entry, manifest: Manifest) -> None:
        for companion in companions_of(entry):
            if other := self._pack(companion):
                other.accompanies = manifest.key
                other.needs = sorted({*other.needs, manifest.key})

    def _is_replaced(self, entry: Entry) -> bool:
        if self._survey.inspection.damage(entry) and (successor := self._survey.successor(entry)):
            self._store.reporter.note(f"{entry.name} is damaged, and {successor.name} replaces it")
            return True
        return False

    def _obstacle(self, entry: Entry) -> str | None:
        data = entry.own_data()
        if "python_env" in data.get("tags", ()):
            return "it works only on this machine"
        if entry.is_collection or entry.is_recipe or entry.is_bare_file():
            return "it is a recipe, a collection or a file"
        if is_nameable(self._store, data):
            return "it configures recipes"
        if "__format" not in data and any(MASK not in s for s in secrets_in("", data) if s):
            return _HOLDS_A_SECRET
        return None

    def _describe(self, entry: Entry) -> Manifest:
        record, scan = provenance_of(entry), Scan(entry.directory)
        data = copy_data(entry.own_data()) if entry.is_yaml else read_object(entry.data_file())
        own_file = os.path.basename(entry.data_file())
        if damage := self._survey.inspection.damage(entry):
            raise AxsError(f"{entry} is damaged: {damage.reason}", "`axs update` makes it again.")
        if record is None:
            names = [name for name in scan.files if name != own_file]
        else:
            logs = [n for n in (LOG_FILE, REQUEST_FILE) if os.path.exists(entry.get_path(n))]
            names = [*record["files"], *logs]
        self.remarks[str(entry.get_name())] += _left_behind(entry, scan, {*names, own_file})
        recorded = record["files"] if record else {}
        files = {name: self._describe_file(entry, name, recorded.get(name)) for name in names}
        if record and record["adopted"]:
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
        yield f"it is sent without {listed}"
    if origin := Origin.of(entry):
        for name, known in origin.record["inputs"].items():
            path = origin.input_path(name)
            if not (known.get("copied") or holder_of(path, entry)):
                yield f"the input {path} is not sent, because it is not inside an entry"
        if origin.record.get("unmasked"):
            yield "it was stored with a secret among its parameters"
    elif not f"{(main := entry.call('get_path'))}/".startswith(f"{entry.directory}/"):
        yield f"{main} is not sent, because it is outside the entry"


def _move_adopted_inside(data: dict[str, Any], files: dict[str, Any]) -> dict[str, Any]:
    """Rewrite the paths of adopted files, so that the receiver gets them inside the entry."""
    old = data["file_name"]
    data["file_name"] = new = f"{_ADOPTED_FOLDER}/{os.path.basename(old)}"

    def moved(by_name: dict[str, Any]) -> dict[str, Any]:
        return {new + k[len(old) :] if k.startswith(old) else k: v for k, v in by_name.items()}

    data["__provenance"]["files"] = moved(data["__provenance"]["files"])
    return moved(files)
