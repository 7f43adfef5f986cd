"""The actions that change an entry: saving, attaching, detaching and removing it."""

from __future__ import annotations

import json
import os
import time

from axs_core.errors import AxsError, UsageError
from axs_core.language.actions import built_in
from axs_core.store.files import (
    CODE_FILE,
    DATA_FILE,
    ENTRY_YAML,
    RECIPE_FILE,
    RESULT_FILE,
    read_object,
    relative_if_inside,
    write_object,
)
from axs_core.store.listing import Listing, holds_entries, is_entry
from axs_core.store.stored import StoredEntry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

_COLLISION_POLICIES = ("force", "raise", "timestamp")


def timestamp() -> str:
    return time.strftime("%Y.%m.%d_%Hh%Mm%Ss")


def to_references(value: object) -> Any:
    """Replace each entry by the formula that finds it again."""
    if isinstance(value, Entry):
        return value.reference()
    if isinstance(value, list):
        return [to_references(item) for item in value]
    if isinstance(value, dict):
        return {key: to_references(item) for key, item in value.items()}
    return value


class Entry(StoredEntry):
    name_prefix = "generated"

    @built_in()
    def set_path(self, new_path: str) -> Self:
        """Set the directory that the next `save` writes to.

        A relative path starts at the entry's collection, or at the current folder if it has none.
        """
        self.own_data()
        base = self.container.directory if self.container else ""
        path = os.path.realpath(os.path.join(base, str(new_path)))
        if path != self.path:
            self.store.unregister(self)
            self.path, self.name, self.data_stamp = path, os.path.basename(path), None
            self.forget_results()
        return self

    @built_in()
    def save(
        self, new_path: str | None = None, on_collision: str = "force", completed: object = None
    ) -> Self:
        """Write the entry, and list it in its collection.

        If a new entry's directory already exists, `on_collision` decides what happens: `force`
        overwrites its data, `raise` fails, and `timestamp` appends the time to the name.
        """
        if on_collision not in _COLLISION_POLICIES:
            raise UsageError(f"on_collision is one of {_COLLISION_POLICIES}, not {on_collision!r}")
        data = self.own_data()
        if new_path is not None:
            self.set_path(new_path)
        elif self.path is None:
            self.set_path(self.generate_name(f"{self.name_prefix}_"))
        if self.data_stamp is None and on_collision != "force":
            self._claim_directory(on_collision)
        if source := self._yaml_source():
            raise AxsError(f"cannot save over {source}", "Edit that file.")
        self.is_yaml = False

        if "__format" in data and self.data_stamp is not None and self.is_complete:
            self._refuse_to_rewrite_a_result()
        if completed is not None:
            data["__completed"] = completed
        elif "__query" in data:
            data.setdefault("__completed", False)
        write_object(self.data_file(), self.store.before_saving(to_references(data)))
        if self.data_stamp is None:
            self.store.created.add(self)
        self.data_stamp = ""
        self.store.modified.discard(self)
        self.store.register(self)
        if self.container:
            self._enlist(self.container)
        return self

    @built_in()
    def attach(self, collection: Entry | None = None) -> Self:
        """Add the entry, or a folder of entries, to a collection (default: the work collection)."""
        if collection is None:
            collection = self.store.work_collection()
        if not isinstance(collection, Entry) or not collection.is_collection:
            raise UsageError(f"cannot attach {self} to {collection}, which is not a collection")
        if self.path is not None:
            self._enlist(collection)
        self.container = collection
        return self

    @built_in()
    def set_container(self, collection: Entry | None) -> Self:
        """Set the collection that the next `save` adds the entry to."""
        self.container = collection
        return self

    @built_in()
    def reload(self) -> Self:
        """Read the entry again, if another process has changed it."""
        self.reload_if_changed()
        return self

    @built_in()
    def detach(self) -> Self:
        """Drop the entry from its collection's list. Its files stay."""
        if self.container is None:
            raise AxsError(f"{self} was not found in a collection", "Look it up with byname.")
        listing = Listing(self.container)
        if listing.is_automatic() and os.path.exists(self.directory):
            raise AxsError(
                f"cannot detach {self}: every folder of {self.container} is a member",
                "Move the folder away, or use remove.",
            )
        listing.drop(str(self.name))
        self.container = None
        return self

    @built_in()
    def remove(self, *, force: bool = False) -> Self:
        """Delete the entry's directory, and drop it from its collection.

        Removing a recipe or an `entry.yaml` requires --force+, because it deletes their source
        files.
        """
        return self.delete(force)

    def delete(self, force: bool = False) -> Self:
        if self.store.is_part_of_axs(self):
            raise AxsError(f"cannot remove {self}, which is part of axs itself")
        if force is not True:
            self._refuse_removal()
        self._before_deletion()
        self.store.discard(self)
        if self.container:
            self.detach()
        self.store.unregister(self)
        self.data_stamp = None
        self.store.reporter.note(f"removed {self.path}")
        return self

    @built_in()
    def attached_entry(
        self, name: str | None = None, own_data: dict[str, object] | None = None
    ) -> Entry:
        """A new entry that `save` will put into this collection.

        axs work_collection , attached_entry memo , plant text hello , save
        """
        entry = self.store.fresh_entry(own_data=own_data)
        entry.container = self
        return entry if name is None else entry.set_path(name)

    @built_in()
    def add_entry_path(self, new_entry_path: str) -> Self:
        """Add the entry in the given directory to this collection."""
        self.store.bypath(new_entry_path).attach(self)
        return self

    @property
    def is_collection(self) -> bool:
        tags = self.own_data().get("tags")
        return "collection" in tags if isinstance(tags, list) else self.is_plain_folder

    @property
    def is_plain_folder(self) -> bool:
        """Whether this is a folder that contains entries but is not an entry itself.

        Such a folder acts as a collection.
        """
        return self.path is not None and not is_entry(self.path) and holds_entries(self.path)

    @property
    def is_empty_folder(self) -> bool:
        """Whether this is a folder with no data, no code and no entries inside it."""
        if self.path is None or not os.path.isdir(self.path) or self.own_data():
            return False
        return not (is_entry(self.path, (DATA_FILE, CODE_FILE)) or holds_entries(self.path))

    @property
    def is_recipe(self) -> bool:
        return "_recipe" in self.own_data()

    def _yaml_source(self) -> str | None:
        """The path of the `recipe.yaml` or `entry.yaml` that defines this entry, if any."""
        is_made = os.path.exists(f"{self.path}/{DATA_FILE}")
        paths = [f"{self.path}/{RECIPE_FILE}", *([] if is_made else [f"{self.path}/{ENTRY_YAML}"])]
        return next(filter(os.path.exists, paths), None)

    def upgraded(self, record: dict[str, object]) -> Any:
        """A hook for subclasses, which reads a record of another format."""
        raise NotImplementedError

    def _before_deletion(self) -> None:
        """A hook for subclasses, called while the entry can still be read."""

    def _refuse_removal(self) -> None:
        if source := self._yaml_source() or (self.is_plain_folder and self.path):
            raise AxsError(
                f"{self} is not a result: it is defined by your files in {source}",
                "To delete its source, add --force+. `detach` keeps the files.",
            )

    def _mark_modified(self) -> None:
        if self.data_stamp is not None:
            self.store.modified.add(self)
        self.forget_results()

    def _was_planted(self, key: str, stored: dict[str, object]) -> bool:
        """Whether the user added this key: neither the provenance nor result.json mentions it."""
        try:
            reported = read_object(self.get_path(RESULT_FILE))
        except FileNotFoundError:
            reported = {}
        is_own = key.startswith("_") or key in ("tags", "label", "file_name", *reported)
        return not is_own and key not in json.dumps(stored.get("__provenance", key))

    def _refuse_to_rewrite_a_result(self) -> None:
        data, stored = self.own_data(), self._read()
        for key, value in stored.items():
            if self._was_planted(key, stored):
                continue
            if json.dumps(to_references(data.get(key, ...)), default=str) != json.dumps(value):
                raise AxsError(
                    f"cannot change {key} of {self}: a finished result cannot be modified",
                    "You can add keys of your own, or make it again with --fresh+.",
                )

    def _claim_directory(self, on_collision: str) -> None:
        from axs_core.store.permissions import make_folders, share

        wanted, attempt = self.directory, 0
        while True:
            try:
                make_folders(os.path.dirname(self.directory))
                os.mkdir(self.directory)
                share(self.directory)
                return
            except FileExistsError:
                if on_collision == "raise":
                    raise AxsError(f"cannot save a new entry: {wanted} exists") from None
            attempt += 1
            self.set_path(f"{wanted}_{timestamp()}" + (f"_{attempt}" if attempt > 1 else ""))

    def _enlist(self, collection: Entry) -> None:
        assert self.path is not None and self.name is not None
        listing = Listing(collection)
        if not listing.has(self.name, self.path):
            listing.add(self.name, relative_if_inside(self.path, collection.directory))
        self.store.index.invalidate(collection.directory, self.name)

    def reference(self) -> list[Any]:
        if self.path is None:
            return ["^", "fresh_entry", [], {"own_data": to_references(self.own_data())}]
        return ["^", "byname", self.name] if self.container else ["^", "bypath", self.path]
