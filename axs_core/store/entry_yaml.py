"""Reads an `entry.yaml` into the data that a `data_axs.json` would hold."""

from __future__ import annotations

import json
import math
import re
from typing import Any

from axs_core.errors import UsageError
from axs_core.language.query import TAG, Query
from axs_core.store.yaml_nodes import Node, read_yaml

_OUR_KEYS = ("tags", "query", "file_name", "summary")
_JSON_NUMBER = r"-?(0|[1-9][0-9]{0,100})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?"


def read_entry_yaml(path: str) -> dict[str, Any]:
    data: dict[str, object] = {}
    for written, node in read_yaml(path).mapping("an entry").items():
        key = written.lower() if written.lower() in _OUR_KEYS else written
        if key in data:
            raise node.error(f"{key} is given twice", "Keep one.")
        if key.startswith("__") or key == "_recipe":
            raise node.error(f"{key} is a name that axs reserves", "Rename it.")
        if key == "tags":
            data[key] = _tags(node)
        elif key in _OUR_KEYS and isinstance(node.value, str):
            data[key] = node.value.strip()
        else:
            data[key] = _value(node)
    return data


def _tags(node: Node) -> list[str]:
    """Read tags from a list, or from comma-separated text."""
    texts = [item.text("a tag") for item in node.items()]
    tags = [tag.strip() for text in texts for tag in text.split(",") if tag.strip()]
    for tag in tags:
        try:
            is_tag = [condition.op for condition in Query.parse(tag)] == [TAG]
        except UsageError:
            is_tag = False
        if not is_tag:
            raise node.error(
                f"{tag!r} is not a valid tag",
                "A tag may contain letters, digits, _ and -. Put commas between tags.",
            )
    return tags


def _value(node: Node) -> object:
    """A scalar is text unless JSON would read it as something else, so `no` and `010` are text."""
    if isinstance(node.value, list):
        return [_value(item) for item in node.value]
    if isinstance(node.value, dict):
        return {key: _value(item) for key, item in node.value.items()}
    if node.value is None or node.is_quoted:
        return node.value
    if node.value.lower() in ("true", "false"):
        return node.value.lower() == "true"
    if re.fullmatch(_JSON_NUMBER, node.value) and math.isfinite(number := json.loads(node.value)):
        return number
    return node.value
