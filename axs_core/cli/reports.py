"""What a command stands on: the Python API's plain data, with a way to lay it out."""

from __future__ import annotations

from axs_core.resolve.kernel import Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.api import Axs
    from axs_core.errors import AxsError


class Commands(Kernel):
    #: Set by a command whose report is worth printing although it means failure.
    failure: AxsError | None = None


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


def report_of(data: Any, layout: str) -> Report:
    report = DictReport(data) if isinstance(data, dict) else ListReport(data)
    report.layout = layout
    return report


def api_of(kernel: Kernel) -> Axs:
    from axs_core.api import Axs

    return Axs._over(kernel)
