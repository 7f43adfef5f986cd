"""A bubblewrap sandbox for model-written code.

The code has no network, and sees no other process. It can read only the system's programs and the
toolchain, and write only to its scratch folder. When its first process ends, all the others end.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from programs.protocol import Failure

SCRATCH = "/tmp"  # Where a program sees its scratch folder.
_INSTALL_HINT = "Install bubblewrap (on Debian: apt-get install bubblewrap)"
# The folders of an installation prefix that are made readable. The rest of a prefix, such as
# ~/.local or /usr/src, may hold the user's own files.
_INSTALLED = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "*-linux-*")
_METADATA_FILES = ("pyvenv.cfg", "package.json")
_SYSTEM_FILES = (
    *("usr/share", "etc/alternatives", "etc/ld.so.*", "etc/localtime", "etc/php*"),
    *("etc/ssl/openssl.cnf", "etc/crypto-policies"),
)


def confined(command: list[str], folder: Path, readable: Iterable[str] = ()) -> list[str]:
    """The command that runs `command` in the sandbox, in `folder`."""
    mounts = _without_nested([*_system_paths(), *readable])
    return [
        _program() or "bwrap",
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--bind", str(folder), SCRATCH, "--chdir", SCRATCH),
        *("--setenv", "HOME", SCRATCH, "--setenv", "TMPDIR", SCRATCH),
        *("--proc", "/proc", "--dev", "/dev", "--bind", str(folder), "/dev/shm"),
        *(word for path in mounts for word in ("--ro-bind", path, path)),
        *(word for path in ("/proc", "/dev", "/") for word in ("--remount-ro", path)),
        "--",
        *command,
    ]


@cache
def obstacle() -> str | None:
    """Why the sandbox cannot run here, and how to fix that. None if it works."""
    if not _program():
        return f"bwrap is not on PATH. {_INSTALL_HINT}"
    with tempfile.TemporaryDirectory(prefix="axs-") as scratch:
        command = confined(["/bin/sh", "-c", ":"], Path(scratch))
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    message = done.stderr.strip()[:160] or f"exit status {done.returncode}"
    return f"bwrap cannot run ({message}). Allow user namespaces" if done.returncode else None


def unavailable_error(obstacle: str) -> Failure:
    return Failure(f"sandbox+ requires a sandbox, but none is available: {obstacle}.")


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


@cache
def _program() -> str | None:
    return shutil.which("bwrap")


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
