"""Caches parsed YAML files, because importing the parser would double the time of a lookup."""

from __future__ import annotations

import json
import os

from axs_core.errors import AxsError
from axs_core.store.files import joint_stamp, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from axs_core.store.database import Database

    #: Parses a file. It records the stamp of each file that it reads, before opening that file.
    Reader = Callable[[str, dict[str, str]], Any]

_FOLDER = os.path.dirname(__file__)


def compiled(
    database: Database, path: str, read: Reader, reader_sources: Sequence[str], key: str = ""
) -> Any:
    """Return `read(path)`, cached until one of its files or the reader's own source changes.

    `key` replaces the path as the cache key, for a file that is parsed in more than one way.
    """
    known, text = database.recall("compiled", key or path)
    outcome = json.loads(text) if known else None
    if outcome is None or known != joint_stamp(*outcome["files"], *reader_sources):
        stamps: dict[str, str] = {}
        try:
            outcome = {"value": read(path, stamps)}
        except AxsError as error:
            outcome = {"error": [error.message, error.hint]}
        outcome["files"] = list(stamps)
        parts = [*stamps.values(), joint_stamp(*reader_sources)]
        database.remember(
            "compiled", key or path, " ".join(parts) if all(parts) else "", json.dumps(outcome)
        )
    if "error" in outcome:
        raise AxsError(*outcome["error"])
    return outcome["value"]


def load_entry_yaml(database: Database, path: str) -> dict[str, Any]:
    data: dict[str, Any] = compiled(database, path, _read_entry, [f"{_FOLDER}/entry_yaml.py"])
    return data


def _read_entry(path: str, stamps: dict[str, str]) -> dict[str, object]:
    from axs_core.store.entry_yaml import read_entry_yaml

    stamps[path] = stamp(path)
    return read_entry_yaml(path)
