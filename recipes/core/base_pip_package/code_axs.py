from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_packages_dirs(__entry__: Any) -> list[str]:
    found = []
    for parent, folders, _ in os.walk(__entry__.get_path()):
        if os.path.basename(parent) in ("site-packages", "dist-packages"):
            found.append(parent)
            folders.clear()
    return sorted(found)


def use(abs_packages_dirs: list[str], __entry__: Any) -> Any:
    """Let code_axs.py files import this package."""
    sys.path[:0] = [folder for folder in abs_packages_dirs if folder not in sys.path]
    return __entry__
