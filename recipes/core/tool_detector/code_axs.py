from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_on_path(tool_name: str) -> str | None:
    import shutil

    return shutil.which(tool_name)


def detect(tool_path: str | None, __entry__: Any) -> Any:
    """The tool's new entry, or None if the program is not installed."""
    return __entry__["stored_newborn_entry"] if tool_path else None
