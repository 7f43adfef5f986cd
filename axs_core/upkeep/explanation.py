"""`why` and `log`: how an entry came to be, and what it was made from."""

from __future__ import annotations

from typing import cast

from axs_core.errors import AxsError
from axs_core.language.expressions import evaluate
from axs_core.resolve.provenance import Origin, provenance_of, warnings_of
from axs_core.store.entry import Entry
from axs_core.store.files import LOG_FILE
from axs_core.upkeep.catalog import describe_entry
from axs_core.upkeep.rows import Explanation
from axs_core.upkeep.survey import Survey


def explain(entry: Entry, survey: Survey, explained: set[Entry] | None = None) -> Explanation:
    """Describe an entry and its dependencies.

    A shared dependency is described in full only once.
    """
    explained = set() if explained is None else explained
    summary = cast(Explanation, describe_entry(entry, survey))
    record, origin = provenance_of(entry), Origin.of(entry)
    if entry in explained:
        return summary | {"dependencies": {}}
    explained.add(entry)
    if record is None or origin is None:
        finished = evaluate(entry.own_data().get("__completed"), entry)
        return {**summary, "recipe": None, "finished": finished or None, "dependencies": {}}

    dependencies: dict[str, Explanation] = {}
    for role, known in record["dependencies"].items():
        dependency = origin.need(role)
        gone: Explanation = {"name": known["name"], "state": "removed", "dependencies": {}}
        dependencies[role] = explain(dependency, survey, explained) if dependency else gone
    inputs = {
        name: {
            "path": origin.input_path(name),
            "sha256": known["sha256"],
        }
        for name, known in record["inputs"].items()
    }
    return {
        **summary,
        "recipe": record["recipe"],
        "packages": record["packages"],
        "host": record["host"],
        "started": record["started"],
        "finished": record.get("finished"),
        "adopted": record["adopted"],
        "files": record.get("files"),
        "parameters": origin.parameters,
        "inputs": inputs,
        "entries": record["entries"],
        "probes": record["probes"],
        "fetched_from": entry.own_data().get("fetched_from"),
        "accepted": survey.inspection.accepted(entry),
        "warnings": warnings_of(record),
        "dependencies": dependencies,
    }


def log_of(entry: Entry) -> str:
    """Return what the entry's program has printed so far."""
    try:
        with open(entry.get_path(LOG_FILE), encoding="utf-8", errors="replace") as log:
            return log.read().removesuffix("\n")
    except FileNotFoundError:
        raise AxsError(f"{entry} has no log", "Only a recipe's result has one.") from None
