"""An export: a plain tar file. Members are read by key, and never extracted under their names."""

from __future__ import annotations

import fcntl
import hashlib
import os
import tarfile
from collections.abc import Iterator
from typing import BinaryIO

from axs_core.errors import AxsError, UsageError
from axs_core.exchange.manifest import BLOBS
from axs_core.exchange.packing import Packing
from axs_core.exchange.remotes import BLOCK_BYTES, Meter, blocks_of, changed_in_transit
from axs_core.store.files import cannot_write, sync

# This member is written last, so that an archive truncated between two members is detected.
_END = "axs-export.json"
_END_CONTENT = b'{"format": 1}\n'


class Archive:
    def __init__(self, path: str) -> None:
        self._path = path
        try:
            with tarfile.open(path, "r:") as tar:
                self._members = {m.name: m for m in tar if m.isreg() and not m.issparse()}
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}") from None
        except tarfile.TarError:
            self._members = {}
        if _END not in self._members:
            raise AxsError(
                f"{path} is not a complete export",
                "Copy it again, and unpack it if it is compressed.",
            )
        if self._members[_END].size > 100 or b"".join(self.read(_END)) != _END_CONTENT:
            raise AxsError(f"{path} is an export of a later format", "Upgrade axs.")

    def __str__(self) -> str:
        return self._path

    def keys(self, prefix: str) -> list[str]:
        return [name for name in self._members if name.startswith(prefix)]

    def read(self, key: str, start: int = 0) -> Iterator[bytes]:
        if (member := self._members.get(key)) is None:
            raise AxsError(f"{self._path} lacks {key}", "Export it again.")
        return blocks_of(self._path, member.offset_data + start, max(member.size - start, 0))


def refuse_to_overwrite_another_file(path: str) -> None:
    try:
        if os.path.exists(path):
            Archive(path)
    except AxsError:
        raise UsageError(f"{path} exists, and is not an export", "Give another name.") from None


def write_archive(path: str, packing: Packing, meter: Meter) -> None:
    """Write an export.

    The layout depends only on the content, so an interrupted write can resume.
    """
    descriptions = {manifest.key: manifest.encode() for manifest in packing.manifests}
    folder, name = os.path.split(path)
    layout = hashlib.sha256(b"".join(descriptions.values())).hexdigest()[:12]
    draft = os.path.join(folder, f".{name}.{layout}.part")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.open(draft, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as tar:
            fcntl.flock(tar, fcntl.LOCK_EX)
            for digest, source in packing.sources.items():
                _add_file(tar, digest, source, meter)
            for key, content in (descriptions | {_END: _END_CONTENT}).items():
                tar.write(_header(key, len(content)) + content + _padding(len(content)))
            tar.write(bytes(2 * tarfile.BLOCKSIZE))
            tar.truncate()
        sync(draft)
        os.replace(draft, path)
    except OSError as error:
        raise cannot_write(path, error, is_in_collection=False) from None


def _add_file(tar: BinaryIO, digest: str, source: str, meter: Meter) -> None:
    size = os.path.getsize(source)
    tar.write(_header(BLOBS + digest, size))
    start, found = tar.tell(), hashlib.sha256()
    # Hash whatever an interrupted attempt has already written.
    while block := tar.read(min(BLOCK_BYTES, start + size - tar.tell())):
        found.update(block)
    meter.advance(tar.tell() - start)
    for block in blocks_of(source, tar.tell() - start):
        tar.write(block)
        found.update(block)
        meter.advance(len(block))
    if found.hexdigest() != digest:
        tar.truncate(start)
        raise changed_in_transit(source)
    tar.write(_padding(size))


def _header(name: str, size: int) -> bytes:
    member = tarfile.TarInfo(name)
    member.size = size
    return member.tobuf()


def _padding(size: int) -> bytes:
    return bytes(-size % tarfile.BLOCKSIZE)
