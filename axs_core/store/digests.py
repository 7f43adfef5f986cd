"""SHA-256 of files and folders, remembered for as long as a file's stamp holds."""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.reporter import Progress, format_size
from axs_core.store.files import joint_stamp, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.store import Store

MAX_FOLDER_FILES = 200_000
_ANNOUNCED_BYTES = 1_000_000_000
_BLOCK_BYTES = 4 << 20


def files_under(directory: str) -> list[str]:
    """Relative paths, sorted. Hidden folders and __pycache__ are tools' litter, and left out."""
    found: list[str] = []
    visited = set()
    for parent, folders, names in os.walk(directory, followlinks=True):
        visited.add(os.path.realpath(parent))
        folders[:] = sorted(
            name
            for name in folders
            if name[0] != "."
            and name != "__pycache__"
            and os.path.realpath(os.path.join(parent, name)) not in visited
        )
        paths = (os.path.join(parent, name) for name in names)
        found += [path[len(directory) + 1 :] for path in paths if os.path.isfile(path)]
        if len(found) > MAX_FOLDER_FILES:
            raise AxsError(f"{directory} holds more than {MAX_FOLDER_FILES} files")
    return sorted(found)


def content_stamp(path: str) -> str:
    """Like a file's stamp, but for a folder it covers everything inside."""
    if not os.path.isdir(path):
        return stamp(path)
    names = files_under(path)
    stamps = joint_stamp(*(os.path.join(path, name) for name in names))
    text = stamps and f"{names} {stamps}"
    return text if len(text) < 1000 else text_digest(text)  # Short, it spares importing hashlib.


def content_digest(path: str, store: Store) -> str:
    if not os.path.isdir(path):
        return file_digest(path, store)
    names = files_under(path)
    return text_digest(repr([(n, file_digest(os.path.join(path, n), store)) for n in names]))


def file_digest(path: str, store: Store, reread: bool = False) -> str:
    current = stamp(path)
    known, digest = store.database.recall("sha256", path)
    if current and current == known and not reread:
        return digest
    digest = _read_digest(path, store)
    if current and current == stamp(path):
        store.database.remember("sha256", path, current, digest)
    return digest


def _read_digest(path: str, store: Store) -> str:
    from hashlib import sha256

    digest, done, task = sha256(), 0, f"hashing {os.path.basename(path)}"
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > _ANNOUNCED_BYTES:
                store.reporter.note(f"reading {path} ({format_size(size)}) for its checksum")
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
                done += len(block)
                if size > _ANNOUNCED_BYTES:
                    store.reporter.progress(task, Progress(done, size, "bytes"))
    except OSError as error:
        raise AxsError(f"cannot read {path}: {error.strerror}") from None
    finally:
        store.reporter.finished(task)
    return digest.hexdigest()


def text_digest(text: str) -> str:
    from hashlib import sha256

    return sha256(text.encode("utf-8", "surrogatepass")).hexdigest()
