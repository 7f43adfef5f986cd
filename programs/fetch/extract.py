"""Unpacks a tar, zip or gz file, refusing any member or link that leads outside the folder."""

from __future__ import annotations

import gzip
import lzma
import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, TypedDict

from programs.fetch.space import require_space
from programs.protocol import Failure, ProgressMeter, read_request, write_result

MAX_MEMBERS = 200_000
_MIN_FREE_BYTES = 64 << 20  # Unpacking stops if less free space than this is left.
_DAMAGED_ARCHIVE_ERRORS = (
    tarfile.TarError,
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
)


@dataclass(frozen=True)
class Member:
    """A file has content, a link has a target, and a folder has neither."""

    name: str
    content: IO[bytes] | gzip.GzipFile | None = None
    symlink: str | None = None
    hardlink: str | None = None
    is_executable: bool = False


class ArchiveRequest(TypedDict):
    archive_path: str
    strip_components: int


def main() -> None:
    request: ArchiveRequest = read_request()
    archive = Path(request["archive_path"])
    file_name = extract(archive, Path("extracted"), request["strip_components"])
    write_result({"file_name": str(file_name), "archive_name": archive.name})


def extract(archive: Path, folder: Path, strip_components: int = 0) -> Path:
    """Return the folder, or the unpacked file if the archive is a plain gz file and not a tar."""
    if not archive.is_file():
        raise Failure(f"{archive} is not a file.")
    folder.mkdir(exist_ok=True)
    try:
        with archive.open("rb") as file:
            magic = file.read(4)
            file.seek(0)
            unpacker = _Unpacker(folder.resolve(), strip_components, file, archive.stat().st_size)
            if magic.startswith(b"PK"):
                unpacker.unpack(_zip_members(file))
            elif tarfile.is_tarfile(archive):
                unpacker.unpack(_tar_members(file))
            elif magic.startswith(b"\x1f\x8b") and not strip_components:
                unpacker.unpack(iter([Member(archive.stem, gzip.GzipFile(fileobj=file))]))
                return folder / archive.stem
            else:
                raise Failure(f"{archive} is not a tar, zip or gz file.")
    except (*_DAMAGED_ARCHIVE_ERRORS, NotImplementedError, RuntimeError) as error:
        raise Failure(f"cannot unpack {archive}, which may be cut short: {error}") from None
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise Failure(
            f"{archive} has a file and a folder, or a link, of the same name: {error}"
        ) from None
    return folder


def _tar_members(file: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=file) as tar:
        for info in tar:
            if info.isfile():
                yield Member(
                    info.name, tar.extractfile(info), is_executable=bool(info.mode & 0o100)
                )
            elif info.issym():
                yield Member(info.name, symlink=info.linkname)
            elif info.islnk():
                yield Member(info.name, hardlink=info.linkname)
            elif info.isdir():
                yield Member(info.name)
            else:
                raise Failure(
                    f"cannot unpack {info.name} from the archive: it is a device or a pipe."
                )
        # tarfile treats a truncated or damaged header as the end of the archive, and does not read
        # as far as gzip's checksum. So check the end marker, and read the rest.
        tar.fileobj.seek(tar.offset)
        if tar.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the end-of-archive marker is missing")
        while tar.fileobj.read(1 << 20):
            pass


def _zip_members(file: IO[bytes]) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        require_space(Path(), sum(info.file_size for info in archive.infolist()), "the archive")
        for info in archive.infolist():
            name, mode = info.filename.replace("\\", "/"), info.external_attr >> 16
            if name.endswith("/"):
                yield Member(name)
            elif stat.S_ISLNK(mode):
                yield Member(name, symlink=os.fsdecode(archive.open(info).read(4096)))
            else:
                yield Member(name, archive.open(info), is_executable=bool(mode & 0o100))


class _Unpacker:
    def __init__(self, root: Path, strip_components: int, source: IO[bytes], size: int) -> None:
        self._root = root
        self._strip = strip_components
        self._source = source
        self._meter = ProgressMeter(size, "bytes")

    def unpack(self, members: Iterator[Member]) -> None:
        symlinks = {}
        for count, member in enumerate(members, 1):
            if count > MAX_MEMBERS:
                raise Failure(f"the archive has more than {MAX_MEMBERS} members.")
            if (path := self._destination(member.name)) == self._root:
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.symlink is not None:
                # Symlinks are created last, so that nothing is written through one.
                symlinks[path] = member.symlink
            elif member.hardlink is not None:
                if not (original := self._destination(member.hardlink)).is_file():
                    raise Failure(f"{member.name} links to a file that is not in the archive.")
                path.hardlink_to(original)
            elif member.content is None:
                path.mkdir(exist_ok=True)
            else:
                self._write(path, member)
        for path, target in symlinks.items():
            path.symlink_to(target)
        if escaping := [
            p for p in symlinks if not Path(os.path.realpath(p)).is_relative_to(self._root)
        ]:
            for path in symlinks:
                path.unlink()
            raise Failure(f"the archive's link {escaping[0].name} leads outside its folder.")
        if not any(self._root.iterdir()):
            raise Failure("the archive is empty, or strip_components removes all of its members.")

    def _destination(self, name: str) -> Path:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise Failure(f"the archive's {name} would be written outside its folder.")
        # As in tar, a leading ./ counts as a component.
        parts = [part for part in name.split("/") if part]
        return self._root.joinpath(*parts[self._strip :])

    def _write(self, path: Path, member: Member) -> None:
        assert member.content is not None
        # A later member replaces an earlier one, but must not change that one's hard links.
        path.unlink(missing_ok=True)
        with path.open("wb") as file:
            while block := member.content.read(1 << 22):
                if shutil.disk_usage(self._root).free < _MIN_FREE_BYTES:
                    raise Failure(
                        f"the disk filled up while unpacking {member.name}. Free some space."
                    )
                file.write(block)
                self._meter.update(self._source.tell())
        if member.is_executable:
            path.chmod(path.stat().st_mode | 0o111)
