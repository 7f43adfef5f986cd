from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_in_packages(tool_name: str, python_deps: list[Any]) -> str | None:
    from pathlib import Path

    for package in python_deps:
        for path in Path(package.get_path()).glob(f"*/**/bin/{tool_name}"):
            return str(path)
    return None
