"""Describes a result as a lock, and writes lock files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Query
from axs_core.produce.workspace import RESULTS
from axs_core.recipe.request import REPEAT
from axs_core.recipe.templates import placeholders
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.notices import state_warnings
from axs_core.resolve.outputs import comparable_values, files_checksum, files_fingerprint
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.records import RecipeRecord
from axs_core.resolve.staleness import INTERPRETER
from axs_core.review import own_entries
from axs_core.review.figures import direction_of, figures_of, missing_figures
from axs_core.review.lockfile import Lock, RecipeVersion, Source, lock_to_replace, with_values
from axs_core.review.repeats import (
    combined,
    measurement_times,
    repeats_of,
    shared_measurement_warnings,
)
from axs_core.review.tolerances import checked_tolerance
from axs_core.store.digests import fingerprint
from axs_core.store.entry import Entry
from axs_core.store.files import write_object
from axs_core.upkeep.selection import refuse_gaps
from axs_core.upkeep.survey import Survey


def describe(entry: Entry) -> Lock:
    """Unlike a lock file, this has absolute paths and every figure. Checksums are as recorded."""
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
    tree = dict(_dependency_tree(origin, "", set()))
    records = [made for node in tree.values() if node.entry and (made := provenance_of(node.entry))]
    return Lock(
        query=record["query"],
        parameters={k: v for k, v in parameters.items() if v is not None and k not in inputs},
        inputs=inputs,
        dependencies=dict(item for pair in tree.items() for item in _sources(*pair)),
        recipes={each["recipe"]["name"]: _version(each["recipe"]) for each in records}
        | _entries_behind_figures(entry),
        packages={k: v for each in reversed(records) for k, v in each["packages"].items()},
        hardware=entry.own_data().get("hardware") or record["hardware"],
        figures=figures,
    )


def with_results(lock: Lock, entries: list[Entry]) -> Lock:
    """Records which results, and which measurements behind them, gave the figures."""
    return replace(
        lock,
        results={str(entry.get_name()): finished_at(entry) for entry in entries},
        measurements=dict(item for entry in entries for item in measurement_times(entry).items()),
    )


def write_lock(entry: Entry, path: str, speed_tolerance: float | None, with_repeats: bool) -> Lock:
    survey = Survey(entry.store)
    entries = repeats_of(entry) if with_repeats else [entry]
    if with_repeats and len(entries) < 2:
        raise UsageError(
            f"--repeats+ found no repeats of {entry.get_name()}",
            f"Make some with `axs sweep QUERY,label.{REPEAT}:=1:2:3`, and lock one of those.",
        )
    warnings = [warning for each in entries for warning in _require_current(each, survey)]
    refuse_gaps("these are not independent repeats", shared_measurement_warnings(entries))
    lock = describe(entry)
    warnings += _removed_needs(entry)
    warnings += [f"{n} has no value, so the lock cannot hold it" for n in missing_figures(entry)]
    entry.store.reporter.warn_or_fail(*warnings)

    figures = combined(list(map(figures_of, entries)))
    paths = {name: _portable(source["path"], path) for name, source in lock.inputs.items()}
    accepted = (reason for each in entries for reason in survey.inspection.accepted(each))
    own_paths = _own_entry_paths(entry, lock, path)
    query = str(with_values(Query.parse(lock.query), paths))
    if (queries := entry.get("repeat_queries")) is not None:  # It was measured somewhere else.
        if not queries:
            raise AxsError(f"cannot lock {entry}: axs has no query that would repeat it")
        lock = Lock(query, hardware=lock.hardware, repeat_queries=queries)
    lock = replace(
        with_results(lock, entries),
        query=query,
        inputs={name: source | {"path": paths[name]} for name, source in lock.inputs.items()},
        figures={name: f for name, f in figures.items() if f.tolerance is not None},
        accepted=list(dict.fromkeys(accepted)),
        speed_tolerance=checked_tolerance(speed_tolerance),
        repeats=len(entries) if with_repeats else None,
        own_entries=own_paths,
    )
    if not lock.figures:
        hint = "Report a figure, or correct the names under `figures` in its recipe."
        raise AxsError(f"cannot lock {entry}: it has no figure with a tolerance", hint)
    if (former := lock_to_replace(path)) and (lost := ", ".join(_lost_choices(former, lock))):
        entry.store.reporter.warn(f"the new {os.path.basename(path)} does not keep {lost}")
    write_object(path, lock.as_json())
    return lock


def _require_current(entry: Entry, survey: Survey) -> list[str]:
    """Returns the warnings about a result that can be locked."""
    state, reason = survey.inspection.state(entry) if entry.is_complete else survey.state(entry)
    if state not in ("complete", "provisional"):
        name = entry.get_name()
        advice = f"\nRun `axs update {name}`, or `axs accept {name}` if that does not matter."
        hint = (reason or "") + (advice if state == "stale" else "")
        raise AxsError(f"cannot lock {entry}, which is {state}", hint)
    return list(state_warnings(entry, state, reason))


def _version(recipe: RecipeRecord) -> RecipeVersion:
    version: RecipeVersion = {"version": recipe["version"]}
    for key in ("revision", "fingerprint", "collection"):
        if value := recipe[key]:
            version[key] = value
    return version


def _own_entry_paths(entry: Entry, lock: Lock, lock_path: str) -> dict[str, str]:
    """Where the user's own recipes and entries are, so that a fresh clone needs no `attach`."""
    origins = filter(None, map(Origin.of, [entry, *(entry.get("companions") or ())]))
    records = [node.record for origin in origins for _, node in _dependency_tree(origin, "", set())]
    names = {record["recipe"]["name"] for record in records}
    names |= {named["name"] for record in records for named in record["entries"].values()}
    names |= {known["name"] for known in lock.dependencies.values() if "name" in known}
    own = own_entries.to_record(entry.store, names)
    return {str(each.name): _portable(str(each.path), lock_path) for each in own}


def _entries_behind_figures(entry: Entry) -> dict[str, RecipeVersion]:
    """For example the task that scored a run. It can explain a difference, but is not an input."""
    companions = sorted(entry.get("companions") or (), key=finished_at)
    records = filter(None, map(provenance_of, companions))
    return {
        f"{made['recipe']['name']} with {name}={named['value']}": {
            "version": 1,
            "fingerprint": named["checksum"],
        }
        for made in records
        for name, named in made["entries"].items()
        if not named["is_bundled"]
    }


def _dependency_tree(origin: Origin, role: str, seen: set[str]) -> Iterator[tuple[str, Origin]]:
    """The result and its dependencies, except Python environments, which `packages` covers."""
    seen.add(origin.directory)
    yield role, origin
    for name in origin.record["dependencies"]:
        need = origin.origin_of_need(name)
        if name != INTERPRETER and need and need.directory not in seen:
            yield from _dependency_tree(need, _within(role, name), seen)


def _within(role: str, name: str) -> str:
    return f"{role}.{name}" if role else name


def _sources(role: str, origin: Origin) -> Iterator[tuple[str, Source]]:
    """The files, folders and probes that the result was made from. Measurements are left out."""
    entry = origin.entry
    record = provenance_of(entry) if entry else None
    if entry and record and "file_name" in entry.own_data():
        pinned = _pinned(origin, entry)
        source: Source = {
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
            written: Source = {"name": known["name"], "sha256": known.get("sha256")}
            yield _within(role, name), written | {"checksum": known["output_hash"]}
    for name, named in origin.record["entries"].items():
        if not named["is_bundled"]:
            yield _within(role, name), {"name": named["name"], "checksum": named["checksum"]}
    for name, output in origin.record["probes"].items():
        probe: Source = {"output": output, "parameters": _parameters_of_probe(origin, name)}
        yield _within(role, f"{name}_probe"), probe
    for name, path in origin.record["inputs"].items():
        is_a_result = origin.input_path(name).startswith(f"{origin.store.work_path}/{RESULTS}/")
        if (role or path.get("is_declared")) and not (path.get("copied") or is_a_result):
            described = _describe_path(origin, name)
            yield _within(role, name), described | {"path": os.path.basename(described["path"])}


def _parameters_of_probe(origin: Origin, name: str) -> dict[str, object]:
    """Those that its `when` or `run` names. Changing one of them asks for another output."""
    recipe = origin.recipe()
    if (probe := recipe.spec["probes"].get(name) if recipe else None) is None:
        return {}
    named = {condition.key for condition in Query.parse(probe["when"])}
    named.update(*map(placeholders, probe["run"]))
    return {key: value for key, value in origin.parameters.items() if key in named}


def _describe_path(origin: Origin, name: str) -> Source:
    record = origin.record["inputs"][name]
    source: Source = {"path": origin.input_path(name), "sha256": record["sha256"]}
    return source | {"links": record["links"]} if "links" in record else source


def _pinned(origin: Origin, entry: Entry) -> dict[str, object]:
    recipe = origin.recipe()
    parameters = recipe.parameters.values() if recipe else ()
    values = {p.name: entry.own_data().get(p.pinned_by) for p in parameters if p.pinned_by}
    return {name: value for name, value in values.items() if value is not None}


def _removed_needs(entry: Entry) -> Iterator[str]:
    origin = Origin.of(entry)
    for role, member in _dependency_tree(origin, "", set()) if origin else ():
        if member.entry is None:
            yield f"its {role}, {member.name}, has been removed, so the lock cannot pin it"


def _portable(path: str, lock_path: str) -> str:
    """Relative to the lock file if both are in one tree that may move, such as a git checkout."""
    folder = os.path.dirname(os.path.realpath(lock_path))
    checkout = next((p for p in Path(folder, "lock").parents if (p / ".git").exists()), folder)
    trees = [folder, str(checkout), *({os.getcwd()} - {os.sep})]
    is_together = any(os.path.commonpath([tree, path, folder]) == tree for tree in trees)
    return os.path.relpath(path, folder) if is_together else path


def _lost_choices(former: Lock, lock: Lock) -> Iterator[str]:
    """The user's choices in the former lock that the new one does not have."""
    for name, old in former.figures.items():
        new = lock.figures.get(name, old)
        if old.tolerance != new.tolerance:
            yield f"the tolerance of {name} ({old.tolerance})"
        if old.better not in (None, direction_of(new)):
            yield f"the direction of {name} ({old.better})"
    if former.repeats and not lock.repeats:
        yield "--repeats"
    if former.speed_tolerance and not lock.speed_tolerance:
        yield "--speed_tolerance"
