"""The kernel of the command line, with the actions that show and tend a collection."""

from __future__ import annotations

from axs_core.cli.reports import Output, api_of, report_of
from axs_core.cli.review_commands import ReviewCommands
from axs_core.cli.team_commands import TeamCommands
from axs_core.errors import AxsError, NoAnswer
from axs_core.kernel import KernelEntry
from axs_core.language.actions import built_in
from axs_core.store.entry import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class CommandEntry(KernelEntry):
    @built_in()
    def help(self, action_name: str | None = None) -> str:
        """What an action does, or the list of actions.

        axs help byquery
        """
        from axs_core.cli.help import describe

        return describe(self, action_name)

    @built_in()
    def why(self) -> Output:
        """How the entry came to be: its query, recipe, inputs, packages and dependencies."""
        return report_of(api_of(self.get_kernel()).why(self), "show_explanation")

    @built_in()
    def lock(self, path: str, *, speed_tolerance: float | None = None) -> str:
        """Write what it takes to make this result again, and its figures, for `reproduce`.

        `--speed_tolerance=0.2` has speeds compared on any hardware, to within 20%.
        """
        api_of(self.get_kernel()).lock(self, str(path), speed_tolerance=speed_tolerance)
        return str(path)


class CommandKernel(ReviewCommands, TeamCommands):
    _entry_class = CommandEntry

    help = CommandEntry.help

    @built_in()
    def recipes(self, text: str = "") -> Output:
        """What can be made. Given part of a name or summary, it shows the parameters too.

        axs recipes scored
        """
        if not (rows := api_of(self).recipes(str(text))):
            raise NoAnswer(f"no recipe mentions {text!r}", "`axs recipes` lists them all.")
        return report_of(rows, "show_recipes_in_full" if text else "show_recipes")

    @built_in()
    def list(self, query: Any = "", *, state: str | None = None, show: Any = ()) -> Output:
        """The entries that exist, or those that pass a query, with their size, age and state.

        `--state=failed` keeps one state. `--show=A,B.C` adds those values as columns.

        axs list loadgen_output --show=dtype,performance_dict.tokens_per_second
        """
        paths = show.split(",") if isinstance(show, str) else show
        return report_of(api_of(self).list(query, state=state, show=paths), "show_entries")

    @built_in()
    def plan(self, query: Any) -> Output:
        """What a query needs, what of that is cached, and how much it would download.

        axs plan loadgen_output,task=mixtral,framework=torch
        """
        return report_of(api_of(self).plan(query), "show_plan")

    @built_in()
    def why(self, query: Any) -> Output:
        """How the entry that answers a query came to be. It makes nothing."""
        if (entry := api_of(self).find(query)) is None:
            raise NoAnswer(
                "no entry answers that query yet", "`axs plan` shows what would make one."
            )
        return report_of(api_of(self).why(entry), "show_explanation")

    @built_in()
    def prepare(self, query: Any) -> Output:
        """Make a query's dependencies but not its result, as before going offline."""
        return report_of(api_of(self).prepare(query), "show_prepared")

    @built_in()
    def adopt(self, query: Any, path: str) -> Entry:
        """Take files that you already have as the answer to a query.

        They are checked and hashed. axs never copies, changes or deletes them.
        """
        return api_of(self).adopt(query, str(path))

    @built_in()
    def stale(self, query: Any = "") -> Output:
        """The results that are out of date or damaged, and why.

        axs stale
        """
        return report_of(api_of(self).stale(query), "show_stale")

    @built_in()
    def verify(self, query: Any = "") -> Output:
        """Hash the files of every result again, or of those that pass a query.

        axs verify
        """
        rows = api_of(self).verify(query)
        if damaged := sum(row["ok"] is False for row in rows):
            self.failure = AxsError(
                f"{damaged} of {len(rows)} entries are damaged",
                "`axs byname NAME , remove` deletes one, and the next ask makes it again.",
            )
        return report_of(rows, "show_verification")

    @built_in()
    def gc(self, *, yes: bool = False) -> Output:
        """List dead attempts, and dependencies that no result uses. `--yes+` deletes them.

        axs gc
        """
        return report_of(api_of(self).gc(yes=yes), "show_garbage")

    @built_in()
    def completion(self, shell: str) -> str:
        """The script that gives bash or zsh tab completion: eval "$(axs completion bash)"

        axs completion zsh
        """
        from axs_core.cli.shell_scripts import script_for

        return script_for(shell)
