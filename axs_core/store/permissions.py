"""Lets several users share a folder: what axs creates is as writable as the folder that holds it.

A umask of 022 would otherwise lock each user out of the others' lock files and folders.
"""

from __future__ import annotations

import os
import stat
from contextlib import suppress


def shared_bits(folder: str) -> int:
    """The permission bits to add to new files in the folder.

    They are 0o070 if its group can write to it, plus 0o007 if everyone can, and 0 for a sticky
    folder such as /tmp.
    """
    mode = os.stat(folder).st_mode
    if mode & stat.S_ISVTX:
        return 0
    return (0o070 if mode & stat.S_IWGRP else 0) | (0o007 if mode & stat.S_IWOTH else 0)


def share(path: str) -> None:
    with suppress(OSError):  # It is another user's, or the file system has no permissions.
        folder = os.path.dirname(path) or "."
        if not (bits := shared_bits(folder)):
            return
        status, group = os.lstat(path), os.stat(folder).st_gid
        is_folder = stat.S_ISDIR(status.st_mode)
        if not is_folder and (stat.S_ISLNK(status.st_mode) or status.st_nlink > 1):
            return  # The file is also linked elsewhere, such as the user's Hugging Face cache.
        if status.st_gid != group:
            with suppress(PermissionError):
                os.chown(path, -1, group)
        like_the_owner = (status.st_mode >> 6 & 0o7) * 0o011
        mode = status.st_mode | like_the_owner & bits
        mode |= os.stat(folder).st_mode & stat.S_ISGID if is_folder else 0
        if mode != status.st_mode:
            os.chmod(path, stat.S_IMODE(mode))


def share_contents(directory: str) -> None:
    for parent, folders, names in os.walk(directory) if shared_bits(directory) else ():
        for name in (*folders, *names):
            share(os.path.join(parent, name))


def make_folders(path: str) -> None:
    if path and not os.path.isdir(path):
        make_folders(os.path.dirname(path.rstrip(os.sep)))
        os.makedirs(path, exist_ok=True)
        share(path)


def umask_for(directory: str) -> int:
    """The umask for a program that runs in the directory. -1 keeps the user's own umask."""
    bits = shared_bits(directory)
    return 0o022 & ~bits if bits else -1
