"""The entries that one process has opened, and the walk through their collections."""

from __future__ import annotations

import os
import stat
import time
from itertools import chain, islice

from axs_core.errors import AxsError
from axs_core.language.actions import built_in
from axs_core.language.builtins import Builtins
from axs_core.language.memo import Memo
from axs_core.language.values import copy_data
from axs_core.store.database import Database
from axs_core.store.entry import Entry
from axs_core.store.files import DATA_FILE, ENTRY_YAML, YOUNG_FILE_NS, delete_tree, write_object
from axs_core.store.index import ITSELF, Index
from axs_core.store.listing import (
    CORE_NAME,
    CORE_PATH_FORMULA,
    UNLISTED,
    Listing,
    collection_data,
    is_entry,
)
from axs_core.store.terms import name_term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence
    from typing import Any, Self

    from axs_core.reporter import Reporter
    from axs_core.store.stored import StoredEntry
    from axs_core.store.terms import Wanted

_PACKAGE = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_IS_CHECKOUT = not os.path.isdir(os.path.join(_PACKAGE, "_bundled"))
BUNDLE = os.path.dirname(_PACKAGE) if _IS_CHECKOUT else os.path.join(_PACKAGE, "_bundled")
_RECIPES = os.path.join(BUNDLE, "recipes")
_INSIDE_RECIPES = f"{_RECIPES}/"
_BUNDLED_COLLECTIONS = ("mlperf", "evaluation", "compatibility")
TRASH_FOLDER, _KEPT_FOLDER = ".trash", ".kept"


def default_work_path() -> str:
    if chosen := os.environ.get("AXS_WORK_COLLECTION"):
        return os.path.expanduser(chosen)
    if _IS_CHECKOUT:
        return os.path.join(BUNDLE, "collection_work")
    return os.path.expanduser("~/work_collection")


class Store(Builtins):
    """The part of the kernel that opens entries and walks collections.

    It knows nothing of queries.
    """

    _entry_class = Entry

    def __init__(self, work_path: str, reporter: Reporter) -> None:
        super().__init__()
        self.work_path = os.path.realpath(work_path)
        self.reporter = reporter
        self.database = Database(self.work_path)
        self.index = Index(self.database, lambda message: self.reporter.note(message))
        self._entries: dict[str, Entry] = {}
        self.modified: set[StoredEntry] = set()  # Changed in memory since they were read or saved.
        self.created: set[StoredEntry] = set()  # First saved by this process.
        self.unreadable: dict[Entry, str] = {}  # Entries that searches skipped, and why.
        self.returned_results: list[str] = []  # The names of the results that queries returned.
        self.index_updates = 0  # How often the whole index has been checked against the disk.
        self.masks: dict[str, str] = {}  # Maps each secret seen so far to its masked form.
        #: Caches the entry that each parameter value names. A thorough walk clears it.
        self.named_entries: dict[tuple[str, ...], Entry | None] = {}
        #: Caches what each probe printed or how it failed, by its arguments and its input.
        self.probed: dict[str, str | AxsError] = {}
        self.probe_secrets: dict[str, dict[str, str]] = {}  # The variables that each one gets.
        #: A hook that transforms an entry's data just before it is written.
        self.before_saving: Callable[[Any], Any] = lambda data: data
        self._data: dict[str, Any] = {}
        self._work: Entry | None = None

    def __repr__(self) -> str:
        return "the kernel"

    @built_in()
    def own_data(self) -> dict[str, Any]:
        """The entry's own data, unevaluated."""
        return self._data

    @built_in()
    def get_kernel(self) -> Store:
        """The kernel, on which a command line starts."""
        return self

    @built_in()
    def bypath(self, path: str, *, parent_objects: list[Entry] | None = None) -> Entry:
        """The entry in a directory, or in a JSON or Python file."""
        entry = self.open_entry(os.path.realpath(os.path.expanduser(str(path))))
        if parent_objects is not None:
            entry.parent_objects = parent_objects
        if not os.path.exists(str(entry.path)):
            self.reporter.warn(f"{path} does not exist; it reads as an empty entry")
        return entry

    @built_in()
    def fresh_entry(
        self, entry_path: str | None = None, own_data: dict[str, object] | None = None
    ) -> Entry:
        """A new entry, in memory until it is saved."""
        entry = self._entry_class(self, data=copy_data(own_data or {}))
        return entry if entry_path is None else entry.set_path(entry_path)

    @built_in()
    def work_collection(self) -> Entry:
        """The collection that searches start from and results go into."""
        if self._work is None:
            if os.path.isfile(self.work_path):
                raise AxsError(
                    f"the work collection {self.work_path} is a file",
                    "Set AXS_WORK_COLLECTION to a folder.",
                )
            self.ensure_collection(self.work_path, {CORE_NAME: CORE_PATH_FORMULA})
            self._work = self.open_entry(self.work_path)
        return self._work

    @built_in()
    def core_collection(self) -> Entry:
        """The collection that comes with axs, and that other collections inherit from."""
        core = self.open_entry(os.path.join(_RECIPES, "core"))
        core.name = CORE_NAME
        return core

    def walk(
        self, root: Entry, wanted: Sequence[Wanted] = (), thorough: bool = True
    ) -> Iterator[Entry]:
        """Yield the collection, then its members in order, descending into collections.

        Entries that lack a `wanted` term may be skipped. Unreadable entries are always yielded.
        """
        if any(entry.container or entry is root for entry in self.modified):
            wanted = ()  # The index knows only what is on disk.
        if thorough:
            self.named_entries.clear()
            self.index_updates += 1
        seen: set[Entry] = set()

        def visit(collection: Entry) -> Iterator[Entry]:
            seen.add(collection)
            members = self.index.select(Listing(collection), wanted, thorough)
            first = list(islice(members, 1))
            may_match = bool(first) and first[0][0] == ITSELF
            if may_match or (name_term(str(collection.name)),) in wanted:
                yield collection
            if collection is self._work:
                yield from visit_member(collection, CORE_NAME, self.core_collection(), True)
            for name, path, nested in members if may_match else chain(first, members):
                yield from visit_member(collection, name, self._member(collection, path), nested)

        def visit_member(
            collection: Entry, name: str, member: Entry | None, nested: bool
        ) -> Iterator[Entry]:
            if member is not None and member not in seen:
                member.name, member.container = name, collection
                yield from visit(member) if nested else [member]

        yield from visit(root)
        if root is self._work:
            for name in _BUNDLED_COLLECTIONS:
                yield from visit_member(
                    root, name, self.open_entry(os.path.join(_RECIPES, name)), True
                )

    def readable(self, root: Entry, wanted: Sequence[Wanted], thorough: bool) -> Iterator[Entry]:
        """Like `walk`, but reloads entries that changed on disk and skips unreadable ones."""
        return filter(self.can_read, self.walk(root, wanted, thorough))

    def can_read(self, entry: Entry) -> bool:
        """One damaged entry does not stop every search: it is skipped, with a warning."""
        try:
            entry.reload_if_changed()
            entry.own_data()
        except AxsError as error:
            self.unreadable[entry] = error.message
            self.reporter.warn(f"skipping {entry}: {error}")
            return False
        self.unreadable.pop(entry, None)
        return True

    def find_by_name(self, root: Entry, name: str, thorough: bool) -> Entry | None:
        for entry in self.walk(root, [(name_term(name),)], thorough):
            if entry.name == name:
                entry.reload_if_changed()
                return entry
        return None

    def find_entry(self, name: str, root: Entry | None = None) -> Entry | None:
        """The first entry of that name. A hit trusts the index; a miss checks everything."""
        root = root or self.work_collection()
        found = self.find_by_name(root, name, False) or self.find_by_name(root, name, True)
        return found or (root if root is self._work and name == "work_collection" else None)

    def advice_to_attach(self, words: Iterable[str]) -> str:
        """Advice on attaching KRAI's collections, if they provide any of these words."""
        offer = self.open_entry(os.path.join(_RECIPES, "core", "krai_collections")).own_data()
        is_offered = not {*offer["entry_names"], *offer["conditions"]}.isdisjoint(words)
        return offer["advice"] if is_offered and not self.find_entry(offer["attached_as"]) else ""

    def reopened(self) -> Self:
        """A new store on the same collection, with no entries opened, for another thread to use."""
        store = type(self)(self.work_path, self.reporter)
        store.masks, store.probed = dict(self.masks), self.probed
        return store

    def settle_index(self) -> None:
        """Update the index after a change, so that the next lookup does not have to."""
        time.sleep(YOUNG_FILE_NS / 1e9)
        self.refresh_index(self.work_collection(), thorough=False)

    def refresh_index(self, root: Entry, thorough: bool = True) -> None:
        for _ in self.walk(root, [(name_term(""),)], thorough):
            pass

    def forget_results(self) -> None:
        self.memo = Memo()
        self.returned_results = []
        self.probed.clear()
        self.index.forget()
        self.named_entries.clear()
        for entry in self._entries.values():
            entry.forget_results()

    def _member(self, collection: Entry, path: str) -> Entry | None:
        path = path.removeprefix(UNLISTED)
        full_path = path if path[:1] == "/" else f"{collection.directory}/{path}"
        try:
            if os.sep in path or path[:1] in "." or stat.S_ISLNK(os.lstat(full_path).st_mode):
                full_path = os.path.realpath(full_path, strict=True)
        except (OSError, ValueError):
            return None
        return self.open_entry(full_path)

    def open_entry(self, real_path: str) -> Entry:
        if real_path not in self._entries:
            self._entries[real_path] = self._entry_class(self, real_path)
        return self._entries[real_path]

    def ensure_collection(self, path: str, contained_entries: object) -> None:
        data_file = os.path.join(path, DATA_FILE)
        if not is_entry(path, (DATA_FILE, ENTRY_YAML)):
            from axs_core.store.locks import LOCK_FOLDER, FileLock

            with FileLock(os.path.join(path, LOCK_FOLDER, "contained_entries")):
                if not os.path.exists(data_file):
                    write_object(data_file, collection_data(contained_entries))

    def register(self, entry: Entry) -> None:
        self._entries[str(entry.path)] = entry

    def unregister(self, entry: Entry) -> None:
        self.modified.discard(entry)
        self.created.discard(entry)
        if entry.path and self._entries.get(entry.path) is entry:
            del self._entries[entry.path]

    def keep(self, entry: StoredEntry) -> None:
        """Protect a dependency from `gc`, as if a user had made it. The entry does not change."""
        if not self.is_kept(entry):
            write_object(self._kept_marker(entry), {})

    def is_kept(self, entry: StoredEntry) -> bool:
        return os.path.exists(self._kept_marker(entry))

    def _kept_marker(self, entry: StoredEntry) -> str:
        return os.path.join(self.work_path, _KEPT_FOLDER, str(entry.name))

    def discard(self, entry: StoredEntry) -> None:
        """Delete an entry's files, so that a kill leaves them either whole or where `gc` looks."""
        from contextlib import suppress

        from axs_core.store.permissions import make_folders

        path = str(entry.path)
        if path.startswith(self.work_path + os.sep) and os.path.isdir(path):
            trash = os.path.join(
                self.work_path, TRASH_FOLDER, f"{os.urandom(4).hex()}-{entry.name}"
            )
            with suppress(OSError):  # It may be on another file system.
                make_folders(os.path.dirname(trash))
                os.rename(path, trash)
                path = trash
        if path == entry.path:  # Without its data file, what is left is never taken for a result.
            with suppress(FileNotFoundError):
                os.unlink(entry.data_file())
        with suppress(OSError):
            os.unlink(self._kept_marker(entry))
        if os.path.isdir(path):
            delete_tree(path)

    def is_part_of_axs(self, entry: StoredEntry) -> bool:
        return f"{entry.path}/".startswith(_INSIDE_RECIPES)

    def new_record(self, action_name: str) -> Entry:
        return self.record_for("kernel", action_name)

    def record_for(self, receiver_name: str, action_name: str) -> Entry:
        record = self.work_collection().attached_entry()
        record.name_prefix = f"generated_by_{receiver_name}_on_{action_name}"
        return record
