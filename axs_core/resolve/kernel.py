"""The kernel and its entries: the store, plus the actions that search and produce."""

from __future__ import annotations

import os
from types import MappingProxyType

from axs_core import __version__
from axs_core.errors import AxsError, NoAnswer, UsageError, did_you_mean
from axs_core.language.actions import built_in, none_if_no_answer
from axs_core.language.builtins import Builtins
from axs_core.language.query import Condition, Query
from axs_core.language.scope import scope_of
from axs_core.language.values import ESCAPE
from axs_core.resolve.answers import matches
from axs_core.resolve.recipe import Recipe, entry_data, load_spec
from axs_core.resolve.resolver import resolve
from axs_core.resolve.rules import rules_of
from axs_core.store import entry as stored
from axs_core.store.files import RECIPE_FILE
from axs_core.store.store import Store
from axs_core.store.terms import name_term

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from axs_core.language.receiver import Receiver
    from axs_core.reporter import Reporter
    from axs_core.resolve.rules import Rule
    from axs_core.store.terms import Wanted


class Searches(Builtins):
    """The actions of a collection. On the kernel they search the work collection."""

    def _search_root(self) -> Entry:
        raise NotImplementedError

    @none_if_no_answer
    @built_in()
    def byname(self, entry_name: str) -> Entry:
        """The first entry of that name.

        axs byname model_mixtral_recipe , get summary
        """
        root = self._search_root()
        kernel, name = root.get_kernel(), str(entry_name)
        entry = kernel.find_by_name(root, name, False) or kernel.find_by_name(root, name, True)
        if entry is None:
            raise _NoSuchEntry(root, name)
        return entry

    @none_if_no_answer
    @built_in()
    def byquery(
        self,
        query: Any,
        produce_if_not_found: Any = True,
        parent_recursion: bool = False,
        fresh: bool = False,
    ) -> Entry | None:
        """The entry that answers the query, made now if there is none.

        `---` after the query only looks. `--fresh+` makes a new entry and keeps the old one.

        axs byquery downloaded,checkpoint,model_name=mixtral ---
        """
        return self._answer(query, produce_if_not_found, parent_recursion, fresh)

    def _answer(self, query: Any, produce: Any, inherited: bool, fresh: bool) -> Entry | None:
        if isinstance(produce, str):
            raise UsageError(
                f"byquery takes one query, and was also given {produce!r}",
                "Write the query without spaces, or quote it. Put a space on each side of the "
                "comma that starts the next step.",
            )
        return resolve(self._search_root(), Query.parse(query), produce, inherited, fresh)

    @built_in()
    def byqueries(self, *queries: Any) -> list[Entry | None]:
        """`byquery` of each query."""
        return [self.byquery(query) for query in queries]

    @built_in()
    def all_byquery(
        self,
        query: Any,
        pipeline: list[Any] | None = None,
        template: str | None = None,
        parent_recursion: bool = False,
    ) -> Any:
        """Every entry that passes the query as a plain filter. Never makes anything.

        axs all_byquery collection '--template=#{collection_name}#'
        """
        found = list(matches(self._search_root(), Query.parse(query), True, parent_recursion))
        if pipeline is not None:
            return [entry.execute(pipeline) for entry in found]
        if template is not None:
            return "\n".join(str(entry.substitute(template)) for entry in found)
        return found


class Entry(stored.Entry, Searches):
    _recipe: Recipe | None = None
    _rules: list[Rule] | None = None
    _reading_values: Mapping[str, Any] = MappingProxyType({})

    if TYPE_CHECKING:

        def get_kernel(self) -> Kernel: ...

    @property
    def is_recipe(self) -> bool:
        return "_recipe" in self.own_data()

    def read_with(self, values: dict[str, Any]) -> None:
        """Stand these in for parameters, in this process, until the entry is asked for again."""
        if values != self._reading_values:
            self._reading_values = values
            self._forget_results()

    def _definitions(
        self, name: str, overrides: Mapping[str, Any]
    ) -> Iterator[tuple[Receiver | None, Any]]:
        if name in self._reading_values:
            overrides = {**self._reading_values, **overrides}
        return super()._definitions(name, overrides)

    def rules(self) -> list[Rule]:
        if self._rules is None:
            self._rules = rules_of(self)
        return self._rules

    def recipe(self) -> Recipe:
        spec = self.own_data()["_recipe"][ESCAPE]
        if self._recipe is None or self._recipe.name != self._name:
            self._recipe = Recipe(str(self._name), self.directory, spec)
        return self._recipe

    @built_in()
    def run(self, fresh: bool = False) -> Entry:
        """On a recipe: its result for the parameters given as options, found or made."""
        from axs_core.resolve.production import find_or_produce

        if not self.is_recipe:
            raise UsageError(f"{self} has no action run", "It is not a recipe.")
        given = [name for name in scope_of(self).overrides if name not in ("tags", "__query")]
        conditions = [Condition(name, "=", self[name]) for name in given]
        return find_or_produce(self.recipe(), conditions, self.get_kernel(), fresh)

    def _refuse_removal(self) -> None:
        from axs_core.resolve.catalog import state_of

        super()._refuse_removal()
        try:
            is_running = (
                "__format" in self.own_data()
                and not self.is_complete
                and state_of(self)[0] == "running"
            )
        except AxsError:
            return  # An entry that cannot be read must still be removable.
        if is_running:
            raise AxsError(f"{self} is being made", "Stop its program first, or add --force+.")

    def _search_root(self) -> Entry:
        if self is not self._store._work and not self.is_collection:
            raise UsageError(
                f"{self} is not a collection, so it cannot be searched",
                "To start again from the kernel, separate the steps with two commas: , ,",
            )
        return self

    def _read(self) -> dict[str, Any]:
        data = super()._read()
        if self._is_bare_file() or not os.path.isfile(os.path.join(self.directory, RECIPE_FILE)):
            return data
        return data | entry_data(load_spec(self.directory, self._store))

    def _forget_results(self) -> None:
        self._recipe = self._rules = None
        super()._forget_results()


class Kernel(Searches, Store):
    _entry_class = Entry

    def __init__(self, work_path: str, reporter: Reporter) -> None:
        super().__init__(work_path, reporter)
        self._unreadable: dict[Entry, str] = {}  # Those that searches had to skip, and why.

    if TYPE_CHECKING:

        def work_collection(self) -> Entry: ...

        def _open(self, real_path: str) -> Entry: ...

    @built_in()
    def version(self) -> str:
        """The version of axs."""
        return __version__

    @built_in()
    def python_path(self) -> str:
        """The Python interpreter that runs axs."""
        import sys

        return sys.executable

    @built_in()
    def kernel_python_major_dot_minor(self) -> str:
        """The version of that interpreter, such as 3.11."""
        import sys

        return f"{sys.version_info.major}.{sys.version_info.minor}"

    def _search_root(self) -> Entry:
        return self.work_collection()

    def readable(self, root: Entry, wanted: Sequence[Wanted], thorough: bool) -> Iterator[Entry]:
        """The walk, as it is on disk now. One damaged entry does not stop every search."""
        for entry in self.walk(root, wanted, thorough):
            assert isinstance(entry, Entry)
            try:
                entry._reload_if_changed()
                entry.own_data()
            except AxsError as error:
                self._unreadable[entry] = error.message
                self._reporter.warn(f"skipping {entry}: {error}")
            else:
                self._unreadable.pop(entry, None)
                yield entry

    def find_by_name(self, root: Entry, name: str, thorough: bool) -> Entry | None:
        for entry in self.walk(root, [(name_term(name),)], thorough):
            if entry._name == name:
                assert isinstance(entry, Entry)
                entry._reload_if_changed()
                return entry
        return None

    def rules(self, root: Entry, term: int, thorough: bool) -> list[Rule]:
        """The rules of all entries (term RULES), or of recipes alone (term RECIPE)."""
        found = []
        for entry in list(self.readable(root, [(term,)], thorough)):
            try:
                found += entry.rules()
            except AxsError as error:
                self._reporter.warn(f"skipping the rules of {entry}: {error}")
        return found


class _NoSuchEntry(NoAnswer):
    """The suggestion needs every name, so it is worked out only if shown."""

    def __init__(self, root: Entry, name: str) -> None:
        self.message = f"no entry is named {name}"
        self._root = root
        self._name = name

    @property
    def hint(self) -> str:  # type: ignore[override]
        from itertools import islice

        entries = islice(self._root.get_kernel().walk(self._root, thorough=False), 2000)
        names = [str(entry.get_name()) for entry in entries]
        return did_you_mean(self._name, names) or "`axs list` and `axs recipes` show the names."
