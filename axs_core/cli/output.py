"""A command's return value: the Python API's plain data, with the name of a layout to print it."""

from __future__ import annotations

from axs_core.errors import UsageError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Output:
    """Plain data for `--json` and the next step, which otherwise prints as a table or a tree."""

    layout = ""  # The layout function, by name, because its module is slow to import.

    def lock(self, *_: object, **__: object) -> None:
        raise UsageError(
            "only a result can be locked, not a command's output",
            "Run `axs byquery QUERY , lock FILE`. Add --repeats+ to include its repeats.",
        )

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
