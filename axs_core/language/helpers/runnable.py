"""Lets code that imports KRAI's Runnable load. That class is internal to their kernel."""

from typing import Any

from axs_core.errors import AxsError


class Runnable:
    def __init__(self, *_args: Any, **_options: Any) -> None:
        raise AxsError(
            "runnable.Runnable is not supported",
            "Use kernel.fresh_entry(own_data={'_parent_entries': [parent], ...}) instead.",
        )
