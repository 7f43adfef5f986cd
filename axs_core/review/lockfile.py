"""A lock: all that it takes to make a result again, and to tell whether it came out the same."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Condition, Query
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.provenance import provenance_of
from axs_core.review.figures import figures_of, is_figure, is_number
from axs_core.store.digests import content_digest
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.upkeep.catalog import dependencies_of, state_of

Lockfile = dict[str, Any]

LOCK_FORMAT = 1
_SECTIONS = ("parameters", "inputs", "dependencies", "recipes", "packages", "hardware", "figures")


def describe(entry: Entry) -> Lockfile:
    """With absolute paths, and every figure."""
    record = provenance_of(entry)
    if record is None:
        raise AxsError(f"{entry} was not made by a recipe, so its making is not on record")
    inputs = {
        name: {"path": os.path.normpath(entry.get_path(known["path"])), "sha256": known["sha256"]}
        for name, known in record["inputs"].items()
        if not known.get("copied")
    }
    parameters = record["parameters"]
    if "repeat_queries" in entry.own_data():
        parameters = entry.get("settings") or parameters
    family = dict(_family(entry, "", set()))
    records = [made for member in family.values() if (made := provenance_of(member))]
    return {
        "format": LOCK_FORMAT,
        "query": record["query"],
        "parameters": {
            name: value
            for name, value in parameters.items()
            if value is not None and name not in inputs
        },
        "inputs": inputs,
        "dependencies": {
            role or "itself": _describe_source(member)
            for role, member in family.items()
            if _is_source(member) and (role or _pinned(member))
        },
        "recipes": {
            made["recipe"]["name"]: {key: made["recipe"][key] for key in ("version", "digest")}
            for made in records
        },
        "packages": {k: v for made in reversed(records) for k, v in made["packages"].items()},
        "hardware": entry.own_data().get("hardware") or record.get("hardware", {}),
        "figures": figures_of(entry),
    }


def write_lock(entry: Entry, path: str, speed_tolerance: float | None) -> Lockfile:
    state, reason = state_of(entry)
    if state in ("running", "failed", "damaged"):
        raise AxsError(f"cannot lock {entry}, which is {state}", reason or "")
    lock = describe(entry)
    lock["speed_tolerance"] = checked_tolerance(speed_tolerance)
    lock["figures"] = {
        name: {
            key: figure[key] for key in ("value", "tolerance", "hardware_bound") if key in figure
        }
        for name, figure in lock["figures"].items()
        if figure.get("tolerance") is not None
    }
    for known in lock["inputs"].values():
        known["path"] = _portable(known["path"], path)
    paths = {name: known["path"] for name, known in lock["inputs"].items()}
    lock["query"] = str(with_values(Query.parse(lock["query"]), paths))
    if (repeats := entry.get("repeat_queries")) is not None:  # It was measured somewhere else.
        if not repeats:
            raise AxsError(f"cannot lock {entry}: no query repeats it here")
        lock |= {section: {} for section in _SECTIONS[:5]} | {"repeat_queries": repeats}
    _refuse_to_overwrite_another_file(path)
    write_object(path, lock)
    return lock


def read_lock(path: str) -> Lockfile:
    try:
        lock = read_object(path)
    except FileNotFoundError:
        raise UsageError(f"there is no file {path}", "`ENTRY , lock FILE` writes one.") from None
    if is_number(lock.get("format")) and lock["format"] > LOCK_FORMAT:
        raise AxsError(f"{path} is a lock of format {lock['format']}", "Upgrade axs to read it.")
    if fault := next(_faults(lock), None):
        raise UsageError(f"{path} is not a whole lock: {fault}", "Write it again, or correct it.")
    for known in lock["inputs"].values():
        known["path"] = os.path.normpath(os.path.join(os.path.dirname(path), known["path"]))
    return lock


def with_values(query: Query, values: dict[str, Any]) -> Query:
    """These values, in place of whatever the query says of their keys."""
    kept = [condition for condition in query if condition.key not in values]
    return Query([*kept, *(Condition(key, "=", value) for key, value in values.items())])


def checked_tolerance(tolerance: Any) -> float | None:
    if tolerance is not None and not (is_number(tolerance) and tolerance >= 0):
        raise UsageError(f"a tolerance is a share such as 0.2, not {tolerance!r}")
    return None if tolerance is None else float(tolerance)


def _family(entry: Entry, role: str, seen: set[Entry]) -> Iterator[tuple[str, Entry]]:
    """The entry and all that it was made from. An environment is told by its packages instead."""
    seen.add(entry)
    yield role, entry
    inputs = (provenance_of(entry) or {}).get("inputs", {})
    for name, dependency in dependencies_of(entry).items():
        if name != "python" and name not in inputs and dependency not in seen:
            yield from _family(dependency, f"{role}.{name}" if role else name, seen)


def _is_source(entry: Entry) -> bool:
    """Whether it is a file or folder that was read, and not one more measurement."""
    return "file_name" in entry.own_data() or provenance_of(entry) is None


def _describe_source(entry: Entry) -> dict[str, Any]:
    record = provenance_of(entry)
    if record is None:
        digest = content_digest(entry.call("get_path"), entry.store)
        return {"name": entry.get_name(), "sha256": digest}
    return {
        "recipe": record["recipe"]["name"],
        "parameters": {k: v for k, v in record["parameters"].items() if v is not None},
        "pinned": _pinned(entry),
        "sha256": record["content"],
    }


def _pinned(entry: Entry) -> dict[str, Any]:
    record = provenance_of(entry)
    maker = entry.store.find_entry(record["recipe"]["name"]) if record else None
    parameters = recipe_of(maker).parameters.values() if maker and maker.is_recipe else ()
    values = {p.name: entry.own_data().get(p.pinned_by) for p in parameters if p.pinned_by}
    return {name: value for name, value in values.items() if value is not None}


def _portable(path: str, lock_path: str) -> str:
    """Relative to the lock if both are in one tree that may move, such as a checkout."""
    folder = os.path.dirname(os.path.realpath(lock_path))
    is_together = os.path.commonpath([path, folder]) == folder or all(
        place.startswith(os.getcwd() + os.sep) for place in (path, folder)
    )
    return os.path.relpath(path, folder) if is_together else path


def _refuse_to_overwrite_another_file(path: str) -> None:
    try:
        is_free = not os.path.exists(path) or not os.path.getsize(path)
        is_lock = is_free or {"format", "figures"} <= read_object(path).keys()
    except AxsError:
        is_lock = False
    if not is_lock:
        raise UsageError(f"{path} exists, and is no lock", "Give another name.")


def _faults(lock: Lockfile) -> Iterator[str]:
    if lock.get("format") != LOCK_FORMAT or not isinstance(lock.get("query"), str):
        yield "it needs a format and a query"
    for section in _SECTIONS:
        if not isinstance(lock.get(section), dict):
            yield f"it has no section {section}"
    for key in lock.keys() - {*_SECTIONS, "format", "query", "speed_tolerance", "repeat_queries"}:
        yield f"it has the unknown key {key!r}"
    if not lock["figures"]:
        yield "it has no figure to compare"
    for name, figure in lock["figures"].items():
        if not (is_figure(figure) and is_number(figure.get("tolerance"))):
            yield f"the figure {name} needs a value and a tolerance"
    for name, known in lock["inputs"].items():
        if not (isinstance(known, dict) and isinstance(known.get("path"), str)):
            yield f"the input {name} needs a path"
    for name, known in lock["dependencies"].items():
        keys = known.keys() if isinstance(known, dict) else set()
        if not ("name" in keys or {"recipe", "parameters", "pinned"} <= keys):
            yield f"the dependency {name} is incomplete"
