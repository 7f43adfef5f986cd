"""The files that a sandboxed program may read: the system's programs, and its own toolchain."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

# The folders of an installation prefix that are made readable. The rest of a prefix, such as
# ~/.local or /usr/src, may hold the user's own files.
_INSTALLED = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "*-linux-*")
_METADATA_FILES = ("pyvenv.cfg", "package.json")
_SYSTEM_FILES = (
    *("usr/share", "etc/alternatives", "etc/ld.so.*", "etc/localtime", "etc/php*"),
    *("etc/ssl/openssl.cnf", "etc/crypto-policies"),
)


def with_system(paths: Iterable[str]) -> list[str]:
    return _without_nested([*_system_paths(), *paths])


def installation_of(command: str) -> list[str]:
    """The paths that must be readable for the command to run, following any symlinks."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)] if command == sys.executable else []
    if not (found := shutil.which(command)):
        return []
    files = list(_chain_of_links(Path(found).absolute()))
    prefixes += [file.parents[1] for file in files if file.parent.name == "bin"]
    prefixes = [prefix for prefix in prefixes if not is_private(prefix)]
    parts = (path for prefix in prefixes for path in _under(prefix, *_INSTALLED, *_METADATA_FILES))
    return [*parts, *(str(file if is_private(file.parent) else file.parent) for file in files)]


def is_private(folder: Path) -> bool:
    """Whether the folder contains the user's home or results, and so must stay hidden."""
    folder = folder.resolve()
    return any(own.resolve().is_relative_to(folder) for own in (Path.home(), Path.cwd()))


def _chain_of_links(path: Path) -> Iterator[Path]:
    yield path
    while path.is_symlink():
        yield (path := Path(os.path.normpath(path.parent.resolve() / path.readlink())))


@cache
def _system_paths() -> list[str]:
    prefixes = map(Path, ("/", "/usr", "/usr/local"))
    programs = [path for prefix in prefixes for path in _under(prefix, *_INSTALLED)]
    return [*programs, *_under(Path("/"), *_SYSTEM_FILES)]


def _under(folder: Path, *patterns: str) -> list[str]:
    return [str(path) for pattern in patterns for path in folder.glob(pattern) if path.exists()]


def _without_nested(paths: Iterable[str]) -> list[str]:
    """The paths and their symlink targets, leaving out any that lie inside another.

    bwrap cannot mount on a symlink that came with an earlier mount.
    """
    existing = [os.path.abspath(path) for path in paths if os.path.exists(path)]
    kept: list[str] = []
    for path in sorted({*existing, *map(os.path.realpath, existing)}):
        if not any(path.startswith(f"{folder}/") for folder in kept):
            kept.append(path)
    return kept
