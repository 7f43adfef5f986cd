"""Actions meant for people. Each gives the Python API's plain data, and a way to lay it out."""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.actions import built_in, none_if_no_answer
from axs_core.resolve.kernel import Entry, Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.api import Axs


class Report:
    """Data to `--json` and to the next step; to a reader, a table or a tree."""

    layout = ""  # The name of a function that is too slow to import before it is needed.

    def show(self) -> None:
        from axs_core.cli import layouts, review_layouts

        (getattr(layouts, self.layout, None) or getattr(review_layouts, self.layout))(self)


class ListReport(Report, list):  # type: ignore[type-arg]
    pass


class DictReport(Report, dict):  # type: ignore[type-arg]
    pass


def _report(data: Any, layout: str) -> Report:
    report = DictReport(data) if isinstance(data, dict) else ListReport(data)
    report.layout = layout
    return report


def _api(kernel: Kernel) -> Axs:
    from axs_core.api import Axs

    return Axs._over(kernel)


class CommandEntry(Entry):
    @built_in()
    def help(self, action_name: str | None = None) -> str:
        """What an action does, or the list of actions.

        axs help byquery
        """
        from axs_core.cli.help import describe

        return describe(self, action_name)

    @built_in()
    def why(self) -> Report:
        """How the entry came to be: its query, recipe, inputs, packages and dependencies."""
        return _report(_api(self.get_kernel()).why(self), "show_explanation")

    @built_in()
    def lock(self, path: str, *, speed_tolerance: float | None = None) -> str:
        """Write what it takes to make this result again, and its figures, for `reproduce`.

        `--speed_tolerance=0.2` has speeds compared on any hardware, to within 20%.
        """
        _api(self.get_kernel()).lock(self, str(path), speed_tolerance=speed_tolerance)
        return str(path)


class CommandKernel(Kernel):
    _entry_class = CommandEntry
    #: Set by a command whose report is worth printing although it means failure.
    failure: AxsError | None = None

    help = CommandEntry.help

    @none_if_no_answer
    @built_in()
    def byquery(
        self,
        query: Any,
        produce_if_not_found: Any = True,
        parent_recursion: bool = False,
        fresh: bool = False,
        *,
        executor: str | None = None,
        partition: str | None = None,
        gpus: int | None = None,
        cpus: int | None = None,
        memory: str | None = None,
        time: str | None = None,
    ) -> Entry | None:
        """The entry that answers the query, made now if there is none.

        `---` after the query only looks. `--fresh+` makes a new entry and keeps the old one.
        `--executor=slurm` makes it in a job, with the options that `sweep` has.

        axs byquery downloaded,checkpoint,model_name=mixtral ---
        """
        resources = (gpus, cpus, partition, time, memory)
        if produce_if_not_found is not True or {executor, *resources} == {None}:
            return self._answer(query, produce_if_not_found, parent_recursion, fresh)
        from axs_core.batch.executor import Executor

        where = Executor(executor or "local", None, *resources)
        return _api(self).byquery(query, fresh=fresh, executor=where)

    @built_in()
    def sweep(
        self,
        query: Any,
        *,
        fresh: bool = False,
        jobs: int | None = None,
        executor: str = "local",
        partition: str | None = None,
        gpus: int | None = None,
        cpus: int | None = None,
        memory: str | None = None,
        time: str | None = None,
    ) -> Report:
        """Answer the query for each combination of its `key:=a:b` values.

        `--jobs` points run at once, each with `--gpus` GPUs. `--executor=slurm` makes each a job,
        and also takes `--partition`, `--time`, `--cpus` and `--memory`.
        """
        from axs_core.batch.executor import Executor

        where = Executor(executor, jobs, gpus, cpus, partition, time, memory)
        summary = _api(self).sweep(query, fresh=fresh, executor=where)
        if summary["failed"]:
            message = f"{summary['failed']} of {len(summary['points'])} points failed"
            self.failure = AxsError(message, "The same command retries those alone.")
        return _report(summary, "show_sweep")

    @built_in()
    def export(self, query: Any, path: str, *, dependencies: bool = True) -> Report:
        """Write the results that pass a query to one file, with all that they were made from."""
        return _report(_api(self).export(query, str(path), dependencies=dependencies), "show_moved")

    @built_in()
    def import_(self, path: str, *, trust: bool = False) -> Report:
        """Bring in what `export` wrote. `--trust+` allows entries that hold formulas or code."""
        return _report(_api(self).import_(str(path), trust=trust), "show_moved")

    @built_in()
    def push(self, query: Any, url: str, *, dependencies: bool = True) -> Report:
        """Copy the results that pass a query to a folder or to s3://BUCKET/PREFIX."""
        return _report(_api(self).push(query, str(url), dependencies=dependencies), "show_moved")

    @built_in()
    def pull(
        self, query: Any, url: str, *, dependencies: bool = True, trust: bool = False
    ) -> Report:
        """Fetch the results that pass a query from where they were pushed."""
        rows = _api(self).pull(query, str(url), dependencies=dependencies, trust=trust)
        return _report(rows, "show_moved")

    @built_in()
    def recipes(self, text: str = "") -> Report:
        """What can be made. Given part of a name or summary, it shows the parameters too.

        axs recipes scored
        """
        if not (rows := _api(self).recipes(str(text))):
            raise NoAnswer(f"no recipe mentions {text!r}", "`axs recipes` lists them all.")
        return _report(rows, "show_recipes_in_full" if text else "show_recipes")

    @built_in()
    def list(self, query: Any = "", *, state: str | None = None, show: Any = ()) -> Report:
        """The entries that exist, or those that pass a query, with their size, age and state.

        `--state=failed` keeps one state. `--show=A,B.C` adds those values as columns.

        axs list loadgen_output --show=dtype,performance_dict.tokens_per_second
        """
        paths = show.split(",") if isinstance(show, str) else show
        return _report(_api(self).list(query, state=state, show=paths), "show_entries")

    @built_in()
    def plan(self, query: Any) -> Report:
        """What a query needs, what of that is cached, and how much it would download.

        axs plan loadgen_output,task=mixtral,framework=torch
        """
        return _report(_api(self).plan(query), "show_plan")

    @built_in()
    def why(self, query: Any) -> Report:
        """How the entry that answers a query came to be. It makes nothing."""
        if (entry := _api(self).find(query)) is None:
            raise NoAnswer(
                "no entry answers that query yet", "`axs plan` shows what would make one."
            )
        return _report(_api(self).why(entry), "show_explanation")

    @built_in()
    def prepare(self, query: Any) -> Report:
        """Make a query's dependencies but not its result, as before going offline."""
        return _report(_api(self).prepare(query), "show_prepared")

    @built_in()
    def adopt(self, query: Any, path: str) -> Entry:
        """Take files that you already have as the answer to a query.

        They are checked and hashed. axs never copies, changes or deletes them.
        """
        return _api(self).adopt(query, str(path))

    @built_in()
    def stale(self, query: Any = "") -> Report:
        """The results that are out of date or damaged, and why.

        axs stale
        """
        return _report(_api(self).stale(query), "show_stale")

    @built_in()
    def verify(self, query: Any = "") -> Report:
        """Hash the files of every result again, or of those that pass a query.

        axs verify
        """
        rows = _api(self).verify(query)
        if damaged := sum(row["ok"] is False for row in rows):
            self.failure = AxsError(
                f"{damaged} of {len(rows)} entries are damaged",
                "`axs byname NAME , remove` deletes one, and the next ask makes it again.",
            )
        return _report(rows, "show_verification")

    @built_in()
    def gc(self, *, yes: bool = False) -> Report:
        """List dead attempts, and dependencies that no result uses. `--yes+` deletes them.

        axs gc
        """
        return _report(_api(self).gc(yes=yes), "show_garbage")

    @built_in()
    def reproduce(
        self,
        path: str,
        *,
        changes: Any = "",
        speed_tolerance: float | None = None,
        into: str | None = None,
        junit: str | None = None,
        markdown: str | None = None,
    ) -> Report:
        """Make a locked result again in an empty collection, and compare its figures.

        `--changes=KEY=VALUE,...` alters its query. `--into=FOLDER` keeps the collection.
        `--junit=FILE` and `--markdown=FILE` write the outcome for CI.
        """
        from axs_core.review.outcome import headline

        outcome = _api(self).reproduce(
            str(path),
            changes=changes,
            speed_tolerance=speed_tolerance,
            into=into,
            junit=junit,
            markdown=markdown,
        )
        if not outcome["reproduced"]:
            self.failure = AxsError(
                headline(outcome), f"What was made is in {outcome['collection']}"
            )
        return _report(outcome, "show_reproduction")

    @built_in()
    def diff(self, first: Any, second: Any, *, rows: int = 3) -> Report:
        """What differs between two results, given by query or by name. It runs neither."""
        return _report(_api(self).diff(first, second, rows=rows), "show_diff")

    @built_in()
    def report(self, query: Any, path: str) -> str:
        """Write every result that passes the query to one .html, .md or .csv file."""
        _api(self).report(query, str(path))
        return str(path)

    @built_in()
    def completion(self, shell: str) -> str:
        """The script that gives bash or zsh tab completion: eval "$(axs completion bash)"

        axs completion zsh
        """
        from axs_core.cli.completion import script_for

        return script_for(shell)


# Python cannot name a method so.
setattr(CommandKernel, "import", CommandKernel.import_)
del CommandKernel.import_
