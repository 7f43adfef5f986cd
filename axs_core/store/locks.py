"""File locks that the operating system releases when their last holder dies.

A file that may be locked again is never deleted. Otherwise a waiting process could lock the deleted
file while a new process locked its replacement.
"""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from axs_core.errors import AxsError
from axs_core.store.files import cannot_write
from axs_core.store.permissions import make_folders, share

LOCK_FOLDER = ".locks"
LOCK_FORMAT = 1
_HOLDER_BYTES = 320


class FileLock:
    """Excludes other processes and other threads. A child that inherits `descriptor` holds it too.

    If the lock is busy, `on_wait` is called once with a description of its holder.
    """

    def __init__(
        self, path: str, on_wait: Callable[[str], None] | None = None, shared: bool = False
    ) -> None:
        self.path = path
        self.descriptor = -1
        self.was_held_before = False
        self._on_wait = on_wait
        self._mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX

    def __enter__(self) -> FileLock:
        try:
            make_folders(os.path.dirname(self.path))
            self.descriptor = _open_lock_file(self.path)
        except OSError as error:
            raise cannot_write(self.path, error) from None
        try:
            self._acquire()
        except BaseException:
            os.close(self.descriptor)
            raise
        self.was_held_before = os.fstat(self.descriptor).st_size > 0
        self.name_holder(os.getpid())
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        # After a failure, any process that our child left running keeps the lock, so that the next
        # attempt does not run at the same time. After a success there is nothing to protect.
        if error_type is None:
            fcntl.flock(self.descriptor, fcntl.LOCK_UN)
        os.close(self.descriptor)

    def name_holder(self, pid: int) -> None:
        holder = {"format": LOCK_FORMAT, "host": os.uname().nodename, "pid": pid}
        with suppress(OSError):  # A full disk is reported by the holder's next write.
            # A nonzero size shows that the lock has been held, and uses no disk space.
            os.ftruncate(self.descriptor, _HOLDER_BYTES)
            os.pwrite(self.descriptor, json.dumps(holder).encode().ljust(_HOLDER_BYTES), 0)

    def _acquire(self) -> None:
        try:
            fcntl.flock(self.descriptor, self._mode | fcntl.LOCK_NB)
        except BlockingIOError:
            if self._on_wait:
                self._on_wait(holder_of(self.path))
            fcntl.flock(self.descriptor, self._mode)
        except OSError as error:
            raise AxsError(
                f"cannot lock {self.path}: {error.strerror}",
                "Keep the work collection on a file system that supports flock.",
            ) from None


def holder_of(path: str) -> str:
    """Describe the process that last took the lock."""
    try:
        with open(path, "rb") as file:
            holder = json.load(file)
        return f"process {holder['pid']} on {holder['host']}"
    except (OSError, ValueError, KeyError, TypeError):
        return "another process"


def _open_lock_file(path: str) -> int:
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except PermissionError:
        if not os.path.exists(path):
            raise
        return os.open(path, os.O_RDONLY)  # Another user's file can still be locked.
    share(path)
    return descriptor


@contextmanager
def if_free(path: str) -> Iterator[bool]:
    """Take the lock if it is free, without waiting. Yields whether it was free."""
    try:
        descriptor = _open_lock_file(path)
    except OSError:
        yield not os.path.exists(path)
        return
    with open(descriptor, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def is_held(path: str) -> bool:
    """Test the lock without creating its file, so that this works in a read-only collection."""
    try:
        with open(path, "rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def node_local_mount(path: str, mount_table: str = "/proc/mounts") -> str | None:
    """Describe the mount of `path` if it is shared between nodes while its locks are not."""
    try:
        with open(mount_table, encoding="utf-8", errors="replace") as table:
            mounts = [line.split()[1:4] for line in table]
    except OSError:
        return None
    holding = [
        (len(point), order, point, kind, options)
        for order, (escaped_point, kind, options) in enumerate(mounts)
        if (path + "/").startswith((point := escaped_point.replace("\\040", " ")).rstrip("/") + "/")
    ]
    if not holding:
        return None
    *_, point, kind, options = max(holding)
    local = {"localflock", "nolock", "local_lock=flock", "local_lock=all"} & {*options.split(",")}
    if local and kind.startswith(("nfs", "lustre")):
        return f"{point} ({kind}, {min(local)})"
    return None
