"""A lock file: how to make a result again, and the figures that it should have."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Condition, Query
from axs_core.produce.workspace import RESULTS
from axs_core.recipe.templates import placeholders
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.notices import state_warnings
from axs_core.resolve.outputs import comparable_values, files_checksum, files_fingerprint
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.staleness import INTERPRETER
from axs_core.resolve.upgrade import upgraded_lock
from axs_core.review import own_entries
from axs_core.review.figures import (
    Figure,
    direction_of,
    figures_of,
    is_figure,
    is_number,
    lacking_in,
)
from axs_core.review.repeats import (
    REPEAT,
    combined,
    measurement_times,
    repeats_of,
    shared_by_repeats,
)
from axs_core.review.tolerances import checked_tolerance
from axs_core.store.digests import fingerprint
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.upkeep.selection import refuse_gaps
from axs_core.upkeep.survey import Survey

Lockfile = dict[str, Any]

LOCK_FORMAT = 2
_SECTIONS = ("parameters", "inputs", "dependencies", "recipes", "packages", "hardware", "figures")
_NAMED_TEXTS = ("own_entries", "results", "measurements")
_OTHER_KEYS = ("format", "query", "speed_tolerance", "repeat_queries", "repeats", "accepted")
_LOCKED_FIELDS = ("value", "values", "tolerance", "hardware_bound", "order", "client_limited")


def describe(entry: Entry) -> Lockfile:
    """The lock in memory, with absolute paths and every figure. Checksums are as recorded."""
    record, origin = provenance_of(entry), Origin.of(entry)
    if record is None or origin is None:
        raise AxsError(
            f"{entry} was not made by a recipe, so there is no record of how it was made"
        )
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
    figures = figures_of(entry)  # This may make its companions, such as a score.
    family = dict(_family(origin, "", set()))
    records = [made for kin in family.values() if kin.entry and (made := provenance_of(kin.entry))]
    return {
        "format": LOCK_FORMAT,
        "query": record["query"],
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


def sources_of_figures(entries: list[Entry]) -> Lockfile:
    """The results and the measurements behind them, so that the gate can recognize their reuse."""
    return {
        "results": {str(entry.get_name()): finished_at(entry) for entry in entries},
        "measurements": dict(item for e in entries for item in measurement_times(e).items()),
    }


def write_lock(
    entry: Entry, path: str, speed_tolerance: float | None, with_repeats: bool
) -> Lockfile:
    survey = Survey(entry.store)
    entries = repeats_of(entry) if with_repeats else [entry]
    if with_repeats and len(entries) < 2:
        raise UsageError(
            f"--repeats+ found no repeats of {entry.get_name()}",
            f"Make some with `axs sweep QUERY,label.{REPEAT}:=1:2:3`, and lock one of those.",
        )
    doubts = []
    for each in entries:
        state, reason = survey.inspection.state(each) if each.is_complete else survey.state(each)
        if state not in ("complete", "provisional"):
            name = each.get_name()
            ways_on = f"\nRun `axs update {name}`, or `axs accept {name}` if that does not matter."
            hint = (reason or "") + (ways_on if state == "stale" else "")
            raise AxsError(f"cannot lock {each}, which is {state}", hint)
        doubts += state_warnings(each, state, reason)
    refuse_gaps("these are not independent repeats", shared_by_repeats(entries))
    lock = describe(entry) | sources_of_figures(entries)
    if accepted := [reason for each in entries for reason in survey.inspection.accepted(each)]:
        lock["accepted"] = list(dict.fromkeys(accepted))
    doubts += _removed_needs(entry)
    doubts += [f"{name} has no value, so the lock cannot hold it" for name in lacking_in(entry)]
    entry.store.reporter.warn_or_fail(*doubts)
    lock["speed_tolerance"] = checked_tolerance(speed_tolerance)
    figures = combined(list(map(figures_of, entries))) if with_repeats else lock["figures"]
    lock["figures"] = {
        name: _locked_figure(figure)
        for name, figure in figures.items()
        if figure.get("tolerance") is not None
    }
    if with_repeats:
        lock["repeats"] = len(entries)
    if own := _own_entry_paths(entry, lock, path):
        lock["own_entries"] = own
    for known in lock["inputs"].values():
        known["path"] = _portable(known["path"], path)
    paths = {name: known["path"] for name, known in lock["inputs"].items()}
    lock["query"] = str(with_values(Query.parse(lock["query"]), paths))
    if (repeats := entry.get("repeat_queries")) is not None:  # It was measured somewhere else.
        if not repeats:
            raise AxsError(f"cannot lock {entry}: axs has no query that would repeat it")
        lock |= {section: {} for section in _SECTIONS[:5]} | {"repeat_queries": repeats}
    if lost := _lost_by_replacing(_former_lock(path), lock):
        entry.store.reporter.warn(f"the new {os.path.basename(path)} does not keep {lost}")
    write_object(path, lock)
    return lock


def read_lock(path: str) -> Lockfile:
    try:
        lock = upgraded_lock(read_object(path))
    except FileNotFoundError:
        raise UsageError(f"there is no file {path}", "`ENTRY , lock FILE` writes one.") from None
    if is_number(lock.get("format")) and lock["format"] > LOCK_FORMAT:
        raise AxsError(f"{path} is a lock of format {lock['format']}", "Upgrade axs to read it.")
    if fault := next(_faults(lock), None):
        raise UsageError(f"{path} is not a valid lock file: {fault}", "Correct or rewrite it.")
    for known in lock["inputs"].values():
        known["path"] = os.path.normpath(os.path.join(os.path.dirname(path), known["path"]))
    return lock


def with_values(query: Query, values: dict[str, Any]) -> Query:
    """The query with these values, which replace its own conditions on the same keys."""
    kept = [condition for condition in query if condition.key not in values]
    return Query([*kept, *(Condition(key, "=", value) for key, value in values.items())])


def _locked_figure(figure: Figure) -> Figure:
    fields = {key: figure[key] for key in _LOCKED_FIELDS if key in figure}
    return fields | ({"better": better} if (better := direction_of(figure)) else {})


def _own_entry_paths(entry: Entry, lock: Lockfile, lock_path: str) -> dict[str, str]:
    """Where the user's own recipes and entries are, so that a fresh clone needs no `attach`."""
    origins = filter(None, map(Origin.of, [entry, *(entry.get("companions") or ())]))
    records = [kin.record for origin in origins for _, kin in _family(origin, "", set())]
    names = {record["recipe"]["name"] for record in records}
    names |= {named["name"] for record in records for named in record.get("entries", {}).values()}
    names |= {known["name"] for known in lock["dependencies"].values() if "name" in known}
    own = own_entries.to_record(entry.store, names)
    return {str(each.name): _portable(str(each.path), lock_path) for each in own}


def _entries_behind_figures(entry: Entry) -> dict[str, Any]:
    """For example the task that scored a run. It can explain a difference, but is not an input."""
    companions = sorted(entry.get("companions") or (), key=finished_at)
    records = filter(None, map(provenance_of, companions))
    return {
        f"{made['recipe']['name']} with {name}={named['value']}": {
            "version": 1,
            "fingerprint": named["checksum"],
        }
        for made in records
        for name, named in made.get("entries", {}).items()
        if not named["is_bundled"]
    }


def _family(origin: Origin, role: str, seen: set[str]) -> Iterator[tuple[str, Origin]]:
    """The result and its dependencies, except Python environments, which `packages` covers."""
    seen.add(origin.directory)
    yield role, origin
    for name in origin.record["dependencies"]:
        need = origin.origin_of_need(name)
        if name != INTERPRETER and need and need.directory not in seen:
            yield from _family(need, _within(role, name), seen)


def _within(role: str, name: str) -> str:
    return f"{role}.{name}" if role else name


def _sources(role: str, origin: Origin) -> Iterator[tuple[str, dict[str, Any]]]:
    """The files, folders and probes that the result was made from. Measurements are left out."""
    entry = origin.entry
    record = provenance_of(entry) if entry else None
    if entry and record and "file_name" in entry.own_data():
        pinned = _pinned(origin, entry)
        source = {
            "recipe": record["recipe"]["name"],
            "parameters": {k: v for k, v in origin.parameters.items() if v is not None},
            "pinned": pinned,
            "sha256": files_checksum(entry, record),
            "checksum": files_fingerprint(entry, record),
            "values": fingerprint(comparable_values(entry)),
        }
        yield from [(role or "itself", source)] if role or pinned else []
    for name, known in origin.record["dependencies"].items():
        if not known["is_result"]:
            checksums = {"sha256": known.get("sha256"), "checksum": known["output_hash"]}
            yield _within(role, name), {"name": known["name"], **checksums}
    for name, named in origin.record.get("entries", {}).items():
        if not named["is_bundled"]:
            yield _within(role, name), {"name": named["name"], "checksum": named["checksum"]}
    for name, output in origin.record.get("probes", {}).items():
        probe = {"output": output, "parameters": _parameters_of_probe(origin, name)}
        yield _within(role, f"{name}_probe"), probe
    for name, path in origin.record["inputs"].items():
        is_a_result = origin.input_path(name).startswith(f"{origin.store.work_path}/{RESULTS}/")
        if (role or path.get("is_declared")) and not (path.get("copied") or is_a_result):
            described = _describe_path(origin, name)
            yield _within(role, name), described | {"path": os.path.basename(described["path"])}


def _parameters_of_probe(origin: Origin, name: str) -> dict[str, Any]:
    """Those that its `when` or `run` names. Changing one of them asks for another output."""
    recipe = origin.recipe()
    if (probe := recipe.spec["probes"].get(name) if recipe else None) is None:
        return {}
    named = {condition.key for condition in Query.parse(probe["when"])}
    named.update(*map(placeholders, probe["run"]))
    return {key: value for key, value in origin.parameters.items() if key in named}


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
    """Relative to the lock file if both are in one tree that may move, such as a git checkout."""
    folder = os.path.dirname(os.path.realpath(lock_path))
    checkout = next((p for p in Path(folder, "lock").parents if (p / ".git").exists()), folder)
    trees = [folder, str(checkout), *({os.getcwd()} - {os.sep})]
    is_together = any(os.path.commonpath([tree, path, folder]) == tree for tree in trees)
    return os.path.relpath(path, folder) if is_together else path


def _former_lock(path: str) -> Lockfile:
    """The lock that is about to be replaced, if any. Another kind of file is refused."""
    if not os.path.exists(path) or not os.path.getsize(path):
        return {}
    with suppress(AxsError):
        if {"format", "figures"} <= (former := read_object(path)).keys():
            return upgraded_lock(former)
    raise UsageError(f"{path} exists, and is not a lock file", "Give another name.")


def _lost_by_replacing(former: Lockfile, lock: Lockfile) -> str:
    """The user's choices in the former lock that the new one does not have."""
    if next(_faults(former), None):
        return ""
    lost = [
        f"the {field} of {name} ({old[field]})"
        for name, old in former["figures"].items()
        for field in ("tolerance", "better")
        if field in old and old[field] != lock["figures"].get(name, old).get(field)
    ]
    lost += [f"--{k}" for k in ("repeats", "speed_tolerance") if former.get(k) and not lock.get(k)]
    return ", ".join(lost)


def _faults(lock: Lockfile) -> Iterator[str]:
    if lock.get("format") != LOCK_FORMAT or not isinstance(lock.get("query"), str):
        yield "it needs a format and a query"
    for section in _SECTIONS:
        if not isinstance(lock.get(section), dict):
            yield f"it has no section {section}"
    for key in lock.keys() - {*_SECTIONS, *_NAMED_TEXTS, *_OTHER_KEYS}:
        yield f"it has the unknown key {key!r}"
    if not lock["figures"]:
        yield "it has no figure to compare"
    for name, figure in lock["figures"].items():
        if not (is_figure(figure) and is_number(figure.get("tolerance"))):
            yield f"the figure {name} needs a value and a tolerance, such as 0.01 for 1%"
        elif not all(isinstance(figure.get(key, []), list) for key in ("values", "order")):
            yield f"the `values` and the `order` of the figure {name} must be lists"
    if type(repeats := lock.get("repeats", 1)) is not int or repeats < 1:
        yield "`repeats` must be a whole number, 1 or more"
    for key in _NAMED_TEXTS:
        texts = lock.get(key, {})
        if not (isinstance(texts, dict) and all(isinstance(x, str) for x in texts.values())):
            yield f"`{key}` must map each name to a string"
    for name, known in lock["inputs"].items():
        if not (isinstance(known, dict) and isinstance(known.get("path"), str)):
            yield f"the input {name} needs a path"
    for name, known in lock["dependencies"].items():
        keys = known.keys() if isinstance(known, dict) else set()
        if not ({"name", "path", "output"} & keys or {"recipe", "parameters", "pinned"} <= keys):
            yield f"the dependency {name} is incomplete"
