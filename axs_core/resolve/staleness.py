"""Decides whether a result is stale, by comparing its recorded inputs with today's.

To check a dependency, its query is run again without making anything. The entry that answers must
be current, and must have the outcome that the result was made from.
"""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.recipe.meaning import depends_on_unrecorded
from axs_core.recipe.needs import UNKNOWN, Need, Needs
from axs_core.resolve import inputs, outcomes
from axs_core.resolve.matching import redacted
from axs_core.resolve.provenance import Origin
from axs_core.resolve.search import Search, search_for
from axs_core.store.digests import files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Literal

    from axs_core.resolve.inspection import Inspection
    from axs_core.resolve.records import NeedRecord
    from axs_core.store.entry import Entry

    Kind = Literal[
        "recipe", "unreadable", "default", "input", "probe", "watched", "need", "stale need"
    ]

# The dependency on an environment. Only the recipe's requirements are compared.
INTERPRETER = "python"


class Cause:
    """One way in which a result is stale."""

    __slots__ = ("kind", "name", "reason", "search")

    def __init__(
        self, kind: Kind, reason: str, name: str = "", search: Search | None = None
    ) -> None:
        self.kind = kind
        self.reason = reason
        self.name = name  # The name of the parameter, input or need.
        #: For a "stale need": the dependency to remake first. If its outcome does not change, this
        #: result is current again.
        self.search = search


class Comparison:
    """Compares one result's record with the present. `inspection` checks its dependencies."""

    def __init__(self, origin: Origin, inspection: Inspection) -> None:
        self._origin = origin
        self._inspection = inspection
        self._paths = {name: origin.input_path(name) for name in origin.record["inputs"]}
        #: By role. None means that the dependency can only be looked up by its recorded query.
        self._searches: dict[str, Search | None] = dict.fromkeys(origin.record["dependencies"])
        self.present_needs: dict[str, Entry] = {}  # The entries that would meet its needs now.
        self.provisional_reason: str | None = None  # Why a dependency is provisional.

    def causes(self) -> Iterator[Cause]:
        origin = self._origin
        record, request = origin.record, None
        try:
            recipe = None if record.get("adopted") else origin.recipe()
            request = recipe and origin.request_as_made(recipe)
            if request and (reason := inputs.lost_entry(origin, request)):
                request = None  # Its dependencies cannot be worked out without that entry.
                yield from [Cause("need", reason)] if inputs.was_made_here(origin) else []
            elif request:
                changes = (f(origin, request) for f in (inputs.recipe_change, inputs.entry_change))
                yield from (Cause("recipe", reason) for reason in changes if reason)
            elif not record.get("adopted") and (reason := inputs.recipe_loss(origin)):
                yield Cause("recipe", reason)
        except AxsError as error:
            yield Cause("unreadable", str(error))
            return
        for name, reason in inputs.changed_defaults(origin, request).items() if request else ():
            yield Cause("default", reason, name)
        if request and "probes" in record:
            from axs_core.resolve.probes import probe_changes

            yield from (Cause("probe", why, name) for name, why in probe_changes(origin, request))
        for caveat in record.get("caveats", ()):
            if reason := inputs.watched_change(caveat, origin.store):
                yield Cause("watched", reason)

        try:
            if request:
                yield from self._resolve_needs_again(Needs(request))
            for name, path in self._paths.items():
                if change := inputs.path_change(record["inputs"][name], path, origin.store):
                    yield Cause("input", f"its input {name}, {path}, {change}", name)
            for role, search in self._searches.items():
                if role != INTERPRETER:
                    yield from self._compare_need(role, search)
        except AxsError as error:
            yield Cause("need", f"its dependencies cannot be checked: {error.message}")

    def _resolve_needs_again(self, needs: Needs) -> Iterator[Cause]:
        """Work out the path or the search that today's recipe gives for each dependency."""
        origin = self._origin
        recipe, recorded = needs.request.recipe, origin.record["dependencies"]
        asked: set[str] = set()
        for wave in needs.waves():
            asked.update(wave)
            for role, query in wave.items():
                needs.met[role] = Need(origin.need(role) if role in recorded else None)
                if depends_on_unrecorded(recipe, role) or UNKNOWN in str(query):
                    continue
                if role in recorded:
                    self._searches[role] = Search(origin.store.work_collection(), query)
                else:
                    yield Cause("recipe", f"its recipe now needs {redacted(query)} as its {role}")
        for role, known in recorded.items():
            is_dropped = role not in asked and known.get("is_declared")
            if is_dropped and not (role in needs.met and depends_on_unrecorded(recipe, role)):
                yield Cause("recipe", f"its recipe no longer needs {known['name']}")
        own_paths = needs.own_paths
        for role, known_path in origin.record["inputs"].items():
            if known_path.get("is_declared") and role not in own_paths:
                yield Cause("recipe", f"its recipe no longer needs {self._paths[role]}")
        for role, path in own_paths.items():
            if role in self._paths:
                self._paths[role] = path
            elif "meaning" in origin.record["recipe"]:
                yield Cause("recipe", f"its recipe now needs {path} as its {role}")
            elif change := inputs.change_after(origin, _files_at(path)):
                yield Cause("need", f"its input {role}, {path}, {change}")

    def _compare_need(self, role: str, search: Search | None) -> Iterator[Cause]:
        """Compare one dependency. If `search` is None, look it up by its recorded query."""
        origin = self._origin
        known, is_declared = origin.record["dependencies"][role], search is not None
        former = origin.origin_of_need(role)
        search = search or (search_for(former) if former else None)
        current = origin.need(role)
        if search:
            search, current = self._inspection.answer_to_need(search, current is not None)
        if current:
            self.present_needs[role] = current
        adoption = current or (search.altered_adoption if search else None)
        if adoption and (reason := self._inspection.change_to_adopted(adoption)):
            reason = f"the files adopted as its {role} have changed: {reason}"
            yield Cause("stale need", reason, role, search)
        elif current is None:
            yield from self._compare_absent_need(role, search, is_declared)
        elif causes := self._inspection.causes(current, search.query if search else None):
            yield _stale_need(str(current.get_name()), causes[0], role, search)
        elif known.get("is_damaged"):
            yield Cause("need", f"its dependency {role} was damaged when it was made", role)
        elif damage := self._inspection.damage(current):
            yield _stale_need(str(current.get_name()), Cause("need", damage.reason), role, search)
        elif change := outcomes.need_change(origin, role, current):
            yield Cause("need", f"its dependency {role} {change}", role)
        elif reason := self._inspection.provisional_reason(current):
            self.provisional_reason = f"its dependency {role} is provisional: {reason}"

    def _compare_absent_need(
        self, role: str, search: Search | None, is_declared: bool
    ) -> Iterator[Cause]:
        """Check a dependency that was removed.

        Removal alone does not make a result stale, so a checkpoint can be deleted to free space.
        """
        origin = self._origin
        known, former = origin.record["dependencies"][role], origin.origin_of_need(role)
        asked = redacted(search.query) if search else known["name"]
        if known.get("is_damaged"):
            yield Cause("need", f"its dependency {role} was damaged when it was made", role)
        elif former and (
            causes := self._inspection.causes_for(former, search.query if search else None)
        ):
            yield _stale_need(former.name, causes[0], role, search)
        elif former and _was_replaced_by_one_that_is_gone(former, known):
            yield Cause(
                "stale need", f"its dependency {role} {outcomes.OTHER_OUTCOME}", role, search
            )
        elif search is None or not is_declared:
            return
        elif not search.rules():
            yield Cause("need", f"nothing answers {asked}, which it needs as its {role}", role)
        elif not _would_be_made_alike(origin, role, search):
            reason = f"its dependency {role} is now {asked}, which {known['name']} does not answer"
            yield Cause("stale need", reason, role, search)


def _stale_need(name: str, cause: Cause, role: str, search: Search | None) -> Cause:
    reason = f"its dependency {name} has to be made again first, since {cause.reason}"
    return Cause("stale need", reason, role, search)


def _was_replaced_by_one_that_is_gone(former: Origin, known: NeedRecord) -> bool:
    last = outcomes.outcome_of_last_removed(former.store, former.record)
    return former.entry is None and last is not None and known.get("outcome", last) != last


def _would_be_made_alike(origin: Origin, role: str, search: Search) -> bool:
    """Whether the removed dependency would be made again with the same recipe and settings."""
    known, former = origin.record["dependencies"][role], origin.origin_of_need(role)
    if not known.get("content"):
        return origin.need(role) is None and known.get("is_product", True)
    if former is None:
        return True  # Version 0.1.0 recorded only its name.
    if (request := search.request) is None:
        return False
    made_by, recipe = former.record["recipe"], request.recipe
    if (made_by["name"], made_by["version"]) != (recipe.name, recipe.version):
        return False
    as_made = former.request_as_made(recipe)
    names = [name for name, p in recipe.parameters.items() if p.identity and not p.detected]
    asked = request.stored_values
    return all(
        as_made.stored_values[name] == asked[name] or former.stands_in_for(name, asked[name])
        for name in names
    )


def _files_at(path: str) -> list[str]:
    return [path] if os.path.isfile(path) else [f"{path}/{name}" for name in files_under(path)]
