"""The kinds of input that a result is made from: how each is recorded, and how it is compared.

Each `..._change` gives the reason why the record and the present differ, or None.
"""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.recipe.credentials import redact_named
from axs_core.recipe.meaning import code_fingerprint, file_by_file_digest, meaning_of
from axs_core.resolve.damage import damage_of, main_file
from axs_core.resolve.provenance import Origin, provenance_of, reported_values
from axs_core.store.digests import Content, file_digest, files_under, fingerprint, is_litter
from axs_core.store.entry import to_references
from axs_core.store.files import (
    ABSENT,
    CODE_FILE,
    DATA_FILE,
    ENTRY_YAML,
    RESULT_FILE,
    joint_stamp,
    read_object,
    stamp,
    write_object,
)
from axs_core.store.store import BUNDLE
from axs_core.store.stored import StoredEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.recipe.request import Request
    from axs_core.resolve.records import Caveat, MadeFrom, NeedRecord, PathRecord, RecipeRecord
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

# By the digest that 0.1.0 recorded for each bundled scorer: later code that scores the same.
_EQUIVALENT_CODE = os.path.join(BUNDLE, "recipes", "equivalent_code.json")
OTHER_OUTCOME = "has been made again, with another outcome"
_WORDING = ("summary", "__completed", "__query")


# The recipe


def recipe_record(request: Request) -> RecipeRecord:
    recipe = request.recipe
    return {
        "name": recipe.name,
        "version": recipe.version,
        "digest": file_by_file_digest(recipe, request.store),
        "meaning": meaning_of(request, request.stored_values),
        "revision": recipe.spec["revision"],
    }


def recipe_change(origin: Origin, request: Request) -> str | None:
    recipe, known = request.recipe, origin.record["recipe"]
    if recipe.version != known["version"]:
        return f"its recipe {recipe.name} is now at version {recipe.version}"
    if (revision := recipe.spec["revision"]) is not None:
        is_same = revision == (known.get("revision") or 1)
        return None if is_same else f"its recipe {recipe.name} is now at revision {revision}"
    if "meaning" in known:
        is_same = known["meaning"] == meaning_of(request, origin.record["parameters"])
    elif code := read_object(_EQUIVALENT_CODE).get(known["digest"]):
        is_same = code == code_fingerprint(recipe, origin.store)
    else:
        is_same = known["digest"] == file_by_file_digest(recipe, origin.store)
    return None if is_same else f"its recipe {recipe.name} has changed"


def changed_defaults(origin: Origin, request: Request) -> dict[str, str]:
    """The reason for each parameter that had its default, if that is another now."""
    changed = {}
    for name, value in origin.record["parameters"].items():
        parameter = request.recipe.parameters.get(name)
        if parameter and parameter.identity and not parameter.detected and not parameter.required:
            default = request.portable(name, parameter.stored(parameter.default))
            is_same = value == default or request.values[name] == parameter.default
            if not is_same and origin.had_default(name):
                changed[name] = f"the default of {name} is now {default}, and it has {value}"
    return changed


# A file or folder


def path_record(path: str, stored_path: str, store: Store) -> PathRecord:
    content = Content(path)
    digest = content.sha256(store)
    return {"path": stored_path, "stamp": content.stamp, "sha256": digest, "links": content.links}


def path_change(known: PathRecord, path: str, store: Store) -> str | None:
    if not os.path.exists(path):
        return None if known.get("copied") else "is gone"  # That is what a copy is for.
    if not (os.path.isfile(path) or os.path.isdir(path)):
        return "has changed"
    content = Content(path)
    is_untouched = known["stamp"] and known["stamp"] == content.stamp
    is_same = is_untouched or known["sha256"] == content.sha256(store)
    return None if is_same and known.get("links", content.links) == content.links else "has changed"


def change_after(origin: Origin, paths: list[str]) -> str | None:
    """For an input of which version 0.1.0 kept no checksum, only times can tell."""
    if origin.entry is None or "meaning" in origin.record["recipe"]:
        return None
    from datetime import datetime

    record = provenance_of(origin.entry)
    assert record is not None
    written = os.path.getmtime(origin.entry.data_file())
    finished = datetime.fromisoformat(record.get("finished") or record["started"]).timestamp()
    slack = 0 if written - finished < 60 else 600  # A copy is written in no particular order.
    is_newer = any(os.path.getmtime(path) > written + slack for path in paths)
    return "has been modified since" if is_newer else None


# Another entry


def need_record(entry: Entry) -> NeedRecord:
    name = str(entry.get_name())
    if record := provenance_of(entry):
        known: NeedRecord = {"name": name, "content": record["content"], "outcome": outcome(entry)}
        if damage_of(entry):
            known["is_damaged"] = True
        return known
    written, main = _WrittenEntry(entry), entry.call("get_path")
    return {
        "name": name,
        "content": None,
        "stamp": written.stamp(),
        "outcome": written.outcome(),
        "sha256": Content(main).sha256(entry.store) if written.has_files else "",
        "is_product": "__query" in entry.own_data(),
    }


def need_change(origin: Origin, role: str, current: Entry) -> str | None:
    """Between what met the need then, and what meets it now."""
    known, record = origin.record["dependencies"][role], provenance_of(current)
    is_same_name = current.get_name() == known["name"]
    if record is None:
        return _written_change(origin, known, current, is_same_name)
    former = origin.origin_of_need(role)
    if former and former.entry is current:
        is_same = known.get("outcome") in (None, outcome(current))
    elif "outcome" in known:
        is_same = known["outcome"] == outcome(current)
    elif former and former.entry:
        is_same = outcome(former.entry) == outcome(current)
    else:
        is_same = known.get("content") == record["content"]
    if not is_same:
        return OTHER_OUTCOME
    # A program may also read the parameters of what it needs.
    for name, value in former.record["parameters"].items() if former else ():
        now = record["parameters"].get(name, value)
        if name not in record["inputs"] and redact_named(name, now) != redact_named(name, value):
            recipe = former and former.recipe()
            if not recipe or name not in recipe.parameters or recipe.parameters[name].identity:
                return f"now has {name}={now}, in place of {value}"
    return None


def note_removal(entry: Entry) -> None:
    """What was made from an earlier result of this identity stays stale when this one goes."""
    if (record := provenance_of(entry)) and entry.is_complete:
        write_object(_removal_note(entry.store, record), {"outcome": outcome(entry)})


def outcome_of_last_removed(store: Store, record: MadeFrom) -> str | None:
    try:
        return str(read_object(_removal_note(store, record))["outcome"])
    except FileNotFoundError:
        return None


def _removal_note(store: Store, record: MadeFrom) -> str:
    return os.path.join(store.work_path, ".removed", record["identity"][:32])


def outcome(entry: Entry) -> str:
    """Of an entry's files and values. Two entries with one outcome serve a need alike."""
    if provenance_of(entry) is None:
        return _WrittenEntry(entry).outcome()
    return entry.derived(_outcome_of_result)


def _outcome_of_result(entry: Entry) -> str:
    return fingerprint([files_fingerprint(entry), telling_values(entry)])


def files_fingerprint(entry: Entry) -> str:
    record, main = provenance_of(entry), main_file(entry)
    files = record["files"].items() if record else ()
    return fingerprint({_from_main(n, main): f["sha256"] for n, f in files if n != RESULT_FILE})


def telling_values(entry: Entry) -> dict[str, Any]:
    """What its program reported, apart from where the same files came from, or lie."""
    try:
        reported = reported_values(entry)
    except AxsError:
        return {}  # That is damage, and is reported as such.
    return {k: v for k, v in reported.items() if k not in ("fetched_from", "file_name")}


def _from_main(name: str, main: str | None) -> str:
    """Adopted files keep their outcome wherever they lie."""
    return f":{name[len(main) :]}" if main and f"{name}/".startswith(f"{main}/") else name


def _written_change(
    origin: Origin, known: NeedRecord, current: Entry, is_same_name: bool
) -> str | None:
    reason = "has changed" if is_same_name else f"is now {current.get_name()}, which differs"
    if known.get("content") or ("outcome" not in known and not is_same_name):
        return reason
    written = _WrittenEntry(current)
    if "outcome" not in known:
        paths = [current.data_file(), *written.files.values()]
        is_bundled = current.store.is_part_of_axs(current)
        return None if is_bundled else change_after(origin, list(filter(os.path.exists, paths)))
    is_untouched = known["stamp"] and known["stamp"] == written.stamp()
    return None if is_untouched or known["outcome"] == written.outcome() else reason


class _WrittenEntry:
    """An entry that a person or a classic rule wrote counts with its data and its files."""

    def __init__(self, entry: Entry) -> None:
        self._store = store = entry.store
        self._data: list[Any] = []
        self.files: dict[str, str] = {}
        for number, holder in enumerate(entry.lineage()):
            assert isinstance(holder, StoredEntry)
            if holder is entry or not (holder.path and store.is_part_of_axs(holder)):
                data = {k: v for k, v in holder.own_data().items() if k not in _WORDING}
                self._data.append(to_references(data))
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
            self._data[0].pop("file_name", None)  # The content counts, wherever it lies.
            self._add(":", main)

    def stamp(self) -> str:
        stamps = joint_stamp(*self.files.values()) if self.files else ABSENT
        return stamps and fingerprint([self._data, list(self.files), stamps])

    def outcome(self) -> str:
        digests = {name: file_digest(path, self._store) for name, path in self.files.items()}
        return fingerprint([self._data, digests])

    def _add(self, prefix: str, path: str, skipped: tuple[str, ...] = ()) -> None:
        if os.path.isfile(path):
            self.files[prefix] = path
        for name in files_under(path):
            if name not in skipped and not is_litter(name):
                self.files[prefix + name] = f"{path}/{name}"


# What a provisional result is waiting for


def observe(watch: dict[str, list[str]]) -> dict[str, str]:
    """The present state of what is watched. Costs a few stat calls."""
    state = {path: _state_of(path) for path in watch.get("paths", ())}
    for command in watch.get("commands", ()):
        places = (os.path.join(folder, command) for folder in os.get_exec_path())
        found = next((place for place in places if os.access(place, os.X_OK)), None)
        state[f"the command {command}"] = _state_of(found) if found else ABSENT
    for variable in watch.get("variables", ()):
        from binascii import crc32

        # Only a checksum, since a variable may hold a secret.
        state[f"${variable}"] = f"{crc32(os.fsencode(os.environ.get(variable, ''))):08x}"
    return state


def watched_change(caveat: Caveat) -> str | None:
    for subject, state in observe(caveat["watch"]).items():
        if state != caveat["observed"].get(subject):
            return f"it was provisional, and {subject} has changed since"
    return None


def _state_of(path: str) -> str:
    return ABSENT if stamp(path) == ABSENT else str(os.stat(path).st_mtime_ns)
