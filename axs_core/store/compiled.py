"""Remembers what a YAML file was read as, since importing the parser would double a lookup."""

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

    #: Reads a file. It notes the stamp of each file that it opens, before it opens it.
    Reader = Callable[[str, dict[str, str]], Any]

_FOLDER = os.path.dirname(__file__)


def compiled(
    database: Database, path: str, read: Reader, reader_sources: Sequence[str], key: str = ""
) -> Any:
    """What is remembered is void once a file changes, or the reader does, as after an upgrade.

    `key` tells a second reading of one file from the first.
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


def _read_entry(path: str, stamps: dict[str, str]) -> dict[str, Any]:
    from axs_core.store.entry_yaml import read_entry_yaml

    stamps[path] = stamp(path)
    return read_entry_yaml(path)
