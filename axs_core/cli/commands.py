"""Actions meant for people. Each gives plain data, together with a way to lay it out."""

from __future__ import annotations

from axs_core.errors import NoAnswer
from axs_core.language.actions import built_in
from axs_core.language.query import Query
from axs_core.resolve.kernel import Entry, Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Rows = list[dict[str, Any]]


class Report(list):  # type: ignore[type-arg]
    """A list to `--json` and to the next step, and a table to a reader."""

    def __init__(self, rows: Rows, show: Callable[[Rows], None]) -> None:
        super().__init__(rows)
        self.show = show


class CommandEntry(Entry):
    @built_in()
    def help(self, action_name: str | None = None) -> str:
        """What an action does, or the list of actions.

        axs help byquery
        """
        from axs_core.cli.help import describe

        return describe(self, action_name)


class CommandKernel(Kernel):
    _entry_class = CommandEntry

    help = CommandEntry.help

    @built_in()
    def recipes(self, text: str = "") -> Report:
        """What can be made. Given part of a name or summary, it shows the parameters too.

        axs recipes scored
        """
        from axs_core.cli import tables
        from axs_core.resolve.catalog import describe_recipes

        rows = describe_recipes(self, str(text))
        if not rows:
            raise NoAnswer(f"no recipe mentions {text!r}", "`axs recipes` lists them all.")
        return Report(rows, tables.show_recipes_in_full if text else tables.show_recipes)

    @built_in()
    def list(self, query: Any = None) -> Report:
        """The entries that exist, or those that pass a query, with their size, age and state.

        axs list loadgen_output
        """
        from axs_core.cli import tables
        from axs_core.resolve.catalog import describe_entry, user_entries

        rows = [describe_entry(entry) for entry in user_entries(self, Query.parse(query))]
        return Report(rows, tables.show_entries)
