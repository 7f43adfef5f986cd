"""Actions that reach beyond one process or one machine."""

from __future__ import annotations

from axs_core.cli.reports import Commands, Output, api_of, report_of
from axs_core.errors import AxsError
from axs_core.language.actions import built_in, none_if_no_answer
from axs_core.store.entry import Entry

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class TeamCommands(Commands):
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
        return api_of(self).byquery(query, fresh=fresh, executor=where)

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
    ) -> Output:
        """Answer the query for each combination of its `key:=a:b` values.

        `--jobs` points run at once, each with `--gpus` GPUs. `--executor=slurm` makes each a job,
        and also takes `--partition`, `--time`, `--cpus` and `--memory`.
        """
        from axs_core.batch.executor import Executor

        where = Executor(executor, jobs, gpus, cpus, partition, time, memory)
        summary = api_of(self).sweep(query, fresh=fresh, executor=where)
        if summary["failed"]:
            message = f"{summary['failed']} of {len(summary['points'])} points failed"
            retry = "The same command retries those that left no result."
            anew = "Their old results still answer. A sweep under a new label can be resumed."
            self.failure = AxsError(message, anew if fresh else retry)
        return report_of(summary, "show_sweep")

    @built_in()
    def export(self, query: Any, path: str, *, dependencies: bool = True) -> Output:
        """Write the results that pass a query to one file, with all that they were made from."""
        return report_of(
            api_of(self).export(query, str(path), dependencies=dependencies), "show_moved"
        )

    @built_in()
    def import_(self, path: str, *, trust: bool = False) -> Output:
        """Bring in what `export` wrote. `--trust+` allows entries that hold formulas or code."""
        return report_of(api_of(self).import_(str(path), trust=trust), "show_moved")

    @built_in()
    def push(self, query: Any, url: str, *, dependencies: bool = True) -> Output:
        """Copy the results that pass a query to a folder or to s3://BUCKET/PREFIX."""
        return report_of(
            api_of(self).push(query, str(url), dependencies=dependencies), "show_moved"
        )

    @built_in()
    def pull(
        self, query: Any, url: str, *, dependencies: bool = True, trust: bool = False
    ) -> Output:
        """Fetch the results that pass a query from where they were pushed."""
        rows = api_of(self).pull(query, str(url), dependencies=dependencies, trust=trust)
        return report_of(rows, "show_moved")


# Python cannot name a method so.
setattr(TeamCommands, "import", TeamCommands.import_)
del TeamCommands.import_
