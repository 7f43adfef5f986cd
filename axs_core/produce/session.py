"""A folder that the programs of one run, search or sweep share, to reuse a server for example.

docs/recipes.md describes the folder. Its locks are released even if their holders are killed.
"""

from __future__ import annotations

import fcntl
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from axs_core.store.locks import is_held

SESSION_VARIABLE = "AXS_SESSION"


@contextmanager
def session() -> Iterator[dict[str, str]]:
    """Yield the environment variables for a child. Inside another session, reuse that session."""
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


def has_helper(folder: str) -> bool:
    """Whether a process that outlives its program, such as a server, is running in the session."""
    return bool(folder) and any(is_held(str(path)) for path in Path(folder).glob("*.helper"))
