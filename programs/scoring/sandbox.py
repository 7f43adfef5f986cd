"""A bubblewrap sandbox for model-written code.

Inside it there is no network, no other process, and no file but the system's programs and the
toolchain's. Only the scratch folder can be written, and every process ends with the first.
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

SCRATCH = "/tmp"  # Where a program sees its scratch folder.
INSTALL_CURE = "Install bubblewrap (on Debian: apt-get install bubblewrap)"
# Of an installation's prefix. The rest of it may be the user's own, as in ~/.local or /usr/src.
_INSTALLED = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "include", "*-linux-*")
_DESCRIPTIONS = ("pyvenv.cfg", "package.json")
_SYSTEM_FILES = (
    *("usr/share", "etc/alternatives", "etc/ld.so.*", "etc/localtime", "etc/php*"),
    *("etc/ssl/openssl.cnf", "etc/crypto-policies"),
)


def confined(command: list[str], folder: Path, readable: Iterable[str] = ()) -> list[str]:
    """The command that runs `command` in the sandbox, in `folder`."""
    shown = _without_nested([*_system_paths(), *readable])
    return [
        _program() or "bwrap",
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--bind", str(folder), SCRATCH, "--chdir", SCRATCH),
        *("--setenv", "HOME", SCRATCH, "--setenv", "TMPDIR", SCRATCH),
        *("--proc", "/proc", "--dev", "/dev", "--bind", str(folder), "/dev/shm"),
        *(word for path in shown for word in ("--ro-bind", path, path)),
        *(word for path in ("/proc", "/dev", "/") for word in ("--remount-ro", path)),
        "--",
        *command,
    ]


@cache
def obstacle() -> str | None:
    """Why there can be no sandbox here, with the cure."""
    if not _program():
        return f"bwrap is not on PATH. {INSTALL_CURE}"
    with tempfile.TemporaryDirectory(prefix="axs-") as scratch:
        command = confined(["/bin/sh", "-c", ":"], Path(scratch))
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    said = done.stderr.strip()[:160] or f"exit status {done.returncode}"
    return f"bwrap cannot run ({said}). Allow user namespaces" if done.returncode else None


def installation_of(command: str) -> list[str]:
    """What must be readable for the command to run, through any links."""
    prefixes = [Path(sys.prefix), Path(sys.base_prefix)] if command == sys.executable else []
    if not (found := shutil.which(command)):
        return []
    files = list(_chain_of_links(Path(found).absolute()))
    prefixes += [file.parents[1] for file in files if file.parent.name == "bin"]
    prefixes = [prefix for prefix in prefixes if not is_private(prefix)]
    parts = (path for prefix in prefixes for path in _under(prefix, *_INSTALLED, *_DESCRIPTIONS))
    return [*parts, *(str(file if is_private(file.parent) else file.parent) for file in files)]


def is_private(folder: Path) -> bool:
    """Whether it holds the user's home or results, and so is too wide to show."""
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
    """With the targets of links. bwrap cannot mount on a link that an earlier mount brought."""
    existing = [os.path.abspath(path) for path in paths if os.path.exists(path)]
    kept: list[str] = []
    for path in sorted({*existing, *map(os.path.realpath, existing)}):
        if not any(path.startswith(f"{folder}/") for folder in kept):
            kept.append(path)
    return kept
