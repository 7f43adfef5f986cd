"""What a command stands on: the Python API's plain data, with a way to lay it out."""

from __future__ import annotations

from axs_core.kernel import Kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.api import Axs
    from axs_core.errors import AxsError
    from axs_core.store.store import Store


class Commands(Kernel):
    #: Set by a command whose report is worth printing although it means failure.
    failure: AxsError | None = None


class Output:
    """Data to `--json` and to the next step; to a reader, a table or a tree."""

    layout = ""  # The name of a function that is too slow to import before it is needed.

    def show(self) -> None:
        from axs_core.cli import layouts, review_layouts

        (getattr(layouts, self.layout, None) or getattr(review_layouts, self.layout))(self)


class ListOutput(Output, list):  # type: ignore[type-arg]
    pass


class DictOutput(Output, dict):  # type: ignore[type-arg]
    pass


def report_of(data: Any, layout: str) -> Output:
    report = DictOutput(data) if isinstance(data, dict) else ListOutput(data)
    report.layout = layout
    return report


def api_of(store: Store) -> Axs:
    from axs_core.cli.session import Session

    return Session(store)
