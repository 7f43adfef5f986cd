"""Remote storage for manifests and files, by key. A key appears only once it is fully written."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from axs_core.errors import AxsError
from axs_core.reporter import Progress, Reporter
from axs_core.store.files import cannot_write, stamp, sync
from axs_core.store.locks import LOCK_FOLDER, FileLock
from axs_core.store.permissions import make_folders, share

BLOCK_BYTES = 4 << 20


class Meter:
    def __init__(self, reporter: Reporter, task: str, total: int) -> None:
        self._reporter, self._task, self._total, self._done = reporter, task, total, 0

    def advance(self, size: int) -> None:
        self._done += size
        if self._total > BLOCK_BYTES:
            self._reporter.progress(self._task, Progress(self._done, self._total, "bytes"))

    def __enter__(self) -> Meter:
        return self

    def __exit__(self, *_: object) -> None:
        self._reporter.finished(self._task)


class Source(Protocol):
    def keys(self, prefix: str) -> list[str]: ...

    def read(self, key: str, start: int = 0) -> Iterator[bytes]: ...


class Remote(Source, Protocol):
    def stamp(self, key: str) -> str | None:
        """Changes with the content. None if the key is absent; empty if changes cannot be seen."""

    def write(self, key: str, content: bytes) -> None: ...

    def send(self, key: str, path: str, meter: Meter) -> None:
        """Upload a file, resuming an interrupted upload. The key ends with the file's checksum."""


def blocks_of(path: str, start: int = 0, length: float = float("inf")) -> Iterator[bytes]:
    try:
        with open(path, "rb") as file:
            file.seek(start)
            while block := file.read(int(min(BLOCK_BYTES, length))):
                length -= len(block)
                yield block
    except OSError as error:
        raise AxsError(f"cannot read {path}: {error.strerror}") from None


def changed_in_transit(path: str) -> AxsError:
    return AxsError(
        f"the copy of {path} does not match its checksum", "Try again to copy it from the start."
    )


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path

    def __str__(self) -> str:
        return self._path

    def keys(self, prefix: str) -> list[str]:
        folder = os.path.join(self._path, prefix)
        names = os.listdir(folder) if os.path.isdir(folder) else []
        return [prefix + name for name in sorted(names) if name[0] != "."]

    def read(self, key: str, start: int = 0) -> Iterator[bytes]:
        return blocks_of(os.path.join(self._path, key), start)

    def stamp(self, key: str) -> str | None:
        path = os.path.join(self._path, key)
        return stamp(path) if os.path.isfile(path) else None

    def write(self, key: str, content: bytes) -> None:
        with self._draft(key) as draft, open(draft, "wb") as file:
            file.write(content)

    def send(self, key: str, path: str, meter: Meter) -> None:
        with self._draft(key) as draft, open(draft, "a+b") as copy:
            copy.seek(0)
            digest = hashlib.file_digest(copy, "sha256")
            meter.advance(copy.tell())
            for block in blocks_of(path, copy.tell()):
                copy.write(block)
                digest.update(block)
                meter.advance(len(block))
            if not key.endswith(digest.hexdigest()):
                os.unlink(draft)
                raise changed_in_transit(path)

    @contextmanager
    def _draft(self, key: str) -> Iterator[str]:
        """Yield a temporary file.

        It is renamed to the key on success, and otherwise kept for resuming.
        """
        folder, name = os.path.split(os.path.join(self._path, key))
        draft = os.path.join(folder, f".{name}.{os.getuid()}.part")  # Each user resumes their own.
        # A few locks serve all keys, since a lock file can never be deleted.
        stripe = hashlib.sha256(key.encode()).hexdigest()[:2]
        try:
            make_folders(folder)
            with FileLock(os.path.join(self._path, LOCK_FOLDER, stripe)):
                yield draft
                sync(draft)
                share(draft)
                os.replace(draft, os.path.join(folder, name))
        except OSError as error:
            raise cannot_write(draft, error, is_in_collection=False) from None
