"""Who the members of a collection are: those that it lists, or all of its folders."""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.language.expressions import evaluate
from axs_core.language.scope import without_overrides
from axs_core.store.files import DATA_FILE, RECIPE_FILE, joint_stamp, read_object, write_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry

CORE_NAME = "core_collection"
CORE_PATH_FORMULA = ["^", "execute", [[["core_collection"], ["get_path"]]]]


def collection_data(contained_entries: Any) -> dict[str, Any]:
    return {
        "_parent_entries": [["^", "core_collection"]],
        "tags": ["collection"],
        "contained_entries": contained_entries,
    }


class Listing:
    """Reads the collection's own file only when its members are asked for: it may be huge."""

    def __init__(self, collection: Entry) -> None:
        self._collection = collection
        self.directory = collection.directory
        self.has_formulas = False

    def stamp(self) -> str:
        if self._collection.is_modified:
            return ""
        return joint_stamp(self.directory, os.path.join(self.directory, DATA_FILE))

    def is_automatic(self) -> bool:
        return self._listed() is None

    def members(self) -> dict[str, str]:
        self._collection.reload_if_changed()
        listed = self._listed()
        if listed is None:
            return {name: name for name in sorted(self._folders(), key=os.fsencode)}
        members = {
            name: path if isinstance(path, str) else self._evaluate_path(name, path)
            for name, path in listed.items()
            if path != CORE_PATH_FORMULA  # Every search starts there anyway.
        }
        taken = {*members, *members.values()}
        dropped_in = (
            name
            for name in self._folders()
            if name not in taken and os.path.isfile(os.path.join(self.directory, name, RECIPE_FILE))
        )
        return members | {name: name for name in sorted(dropped_in)}

    def has(self, name: str, real_path: str) -> bool:
        """Whether that name leads there already, perhaps through a link."""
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
        """Change one line of the list as it is on disk now, whoever else is changing it."""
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

    def _listed(self) -> dict[str, Any] | None:
        listed = self._collection.own_data().get("contained_entries")
        if isinstance(listed, list):
            with without_overrides():
                listed = evaluate(listed, self._collection)
        if isinstance(listed, dict):
            return listed
        if listed in ("auto", None, False):
            return None
        raise AxsError(f'contained_entries of {self._collection} must be a dict or "auto"')

    def _evaluate_path(self, name: str, formula: Any) -> str:
        self.has_formulas = True
        with without_overrides():
            path = evaluate(formula, self._collection)
        if not isinstance(path, str):
            raise AxsError(f"{self._collection} lists {name} at {path!r}, which is not a path")
        return path

    def _folders(self) -> list[str]:
        try:
            with os.scandir(self.directory) as items:
                return [
                    item.name
                    for item in items
                    if item.is_dir() and item.name[0] != "." and item.name != "__pycache__"
                ]
        except FileNotFoundError:
            return []
