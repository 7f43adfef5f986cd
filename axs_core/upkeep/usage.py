"""Finds the entries that an entry uses, from its provenance or from names in its data."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator

from axs_core.produce.classic.rule import CLASSIC_NEEDS
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.store.entry import Entry, to_references

_BOUNDARIES = re.compile(r"""[\s"'/,=:;\\]+""")


def dependencies_of(entry: Entry) -> dict[str, Entry]:
    """The dependencies that still exist, by role, including entries that contain an input file."""
    origin, store = Origin.of(entry), entry.store
    if origin is None:
        names = entry.own_data().get(CLASSIC_NEEDS, ())
        found = {name: store.find_entry(name) for name in names}
    else:
        found = {role: origin.need(role) for role in origin.record["dependencies"]}
        for role in origin.record["inputs"].keys() - found.keys():
            found[role] = holder_of(origin.input_path(role), entry)
    return {role: used for role, used in found.items() if used and not used.is_collection}


def companions_of(entry: Entry) -> list[Entry]:
    """The results that belong with this one, as a run's scores do."""
    return list(entry.get("companions") or ()) if provenance_of(entry) else []


def holder_of(path: str, beside: Entry) -> Entry | None:
    """The entry of the work collection whose directory contains the path."""
    store = beside.store
    if not path.startswith(store.work_path + os.sep):
        return None
    parts = path[len(store.work_path) + 1 :].split(os.sep)
    for depth, name in enumerate(parts[:2], 1):
        entry = store.find_by_name(store.work_collection(), name, thorough=False)
        is_there = entry and entry.path == os.path.join(store.work_path, *parts[:depth])
        if entry and is_there and not (entry.is_collection or entry.is_recipe):
            return entry
    return None


def users_by_name(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """For each name, the entries whose data holds it: as a need, in a formula or in a path."""
    by_name: dict[str, list[Entry]] = {}
    for entry in entries:
        for name in names_in(entry) - {entry.name}:
            by_name.setdefault(name, []).append(entry)
    return by_name


def names_in(entry: Entry) -> set[str]:
    """Every word in the entry's data and link targets that could be another entry's name."""
    data = {key: value for key, value in entry.own_data().items() if key != "__provenance"}
    whole: list[str] = []
    if origin := Origin.of(entry):
        data = {key: value for key, value in data.items() if key not in ("tags", "__query")}
        whole += [known["name"] for known in origin.record["dependencies"].values()]
        whole += [known["name"] for known in origin.record["entries"].values()]
        whole += [
            part for i in origin.record["inputs"].values() for part in i["path"].split(os.sep)
        ]
    elif entry.path == entry.directory:
        whole += [
            part for target in _link_targets(entry.directory) for part in target.split(os.sep)
        ]
    text = json.dumps(to_references(list(data.values())), ensure_ascii=False, default=str)
    return {*whole, *re.split(r'["/]', text), *_BOUNDARIES.split(text)}


def _link_targets(directory: str) -> Iterator[str]:
    for parent, folders, names in os.walk(directory):
        paths = (os.path.join(parent, name) for name in (*folders, *names))
        yield from map(os.path.realpath, filter(os.path.islink, paths))
