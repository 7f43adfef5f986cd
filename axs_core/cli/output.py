"""What a command gives: the Python API's plain data, with a way to lay it out."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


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


def output_of(data: Any, layout: str) -> Output:
    output = DictOutput(data) if isinstance(data, dict) else ListOutput(data)
    output.layout = layout
    return output
