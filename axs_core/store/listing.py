"""Finds the members of a collection: either those that it lists, or all of its folders.

A folder with a `recipe.yaml` or an `entry.yaml` is a member without being listed. The members of a
plain folder (one that is not an entry itself) are its subfolders that are or contain entries.
"""

from __future__ import annotations

import os
from itertools import islice

from axs_core.errors import AxsError
from axs_core.language.expressions import evaluate
from axs_core.language.scope import without_overrides
from axs_core.store.files import (
    DATA_FILE,
    ENTRY_YAML,
    RECIPE_FILE,
    joint_stamp,
    read_object,
    write_object,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry

CORE_NAME = "core_collection"
CORE_PATH_FORMULA = ["^", "execute", [[["core_collection"], ["get_path"]]]]
UNLISTED = "./"  # Prefixes the path of an unlisted folder, whose contents decide if it is a member.
PLAIN_FOLDER_DEPTH = 3
_MAX_ITEMS_SCANNED = 2000  # Per folder, so that a large folder of data is not scanned in full.


def is_entry(path: str, names: tuple[str, ...] = (DATA_FILE, RECIPE_FILE, ENTRY_YAML)) -> bool:
    return any(os.access(f"{path}/{name}", os.F_OK) for name in names)


def holds_entries(path: str, depth: int = PLAIN_FOLDER_DEPTH) -> bool:
    folders = [f"{path}/{name}" for name in _folders_in(path, _MAX_ITEMS_SCANNED)]
    return any(map(is_entry, folders)) or (
        depth > 1 and any(holds_entries(folder, depth - 1) for folder in folders)
    )


def _folders_in(path: str, limit: int | None = None) -> list[str]:
    try:
        with os.scandir(path) as items:
            return [
                item.name
                for item in islice(items, limit)
                if item.is_dir() and item.name[0] != "." and item.name != "__pycache__"
            ]
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []


def collection_data(contained_entries: object) -> dict[str, Any]:
    return {
        "_parent_entries": [["^", "core_collection"]],
        "tags": ["collection"],
        "contained_entries": contained_entries,
    }


class Listing:
    """A collection's members.

    Its data file may be huge, so it is read only when they are needed.
    """

    def __init__(self, collection: Entry) -> None:
        self._collection = collection
        self.directory = collection.directory
        self.is_bundled = collection.store.is_part_of_axs(collection)
        self.has_formulas = False

    def stamp(self) -> str:
        """Changes with the list of members. Empty if a change could go undetected."""
        if self._collection.is_modified:
            return ""
        return joint_stamp(
            self.directory, *(f"{self.directory}/{n}" for n in (DATA_FILE, ENTRY_YAML))
        )

    def is_automatic(self) -> bool:
        """Whether every folder is a member, in which case members are walked in name order."""
        return self._listed() is None

    def members(self) -> dict[str, str]:
        """Map names to paths. A path that starts with UNLISTED is a member only if `admits` it."""
        self._collection.reload_if_changed()
        listed, folders = self._listed(), _folders_in(self.directory)
        if listed is None:
            prefix = "" if is_entry(self.directory) else UNLISTED
            return {name: prefix + name for name in sorted(folders, key=os.fsencode)}
        members = {
            name: self._path_of(name, path).removeprefix(UNLISTED) or "."
            for name, path in listed.items()
            if path != CORE_PATH_FORMULA  # Every search starts there anyway.
        }
        others = {*folders} - {*members, *members.values()}
        return members | {name: UNLISTED + name for name in sorted(others)}

    def admits(self, path: str) -> bool:
        """Whether a path that `members` returned counts as a member now."""
        if not path.startswith(UNLISTED):
            return True
        folder = os.path.join(self.directory, path)
        if is_entry(self.directory):
            return is_entry(folder, (RECIPE_FILE, ENTRY_YAML))
        return is_entry(folder) or self.descends_into(path)

    def descends_into(self, path: str) -> bool:
        """Whether the member is a plain folder that was attached, or lies in one."""
        folder = os.path.join(self.directory, path)
        if path == "." or is_entry(folder):
            return False
        is_unlisted = path.startswith(UNLISTED)
        is_attached = not is_entry(self.directory) if is_unlisted else not self.is_automatic()
        return is_attached and holds_entries(folder)

    def has(self, name: str, real_path: str) -> bool:
        """Whether the name already resolves to that path, perhaps through a link."""
        self._collection.reload_if_changed()
        listed = self._listed()
        path = name if listed is None else listed.get(name)
        return isinstance(path, str) and (
            os.path.realpath(os.path.join(self.directory, path)) == real_path
        )

    def add(self, name: str, path: str) -> None:
        self._change(name, path)

    def drop(self, name: str) -> None:
        self._change(name, None)

    def _change(self, name: str, path: str | None) -> None:
        """Change one item of the list on disk, under a lock, so no concurrent change is lost."""
        from axs_core.store.locks import LOCK_FOLDER, FileLock

        self._collection.reload_if_changed()
        in_memory = self._listed()
        if in_memory is None:
            if path not in (None, name):
                raise AxsError(
                    f"cannot attach {path}: the members of {self._collection} are its own folders",
                    "Attach it to the work collection instead.",
                )
            return
        if self._collection.is_yaml:
            raise AxsError(f"cannot change {self._collection.data_file()}", "Edit that file.")
        data_file = os.path.join(self.directory, DATA_FILE)
        with FileLock(os.path.join(self.directory, LOCK_FOLDER, "contained_entries")):
            data = read_object(data_file)
            on_disk = data.get("contained_entries")
            listed = on_disk if isinstance(on_disk, dict) else dict(in_memory)
            if listed.get(name) == path:
                return
            if path is None:
                del listed[name]
            elif listed.setdefault(name, path) != path:
                raise AxsError(
                    f"{self._collection} already has an entry named {name}, at {listed[name]}",
                    "Detach that one, or use another name.",
                )
            write_object(data_file, data | {"contained_entries": listed})
        self._collection.own_data()["contained_entries"] = listed
        self._collection.forget_results()

    def _listed(self) -> dict[str, object] | None:
        listed = self._collection.own_data().get("contained_entries")
        if isinstance(listed, list):
            with without_overrides():
                listed = evaluate(listed, self._collection)
        if isinstance(listed, dict):
            return listed
        if listed in ("auto", None, False):
            return None
        raise AxsError(f'contained_entries of {self._collection} must be a dict or "auto"')

    def _path_of(self, name: str, formula: object) -> str:
        if isinstance(formula, str):
            return formula
        self.has_formulas = True
        with without_overrides():
            path = evaluate(formula, self._collection)
        if not isinstance(path, str):
            raise AxsError(f"{self._collection} lists {name} at {path!r}, which is not a path")
        return path
