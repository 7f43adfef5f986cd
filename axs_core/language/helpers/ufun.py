"""Small functions that collections call as `func ufun.NAME` or import."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from axs_core.language.edits import augment as augment
from axs_core.language.values import is_among


def load_json(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


def save_json(data: object, path: str, indent: int | None = None) -> str:
    """Write `data` and return the text written."""
    text = json.dumps(data, indent=indent)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text + "\n")
    return text


def join_with(items: Iterable[object], sep: str = " ") -> str:
    return sep.join(map(str, items))


def rematch(text: str, regex: str, grab: int | list[str] = 1) -> Any:
    """Group `grab` of the first match, or the groups under the names listed; else False."""
    match = re.search(regex, text, re.MULTILINE)
    if not match:
        return False
    if isinstance(grab, list):
        return dict(zip(grab, match.groups(), strict=False))
    return match[grab] if match.re.groups or grab == 0 else True


def is_in(candidate: object, iterable: Iterable[object]) -> bool:
    return is_among(candidate, iterable)


def generate_current_timestamp(time_format: str | None = None, fs_safe: bool = True) -> str:
    clock = "%Hh%Mm%Ss" if fs_safe else "%H:%M:%S"
    return datetime.now().strftime(time_format or f"%Y.%m.%d_{clock}")


def fs_find(
    top_dir: str,
    regex: str,
    looking_for_dir: bool = False,
    return_full: bool = False,
    topdown: bool = True,
    allow_nested_matches: bool = False,
) -> list[str]:
    """Return the folders that contain a name matching `regex` at its start.

    With `return_full`, return the path of the first such name in each folder.
    """
    pattern, found = re.compile(regex), []
    for folder, folders, files in os.walk(top_dir, topdown):
        folders.sort()
        is_nested = any(map(pattern.search, folder.removeprefix(top_dir).split(os.sep)[1:]))
        if is_nested and not allow_nested_matches:
            folders.clear()
        elif names := sorted(filter(pattern.match, folders if looking_for_dir else files)):
            found.append(os.path.join(folder, names[0]) if return_full else folder)
    return found


def generate_index(collection_path: str = ".", is_work_collection: bool = False) -> dict[str, Any]:
    """A `contained_entries` that lists each folder."""
    core = {"core_collection": ["^", "execute", [[["core_collection"], ["get_path"]]]]}
    names = sorted(item.name for item in os.scandir(collection_path) if item.is_dir())
    return (core if is_work_collection else {}) | {n: n for n in names if not n.startswith(".")}


def rmdir(dir_path: str) -> None:
    (shutil.rmtree if os.path.isdir(dir_path) else os.remove)(dir_path)
