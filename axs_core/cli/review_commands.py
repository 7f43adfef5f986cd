"""Actions that compare results."""

from __future__ import annotations

from axs_core.cli.reports import Commands, Output, api_of, report_of
from axs_core.errors import AxsError
from axs_core.language.actions import built_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class ReviewCommands(Commands):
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
    ) -> Output:
        """Make a locked result again in an empty collection, and compare its figures.

        `--changes=KEY=VALUE,...` alters its query. `--into=FOLDER` keeps the collection.
        `--junit=FILE` and `--markdown=FILE` write the outcome for CI.
        """
        from axs_core.review.outcome import headline

        outcome = api_of(self).reproduce(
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
        return report_of(outcome, "show_reproduction")

    @built_in()
    def diff(self, first: Any, second: Any, *, rows: int = 3) -> Output:
        """What differs between two results, given by query or by name. It runs neither."""
        return report_of(api_of(self).diff(first, second, rows=rows), "show_diff")

    @built_in()
    def report(self, query: Any, path: str) -> str:
        """Write every result that passes the query to one .html, .md or .csv file."""
        api_of(self).report(query, str(path))
        return str(path)
