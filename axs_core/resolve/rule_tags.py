"""Remembers the tags of each entry's rules, so that a lookup reads only those that may match."""

from __future__ import annotations

import json
import os

from axs_core.language.values import is_call
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.rules import rules_of
from axs_core.store.files import DATA_FILE, RECIPE_FILE, joint_stamp, stamp
from axs_core.store.terms import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from axs_core.resolve.rules import Rule
    from axs_core.store.entry import Entry


class RuleTags:
    def __init__(self, root: Entry) -> None:
        self._root = root
        _, text = root.store.database.recall("rule tags", root.directory)
        #: By an entry's path: the files that it is read from, their stamps, and each rule's tags.
        self._known: dict[str, Any] = json.loads(text or "{}")
        self._stamps: dict[str, str] = {}  # Many recipes include the same files.

    def rules_for(self, tags: Iterable[str], only_if_a_recipe_may_match: bool) -> list[Rule]:
        """Return, in walk order, at least every rule whose tags are all among `tags`."""
        asked, store = set(tags), self._root.store
        entries = [
            entry
            for entry in store.walk(self._root, [(RULES,)], thorough=False)
            if (offered := self._tags_of(entry)) is None or any(map(asked.issuperset, offered))
        ]
        before = dict(self._known)
        # Reading a classic entry may run its formulas, so read the recipes first.
        recipes = [e for e in entries if os.access(f"{e.path}/{RECIPE_FILE}", os.F_OK)]
        rules = {entry: self._read(entry) for entry in recipes}
        may_match = any(asked.issuperset(r.conditions.tags) for rs in rules.values() for r in rs)
        if may_match or not only_if_a_recipe_may_match:
            rules = {e: rules[e] if e in rules else self._read(e) for e in entries}
        if self._known != before:
            store.database.remember("rule tags", self._root.directory, "", json.dumps(self._known))
        return [rule for some in rules.values() for rule in some]

    def _read(self, entry: Entry) -> list[Rule]:
        if self._tags_of(entry) is not None:
            return rules_of(entry)
        files = [f"{entry.path}/{RECIPE_FILE}", f"{entry.path}/{DATA_FILE}"]
        if is_bundled := entry.store.is_part_of_axs(entry):  # Its tags are in its one own file.
            files = list(filter(os.path.exists, files))
        own_stamps, rules = joint_stamp(*files), rules_of(entry)
        is_plain = not (entry.is_yaml or entry.is_bare_file() or entry.is_modified)
        if rules and is_plain and not _holds_a_call([rule.source[0] for rule in rules]):
            files += recipe_of(entry).spec["included"] if entry.is_recipe and not is_bundled else []
            if own_stamps and (stamps := joint_stamp(*files)).startswith(own_stamps):
                self._known[str(entry.path)] = [files, stamps, [r.conditions.tags for r in rules]]
        return rules

    def _tags_of(self, entry: Entry) -> list[list[str]] | None:
        """The cached tags of the entry's rules, or None if there are none or its files changed."""
        if entry.path not in self._known or entry.is_modified:
            return None
        files, stamps, tags = self._known[entry.path]
        for path in files:
            if path not in self._stamps:
                self._stamps[path] = stamp(path)
        return tags if stamps == " ".join(self._stamps[path] for path in files) else None


def _holds_a_call(value: object) -> bool:
    return is_call(value) or (isinstance(value, list) and any(map(_holds_a_call, value)))
