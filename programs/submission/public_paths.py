"""Keeps the user's paths out of a tree, since submissions are published."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import Any

PLACEHOLDER_FOLDER = "/path/to"
# A path inside a command, as in `--config=/etc/vllm.yaml`, and not the path of a URL.
_PATH = r"""(?<![\w/.}~-])/[^/\s,:"']+/[^\s,:"']+"""


class PublicPaths:
    """`given` are the parameters' values. One that is a path may hold spaces and the like."""

    def __init__(self, given: Iterable[object]) -> None:
        self._placeholders: dict[str, str] = {}
        paths = [value for value in given if isinstance(value, str) and _is_path(value)]
        whole = (re.escape(path) + r"(?![^\s,:\"'/])" for path in sorted(paths, key=len)[::-1])
        self._pattern = re.compile("|".join([*whole, _PATH]))

    @property
    def were_replaced(self) -> bool:
        return bool(self._placeholders)

    def replaced_in(self, value: Any) -> Any:
        """Replace each of this machine's paths with /path/to/NAME, throughout a JSON value."""
        if isinstance(value, dict):
            return {key: self.replaced_in(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self.replaced_in, value))
        return self._pattern.sub(self._placeholder, value) if isinstance(value, str) else value

    def _placeholder(self, match: re.Match[str]) -> str:
        if (path := match[0]) not in self._placeholders:
            # A command may also name a file that it is going to write.
            if not os.path.exists(os.path.join(os.sep, *path.split(os.sep)[:3])):
                return path
            name = os.path.basename(path.rstrip(os.sep))
            namesakes = sum(p.endswith(f"/{name}") for p in self._placeholders.values())
            self._placeholders[path] = os.path.join(PLACEHOLDER_FOLDER, "other/" * namesakes, name)
        return self._placeholders[path]


def _is_path(text: str) -> bool:
    return os.path.isabs(text) and os.path.exists(text) and text != os.sep
