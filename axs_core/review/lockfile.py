"""A lock: all that it takes to make a result again, and to tell whether it came out the same."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Condition, Query
from axs_core.produce.workspace import RESULTS
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import doubts_about
from axs_core.resolve.outcomes import files_fingerprint, need_record, telling_values
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.search import finished_at, search_for
from axs_core.resolve.staleness import INTERPRETER
from axs_core.review.figures import figures_of, is_figure, is_number
from axs_core.store.digests import fingerprint
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.upkeep.survey import Survey

Lockfile = dict[str, Any]

LOCK_FORMAT = 1
_SECTIONS = ("parameters", "inputs", "dependencies", "recipes", "packages", "hardware", "figures")


def describe(entry: Entry) -> Lockfile:
    """With absolute paths, and every figure. Checksums are those of the time when it was made."""
    record, origin = provenance_of(entry), Origin.of(entry)
    if record is None or origin is None:
        raise AxsError(f"{entry} was not made by a recipe, so its making is not on record")
    inputs = {
        name: _describe_path(origin, name)
        for name, known in record["inputs"].items()
        if not (known.get("copied") or known.get("is_declared"))
    }
    parameters = origin.parameters | origin.entry_values
    if "file_name" not in entry.own_data():  # A download is pinned among the dependencies.
        parameters |= _pinned(origin, entry)
    if "repeat_queries" in entry.own_data():
        parameters = entry.get("settings") or parameters
    figures = figures_of(entry)  # It may make the companions.
    family = dict(_family(origin, "", set()))
    records = [made for kin in family.values() if kin.entry and (made := provenance_of(kin.entry))]
    return {
        "format": LOCK_FORMAT,
        "query": _query(origin),
        "parameters": {k: v for k, v in parameters.items() if v is not None and k not in inputs},
        "inputs": inputs,
        "dependencies": dict(item for pair in family.items() for item in _sources(*pair)),
        "recipes": {
            made["recipe"]["name"]: {k: v for k, v in made["recipe"].items() if k != "name" and v}
            for made in records
        }
        | _entries_behind_figures(entry),
        "packages": {k: v for made in reversed(records) for k, v in made["packages"].items()},
        "hardware": entry.own_data().get("hardware") or record.get("hardware", {}),
        "figures": figures,
    }


def write_lock(entry: Entry, path: str, speed_tolerance: float | None) -> Lockfile:
    survey = Survey(entry.store)
    state, reason = survey.inspection.state(entry) if entry.is_complete else survey.state(entry)
    if state in ("running", "failed", "damaged"):
        raise AxsError(f"cannot lock {entry}, which is {state}", reason or "")
    lock = describe(entry)
    entry.store.reporter.doubt(*doubts_about(entry, state, reason), *_removed_needs(entry))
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


def _query(origin: Origin) -> str:
    try:
        query = Query.parse(origin.record["query"])
    except UsageError:  # Version 0.1.0 stored a lone double quote as it was.
        query = search_for(origin).query
    return str(query if "defaults" in origin.record else redacted(query))


def _entries_behind_figures(entry: Entry) -> dict[str, Any]:
    """Such as the task whose metrics scored a run. It explains a difference, and is no input."""
    companions = sorted(entry.get("companions") or (), key=finished_at)
    records = filter(None, map(provenance_of, companions))
    return {
        f"{made['recipe']['name']} with {name}={named['value']}": {
            "version": 1,
            "digest": named["checksum"],
        }
        for made in records
        for name, named in made.get("entries", {}).items()
        if not named["is_bundled"]
    }


def _family(origin: Origin, role: str, seen: set[str]) -> Iterator[tuple[str, Origin]]:
    """The result and those that it was made from. An environment is told by its packages."""
    seen.add(origin.directory)
    yield role, origin
    for name in origin.record["dependencies"]:
        need = origin.origin_of_need(name)
        if name != INTERPRETER and need and need.directory not in seen:
            yield from _family(need, _within(role, name), seen)


def _within(role: str, name: str) -> str:
    return f"{role}.{name}" if role else name


def _sources(role: str, origin: Origin) -> Iterator[tuple[str, dict[str, Any]]]:
    """The files and folders that were read, as opposed to further measurements."""
    entry = origin.entry
    record = provenance_of(entry) if entry else None
    if entry and record and "file_name" in entry.own_data():
        pinned = _pinned(origin, entry)
        source = {
            "recipe": record["recipe"]["name"],
            "parameters": {k: v for k, v in origin.parameters.items() if v is not None},
            "pinned": pinned,
            "sha256": record["content"],
            "checksum": files_fingerprint(entry),
            "values": fingerprint(telling_values(entry)),
        }
        yield from [(role or "itself", source)] if role or pinned else []
    for name, known in origin.record["dependencies"].items():
        if not known.get("content"):
            if "outcome" not in known and (written := origin.need(name)):
                known = need_record(written)
            checksums = {"sha256": known.get("sha256"), "checksum": known.get("outcome")}
            yield _within(role, name), {"name": known["name"], **checksums}
    for name, named in origin.record.get("entries", {}).items():
        if not named["is_bundled"]:
            yield _within(role, name), {"name": named["name"], "checksum": named["checksum"]}
    for name, path in origin.record["inputs"].items():
        is_a_result = origin.input_path(name).startswith(f"{origin.store.work_path}/{RESULTS}/")
        if (role or path.get("is_declared")) and not (path.get("copied") or is_a_result):
            described = _describe_path(origin, name)
            yield _within(role, name), described | {"path": os.path.basename(described["path"])}


def _describe_path(origin: Origin, name: str) -> dict[str, Any]:
    known = origin.record["inputs"][name]
    links = {"links": known["links"]} if "links" in known else {}
    return {"path": origin.input_path(name), "sha256": known["sha256"], **links}


def _pinned(origin: Origin, entry: Entry) -> dict[str, Any]:
    recipe = origin.recipe()
    parameters = recipe.parameters.values() if recipe else ()
    values = {p.name: entry.own_data().get(p.pinned_by) for p in parameters if p.pinned_by}
    return {name: value for name, value in values.items() if value is not None}


def _removed_needs(entry: Entry) -> Iterator[str]:
    origin = Origin.of(entry)
    for role, member in _family(origin, "", set()) if origin else ():
        if member.entry is None:
            yield f"its {role}, {member.name}, has been removed, so the lock cannot pin it"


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
        if not ({"name", "path"} & keys or {"recipe", "parameters", "pinned"} <= keys):
            yield f"the dependency {name} is incomplete"
