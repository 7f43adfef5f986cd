"""What differs between two results, or between a lock and its reproduction."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from axs_core.recipe.credentials import redact_named
from axs_core.review.figures import are_equal
from axs_core.review.lockfile import Lockfile
from axs_core.store.entry import Entry

Record = dict[str, Any]
Rows = list[dict[str, Any]]


def diff(first: Lockfile, second: Lockfile, entries: list[Entry], most_rows: int) -> dict[str, Any]:
    """The responses are compared too, if `entries` holds the result behind each side."""
    locks = first, second
    figures = [{name: f["value"] for name, f in lock["figures"].items()} for lock in locks]
    responses = list(map(_responses, entries)) if len(entries) == 2 else [{}, {}]
    shared = [key for key in responses[0] if key in responses[1]]
    rows = [row for key in shared if (row := _unequal(key, responses[0][key], responses[1][key]))]
    return {
        "differences": [*differences(*locks), *_compare("figure", *figures)],
        "rows_compared": len(shared),
        "rows_that_differ": len(rows),
        "rows": rows[:most_rows],
    }


def differences(first: Lockfile, second: Lockfile) -> Rows:
    """Every difference except those between figures."""
    sources = [lock["inputs"] | lock["dependencies"] for lock in (first, second)]
    pins = [
        {
            f"{role} {k}": v
            for role, known in some.items()
            for k, v in known.get("pinned", {}).items()
        }
        for some in sources
    ]
    return [
        *_compare("setting", *(redact_named("", lock["parameters"]) for lock in (first, second))),
        *_compare_records("input", sources[0], sources[1], _checksums),
        *_compare("input", pins[0], pins[1]),
        *_compare_records("values", sources[0], sources[1], _values),
        *_compare_records("recipe", first["recipes"], second["recipes"], _versions),
        *_compare("package", first["packages"], second["packages"]),
        *_compare("hardware", first["hardware"], second["hardware"]),
    ]


def _compare_records(
    kind: str, first: Lockfile, second: Lockfile, summarize: Callable[[Record, Record], Any]
) -> Iterator[dict[str, Any]]:
    """Two records are compared by the fields that both have, since an older lock has fewer."""
    return _compare(
        kind,
        {name: summarize(known, second.get(name, {})) for name, known in first.items()},
        {name: summarize(known, first.get(name, {})) for name, known in second.items()},
    )


def _checksums(known: Record, other: Record) -> Any:
    def differs_in(key: str) -> bool:
        return None not in (known.get(key), other.get(key)) and known[key] != other[key]

    if "output" in known:
        return known["output"]
    if known.get("checksum") and known["checksum"] == other.get("checksum"):
        return known["checksum"]  # The files are the same, even if their names differ.
    key = next(filter(differs_in, ("sha256", "checksum", "links")), "sha256")
    return known.get(key)


def _values(known: Record, other: Record) -> Any:
    return known.get("values") if "values" in other else None


def _versions(known: Record, other: Record) -> str:
    keys = (key for key in ("revision", "fingerprint") if key in known and key in other)
    return f"{known.get('version')} ({str(known.get(next(keys, ''), 'unknown'))[:12]})"


def _compare(kind: str, first: dict[str, Any], second: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for name in first | second:
        if not are_equal(first.get(name), second.get(name)):
            yield {"kind": kind, "name": name, "first": first.get(name), "second": second.get(name)}


def _responses(entry: Entry) -> dict[str, str]:
    """Keyed by id if the ids are unique, because a short run renumbers its rows."""
    if not (path := entry.get("responses_path")):
        return {}
    with open(path, encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]
    ids = Counter(str(record.get("id")) for record in records)
    key = "id" if len(ids) == len(records) and "None" not in ids else "row"
    return {str(record[key]): record["response"] for record in records}


def _unequal(key: str, first: str, second: str) -> dict[str, Any] | None:
    return None if first == second else {"row": key, "first": first, "second": second}
