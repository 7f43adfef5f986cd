"""What differs between two results, or between a lock and its reproduction."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from axs_core.review.lockfile import Lockfile, describe
from axs_core.store.entry import Entry

Rows = list[dict[str, Any]]


def diff(first: Entry, second: Entry, most_rows: int) -> dict[str, Any]:
    locks = describe(first), describe(second)
    figures = ({name: f["value"] for name, f in lock["figures"].items()} for lock in locks)
    responses = _responses(first), _responses(second)
    shared = [key for key in responses[0] if key in responses[1]]
    rows = [row for key in shared if (row := _unequal(key, responses[0][key], responses[1][key]))]
    return {
        "names": [first.get_name(), second.get_name()],
        "differences": [*differences(*locks), *_compare("figure", *figures)],
        "rows_compared": len(shared),
        "rows_that_differ": len(rows),
        "rows": rows[:most_rows],
    }


def differences(first: Lockfile, second: Lockfile) -> Rows:
    """In all but the figures."""
    facts = _facts(first), _facts(second)
    return [row for kind in facts[0] for row in _compare(kind, facts[0][kind], facts[1][kind])]


def _facts(lock: Lockfile) -> dict[str, dict[str, Any]]:
    inputs = {name: known.get("sha256") for name, known in lock["inputs"].items()}
    for role, known in lock["dependencies"].items():
        inputs[role] = known.get("sha256")
        inputs |= {f"{role} {name}": value for name, value in known.get("pinned", {}).items()}
    recipes = {
        name: f"{known.get('version')} ({str(known.get('digest'))[:12]})"
        for name, known in lock["recipes"].items()
    }
    return {
        "setting": lock["parameters"],
        "input": inputs,
        "recipe": recipes,
        "package": lock["packages"],
        "hardware": lock["hardware"],
    }


def _compare(kind: str, first: dict[str, Any], second: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name in first | second:
        if first.get(name) != second.get(name):
            yield {"kind": kind, "name": name, "first": first.get(name), "second": second.get(name)}


def _responses(entry: Entry) -> dict[str, str]:
    """By id where each row has its own, since a short run numbers its rows afresh."""
    if not (path := entry.get("responses_path")):
        return {}
    with open(path, encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    ids = Counter(str(record.get("id")) for record in records)
    key = "id" if len(ids) == len(records) and "None" not in ids else "row"
    return {str(record[key]): record["response"] for record in records}


def _unequal(key: str, first: str, second: str) -> dict[str, Any] | None:
    return None if first == second else {"row": key, "first": first, "second": second}
