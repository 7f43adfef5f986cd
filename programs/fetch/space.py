"""Checks for free disk space before a download or an extraction."""

import shutil
from pathlib import Path

from programs.protocol import Failure


def require_space(
    folder: Path, size: int, what: str, variable: str = "AXS_WORK_COLLECTION"
) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise Failure(
            f"{what} needs {size / 1e9:.3g} GB more, but {folder.resolve()} has {free / 1e9:.3g} "
            f"GB free. Free some space, or set {variable} to a larger disk."
        )
