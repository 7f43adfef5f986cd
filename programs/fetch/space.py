"""Refuses what the disk has no room for."""

import shutil
from pathlib import Path

from programs.protocol import Failure


def require_space(
    folder: Path, size: int, what: str, variable: str = "AXS_WORK_COLLECTION"
) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise Failure(
            f"{what} needs {size / 1e9:.3g} GB more, and {folder.resolve()} has "
            f"{free / 1e9:.3g} GB free. Free some, or set {variable} to a larger disk."
        )
