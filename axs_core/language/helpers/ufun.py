"""Small functions that collections call as `func ufun.NAME` or import."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from typing import Any


def load_json(path: str) -> Any:
    with open(path, "rb") as file:
        return json.load(file)


def save_json(data: Any, path: str, indent: int | None = None) -> str:
    """Write `data` and return the text written."""
    text = json.dumps(data, indent=indent)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text + "\n")
    return text


def join_with(items: Iterable[Any], sep: str = " ") -> str:
    return sep.join(map(str, items))


def rematch(text: str, regex: str, grab: int | list[str] = 1) -> Any:
    """Group `grab` of the first match, or the groups under the names listed; else False."""
    match = re.search(regex, text, re.MULTILINE)
    if not match:
        return False
    if isinstance(grab, list):
        return dict(zip(grab, match.groups(), strict=False))
    return match[grab] if match.re.groups or grab == 0 else True
