"""The user's own recipes, tasks and other entries that a reproduction needs."""

from __future__ import annotations

import os
from collections.abc import Iterable

from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.presets import presets_in
from axs_core.resolve.rules import rules_in
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.store.terms import RECIPE
from axs_core.upkeep.catalog import entry_parameters


def attached(store: Store, names: Iterable[str]) -> list[Entry]:
    """All the user's recipes, presets and nameable entries, and those that have these names."""
    recipes = [rule.advertiser for rule in rules_in(store.work_collection(), RECIPE, True)]
    names = [*names, *(parent for r in recipes for parent in recipe_of(r).spec["parents"])]
    nameable = [entry for *_, choices in entry_parameters(store) for entry in choices.all()]
    found = [*recipes, *presets_in(store), *nameable, *map(store.find_entry, names)]
    return _with_parents(store, [entry for entry in found if entry])


def to_record(store: Store, names: set[str]) -> list[Entry]:
    """Those that a lock file should locate, given the names of the entries that its result used.

    A program may query the other recipes in the same folder without declaring them, and a need may
    use a preset there, so those are included too.
    """
    written = [entry for entry in attached(store, names) if "__completed" not in entry.own_data()]
    used = [entry for entry in written if entry.name in names]
    parents = {name for e in used if e.is_recipe for name in recipe_of(e).spec["parents"]}
    folders = {os.path.dirname(entry.directory) for entry in used} - {store.work_path}
    related = [e for e in written if e.name in parents or os.path.dirname(e.directory) in folders]
    return _with_parents(store, [*used, *related])


def _with_parents(store: Store, entries: list[Entry]) -> list[Entry]:
    """Without the bundled entries, which every collection has."""
    own = [entry for entry in dict.fromkeys(entries) if not store.is_part_of_axs(entry)]
    for entry in own:
        for parent in entry.own_data().get("_parent_entries") or ():
            is_by_name = isinstance(parent, list) and parent[:2] == ["^", "byname"] and parent[2:]
            found = store.find_entry(str(parent[2])) if is_by_name else None
            if found and found not in own and not store.is_part_of_axs(found):
                own.append(found)
    return own
