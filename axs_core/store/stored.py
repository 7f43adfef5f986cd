"""The read side of an entry: its data, parents and code, each loaded when first needed."""

from __future__ import annotations

import os

from axs_core.errors import AxsError, Missing, MissingParent
from axs_core.language.actions import built_in
from axs_core.language.builtins import Builtins
from axs_core.language.code import load_functions
from axs_core.language.edits import apply_edit, is_edit
from axs_core.language.memo import Memo
from axs_core.language.scope import without_overrides
from axs_core.store.compiled import load_entry_yaml
from axs_core.store.files import (
    CODE_FILE,
    DATA_FILE,
    ENTRY_YAML,
    read_object,
    relative_if_inside,
    stamp,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any, Self, TypeVar

    from axs_core.language.receiver import Receiver
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

    T = TypeVar("T")

ENTRY_FORMAT = 2
READABLE_FORMATS = range(1, ENTRY_FORMAT + 1)


class StoredEntry(Builtins):
    def __init__(
        self, store: Store, path: str | None = None, data: dict[str, object] | None = None
    ) -> None:
        super().__init__()
        self.store = store
        self.path = path
        self.name = path and os.path.basename(path)
        self.container: Entry | None = None
        self.is_yaml = False  # Known once it has been read.
        self._data = data
        self.data_stamp: str | None = None  # None until it has been read from, or put on, disk.
        self._parent_list: Sequence[Receiver] | None = None
        self._given_parents: Sequence[Receiver] | None = None
        self.heirs: set[StoredEntry] = set()
        self._code: Mapping[str, Any] | None = None
        self._reading_values: Mapping[str, Any] = {}
        self._derived: dict[Callable[[Any], Any], Any] = {}

    def __repr__(self) -> str:
        return f"entry {self.name}" if self.name else "an unsaved entry"

    @property
    def entry_path(self) -> str | None:
        """The name that KRAI's axs uses for `path`."""
        return self.path

    @property
    def directory(self) -> str:
        if self.path is None:
            raise AxsError("this entry has no directory yet", "Save it first.")
        return os.path.dirname(self.path) if self.is_bare_file() else self.path

    @built_in()
    def own_data(self) -> dict[str, Any]:
        """The entry's own data, unevaluated."""
        if self._data is None:
            data_stamp, stored = stamp(self.data_file()), self._read()
            self.data_stamp = data_stamp
            self._load_data(stored)
        assert self._data is not None
        return self._data

    @built_in()
    def get_name(self) -> str | None:
        """The entry's name: its key in its collection, or else that of its directory."""
        return self.name

    @built_in()
    def get_kernel(self) -> Store:
        """The kernel, on which a command line starts."""
        return self.store

    @built_in()
    def get_container(self) -> Entry | None:
        """The collection in which the entry was found."""
        return self.container

    @built_in(injected=("file_name",))
    def get_path(self, file_name: str | list[str] | None = None) -> str:
        """The path of the entry's main file (`file_name`), of a named file, or of its directory.

        axs work_collection , get_path
        """
        if file_name in (None, ""):
            return self.directory
        parts = [str(part) for part in (file_name if isinstance(file_name, list) else [file_name])]
        if parts and os.path.isabs(parts[0]):
            return os.path.join(*parts)
        path = os.path.join(self.directory, *parts)
        return os.path.normpath(path) if parts and parts[0].startswith("..") else path

    @built_in()
    def get_path_from(self, key: str) -> str | None:
        """The path that a parameter names."""
        file_name = self.dig(key)
        return None if file_name is None else self.get_path(file_name)

    @built_in()
    def get_path_of(self, name: str, strict: bool = True) -> str:
        """The path of one of the entry's `contained_files`, which must exist if `strict`."""
        path = self.get_path(self.dig(["contained_files", name]))
        if strict and not os.path.exists(path):
            raise AxsError(f"{self} lists {name} at {path}, which does not exist")
        return path

    @built_in()
    def trim_path(self, path: str) -> str:
        """The path relative to the entry's directory, or unchanged if it is outside."""
        return relative_if_inside(path, self.directory) if os.path.isabs(path) else path

    @built_in()
    def find_file(
        self,
        regex: str,
        looking_for_dir: bool = False,
        return_full: bool = False,
        topdown: bool = True,
        allow_nested_matches: bool = False,
        abs_paths: bool = False,
        return_all: bool = False,
    ) -> Any:
        """The first folder in the entry that holds a matching name, as a list of parts.

        `return_full` adds the name itself, and `return_all` lists every such folder.
        """
        from axs_core.language.helpers.ufun import fs_find

        options = looking_for_dir, return_full, topdown, allow_nested_matches
        paths = fs_find(self.directory, regex, *options)
        found = [path if abs_paths else self.trim_path(path).split(os.sep) for path in paths]
        return found if return_all else next(iter(found), None)

    @property
    def parent_objects(self) -> Sequence[Receiver] | None:
        """Code may assign other parents for this process.

        Assigning None restores the stored ones.
        """
        return list(self._parents())

    @parent_objects.setter
    def parent_objects(self, parents: Sequence[Receiver] | None) -> None:
        self._given_parents = parents
        self.forget_results()

    @property
    def is_modified(self) -> bool:
        return self in self.store.modified

    @property
    def is_complete(self) -> bool:
        return bool(self.own_data().get("__completed", True))

    def is_bare_file(self) -> bool:
        return bool(
            self.path and self.path[-5:].lower() == ".json" and not os.path.isdir(self.path)
        )

    def _is_bare_code(self) -> bool:
        return bool(self.path and self.path.endswith(".py") and os.path.isfile(self.path))

    def data_file(self) -> str:
        assert self.path is not None
        name = ENTRY_YAML if self.is_yaml else DATA_FILE
        return self.path if self.is_bare_file() else os.path.join(self.path, name)

    def derived(self, derive: Callable[[Self], T]) -> T:
        """Return `derive(self)`, cached until the entry's data changes."""
        if derive not in self._derived:
            value = derive(self)
            self._derived[derive] = value
        known: T = self._derived[derive]
        return known

    def read_with(self, values: dict[str, object]) -> None:
        """Override these parameters in this process, until another query returns the entry."""
        if values != self._reading_values:
            self._reading_values = values
            self.forget_results()

    def _definitions(
        self, name: str, overrides: Mapping[str, object]
    ) -> Iterator[tuple[Receiver | None, object]]:
        if name in self._reading_values:
            overrides = {**self._reading_values, **overrides}
        if self.own_data().get(name, ...) is None and name not in overrides:
            overrides = {**self._values_when_unset(name), **overrides}
        return super()._definitions(name, overrides)

    def _values_when_unset(self, name: str) -> dict[str, object]:
        """How to read a null parameter: as its program reported, or by a parent's `when_unset`."""
        data = self.own_data()
        reported = data["__provenance"].get("unset_means", {}) if "__loose_key" in data else {}
        if name in reported:
            return {name: reported[name]}
        parents = map(self.store.find_entry, data.get("__parents", ()))
        offers = (parent.own_data().get("when_unset", {}) for parent in parents if parent)
        return next(({name: offer[name]} for offer in offers if name in offer), {})

    def _read(self) -> dict[str, Any]:
        if self._is_bare_code():
            return {}
        self.is_yaml, yaml_path = False, f"{self.path}/{ENTRY_YAML}"
        try:
            data = read_object(self.data_file())
        except FileNotFoundError:
            self.is_yaml = os.path.isfile(yaml_path)
            return load_entry_yaml(self.store.database, yaml_path) if self.is_yaml else {}
        if "__completed" not in data and os.access(yaml_path, os.F_OK):
            raise AxsError(f"{self.path} has both {DATA_FILE} and {ENTRY_YAML}", "Keep one.")
        if data.get("__format", ENTRY_FORMAT) not in READABLE_FORMATS:
            raise AxsError(
                f"{self.data_file()} is in format {data['__format']}, "
                f"and this axs reads format {ENTRY_FORMAT}",
                "Upgrade axs.",
            )
        return data

    def _load_data(self, stored: dict[str, object]) -> None:
        # A result holds plain data, so keys such as `a.b` are not applied as edits.
        edits = [] if "__format" in stored else [key for key in stored if is_edit(key)]
        self._data = data = {key: value for key, value in stored.items() if key not in edits}
        try:
            with without_overrides():
                for key in edits:
                    apply_edit(data, key, stored[key], self)
                    self.forget_results()
                if "_AFTER_DATA_LOADING" in data:
                    self["_AFTER_DATA_LOADING"]
        except BaseException:
            self._data = None
            raise

    def reload_if_changed(self) -> None:
        if self._data is None or self.data_stamp is None or self.is_modified:
            return
        if not self.data_stamp or self.data_stamp != stamp(self.data_file()):
            data_stamp, stored = stamp(self.data_file()), self._read()
            self.data_stamp = data_stamp
            if stored != self._data:
                self.forget_results()
                self._load_data(stored)

    def forget_results(self) -> None:
        heirs, self.heirs = self.heirs, set()
        self.memo = Memo()
        self._derived = {}
        self._parent_list = None
        for heir in heirs:
            heir.forget_results()

    def _parents(self) -> Sequence[Receiver]:
        if self._given_parents is not None:
            return self._given_parents
        if self._parent_list is None:
            self.own_data()
            # A formula in `_parent_entries` sees the entry without parents, so the values that it
            # reads are not cached.
            self._parent_list, memo, self.memo = (), self.memo, Memo()
            try:
                self._parent_list = self._find_parents()
            except BaseException:
                self._parent_list = None
                raise
            finally:
                self.memo = memo
        return self._parent_list

    def _find_parents(self) -> list[Receiver]:
        data = self.own_data()
        try:
            with without_overrides():
                parents = self["_parent_entries"] if data.get("_parent_entries") else []
        except Missing as missing:
            raise AxsError(f"cannot find the parents of {self}: {missing.message}") from None
        if not isinstance(parents, list):
            raise AxsError(f"_parent_entries of {self} must be a list of entries")
        # Results list their parents under `__parents`, so that a tool which lacks those entries can
        # still open them.
        parents += [self.store.find_entry(name) for name in data.get("__parents", ())]
        for parent in parents:
            if not isinstance(parent, StoredEntry):
                wanted = data.get("_parent_entries") or data.get("__parents")
                raise MissingParent(
                    f"a parent of {self} was not found among {wanted}",
                    self.store.advice_to_attach(str(wanted).split("'"))
                    or "Attach the collection that holds it.",
                )
            parent.heirs.add(self)
        return parents

    def functions(self) -> Mapping[str, Any]:
        if self._code is None:
            self._code = {}
            path = self.path if self._is_bare_code() else os.path.join(self.path or "", CODE_FILE)
            if self.path and path and os.path.isfile(path):
                try:
                    if "_BEFORE_CODE_LOADING" in self.own_data():
                        with without_overrides():
                            self["_BEFORE_CODE_LOADING"]
                    self._code = load_functions(path)
                except BaseException:
                    self._code = None
                    raise
        return self._code

    def new_record(self, action_name: str) -> Entry:
        return self.store.record_for(self.name or "entry", action_name)
