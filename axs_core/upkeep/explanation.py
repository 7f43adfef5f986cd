"""`why`: how an entry came to be, and what it was made from."""

from __future__ import annotations

import os
from typing import Any

from axs_core.language.expressions import evaluate
from axs_core.resolve.provenance import provenance_of
from axs_core.store.entry import Entry
from axs_core.upkeep.catalog import describe_entry

_SHOWN = ("recipe", "parameters", "packages", "host", "started", "finished", "adopted", "files")


def explain(entry: Entry, explained: set[Entry] | None = None) -> dict[str, Any]:
    """A dependency that several share is explained where it first appears."""
    explained = set() if explained is None else explained
    summary = describe_entry(entry)
    record = provenance_of(entry)
    if entry in explained:
        return summary | {"dependencies": {}}
    explained.add(entry)
    if record is None:
        finished = evaluate(entry.own_data().get("__completed"), entry)
        return summary | {"recipe": None, "finished": finished or None, "dependencies": {}}

    dependencies = {}
    for role, known in record["dependencies"].items():
        dependency = entry.store.find_entry(known["name"])
        gone = {"name": known["name"], "state": "removed", "dependencies": {}}
        dependencies[role] = explain(dependency, explained) if dependency else gone
    inputs = {
        name: {
            "path": os.path.normpath(os.path.join(entry.directory, known["path"])),
            "sha256": known["sha256"],
        }
        for name, known in record["inputs"].items()
    }
    return {
        **summary,
        **{key: record.get(key) for key in _SHOWN},
        "inputs": inputs,
        "fetched_from": entry.own_data().get("fetched_from"),
        "warnings": [caveat["message"] for caveat in record.get("caveats", ())],
        "dependencies": dependencies,
    }
