"""What the programs of one run, search or sweep share, such as a server that is slow to start.

docs/recipes.md describes the folder. Its locks are released however their holders end.
"""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

SESSION_VARIABLE = "AXS_SESSION"


@contextmanager
def session() -> Iterator[dict[str, str]]:
    """The variables for a child: none inside another session, which it then shares."""
    if os.path.isdir(os.environ.get(SESSION_VARIABLE, "")):
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="axs-", ignore_cleanup_errors=True) as folder:
        try:
            with open(f"{folder}/open", "w") as mark:
                fcntl.flock(mark, fcntl.LOCK_EX)
                yield {SESSION_VARIABLE: folder}
        finally:
            for path in Path(folder).glob("*.helper"):
                with path.open() as helper:
                    fcntl.flock(helper, fcntl.LOCK_SH)
