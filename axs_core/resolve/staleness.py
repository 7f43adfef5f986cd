"""The one comparison of what a result was made from with what it would be made from now.

A need is judged by asking for it again, without making anything: whatever answers it today must be
current, and have the outcome that the result was made from.
"""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.language.query import Query
from axs_core.recipe.meaning import depends_on_unrecorded
from axs_core.recipe.needs import UNKNOWN, Need, Needs
from axs_core.resolve import inputs
from axs_core.resolve.damage import damage_of
from axs_core.resolve.matching import redacted, tested_value
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.resolve.search import Search, is_from_another_host
from axs_core.store.digests import files_under

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Literal

    from axs_core.recipe.request import Request
    from axs_core.resolve.damage import Damage
    from axs_core.resolve.records import NeedRecord
    from axs_core.store.entry import Entry

    Kind = Literal["recipe", "unreadable", "default", "input", "watched", "need", "stale need"]

INTERPRETER = "python"  # The need for an environment. Its recipe's requirements speak for it.


class Cause:
    """One way in which a result is stale."""

    __slots__ = ("kind", "name", "reason", "search")

    def __init__(
        self, kind: Kind, reason: str, name: str = "", search: Search | None = None
    ) -> None:
        self.kind = kind
        self.reason = reason
        self.name = name  # Of the parameter, input or need.
        #: For a "stale need": what to make again first. If that comes out the same, all is well.
        self.search = search


class Inspection:
    """Judges each entry once, so it is good only for as long as nothing changes."""

    def __init__(self) -> None:
        self._causes: dict[tuple[str, bool], list[Cause]] = {}
        self._damage: dict[Entry, Damage | None] = {}
        self._answers: dict[tuple[str, bool], tuple[Search, Entry | None]] = {}
        self._names: dict[str, Entry | None] = {}
        #: By directory: the entries that would meet a result's needs now.
        self.present_needs: dict[str, list[Entry]] = {}
        self._waiting: dict[str, str] = {}  # What the provisional needs of each directory lack.

    def answer(self, search: Search, thorough: bool = False) -> Entry | None:
        """The preferred candidate that is current; failing that, the preferred stale one."""
        stale = None
        for entry in (entry for group in search.candidates(thorough) for entry in group):
            if search.query.mentions("__completed"):
                return entry
            if stale and is_from_another_host(entry) and not is_from_another_host(stale):
                continue  # Its figures would describe another machine.
            if objection := self._objection(entry, search.request):
                search.near_misses[entry] = objection
            elif not self.causes(entry, search.query):
                return _refusing_typos(search, entry)
            else:
                stale = stale or entry
        return stale and _refusing_typos(search, stale)

    def state(self, entry: Entry, asked: Query | None = None) -> tuple[str, str | None]:
        """Of a finished entry: damaged, stale, provisional or complete; and why."""
        if damage := self.damage(entry):
            return "damaged", damage.reason
        if causes := self.causes(entry, asked):
            return "stale", causes[0].reason
        if lack := self._lack(entry):
            return "provisional", lack
        return "complete", None

    def is_current(self, entry: Entry, asked: Query | None = None) -> bool:
        return not (self.damage(entry) or self.causes(entry, asked))

    def damage(self, entry: Entry) -> Damage | None:
        if entry not in self._damage:
            self._damage[entry] = damage_of(entry)
        return self._damage[entry]

    def origin(self, entry: Entry) -> Origin | None:
        return Origin.of(entry, self._names)

    def causes(self, entry: Entry, asked: Query | None = None) -> list[Cause]:
        """Why making it again might give something else; `asked` is by default its own query."""
        origin = self.origin(entry)
        return self._causes_for(origin, asked) if origin else []

    def _causes_for(self, origin: Origin, asked: Query | None) -> list[Cause]:
        key = origin.directory, origin.entry is None
        if key not in self._causes:
            self._causes[key] = []  # An edit may have made recipes need each other in a circle.
            causes = list(self._compare(origin))
            self._causes[key] = sorted(causes, key=lambda cause: cause.kind == "stale need")
        mentions = asked.mentions if asked is not None else origin.was_asked
        return [c for c in self._causes[key] if c.kind != "default" or not mentions(c.name)]

    def _objection(self, entry: Entry, request: Request | None) -> str | None:
        """Why it is no answer at all, so that the next query makes another."""
        if (damage := self.damage(entry)) and damage.is_fatal:
            return damage.reason
        for cause in self.causes(entry) if request else ():
            path = request and request.input_paths.get(cause.name)
            if cause.kind == "input" and path and os.path.exists(path):
                return f"the content of {path} has changed since"
            if cause.kind == "watched":
                return cause.reason
        return None

    def _lack(self, entry: Entry) -> str | None:
        record = provenance_of(entry)
        caveats = record.get("caveats", ()) if record else ()
        own = next((caveat["message"] for caveat in caveats if caveat["observed"]), None)
        return own or (record and self._waiting.get(entry.directory))

    def _compare(self, origin: Origin) -> Iterator[Cause]:
        record, request = origin.record, None
        try:
            recipe = None if record.get("adopted") else origin.recipe()
            request = recipe and origin.request_as_made(recipe)
            if request and (reason := inputs.recipe_change(origin, request)):
                yield Cause("recipe", reason)
        except AxsError as error:
            yield Cause("unreadable", str(error))
            return
        for name, reason in inputs.changed_defaults(origin, request).items() if request else ():
            yield Cause("default", reason, name)
        for caveat in record.get("caveats", ()):
            if reason := inputs.watched_change(caveat):
                yield Cause("watched", reason)

        paths = {name: origin.input_path(name) for name in record["inputs"]}
        searches: dict[str, Search | None] = dict.fromkeys(record["dependencies"])
        try:
            if request:
                yield from self._ask_needs_again(origin, Needs(request), paths, searches)
            for name, path in paths.items():
                if change := inputs.path_change(record["inputs"][name], path, origin.store):
                    yield Cause("input", f"its input {name}, {path}, {change}", name)
            for role, search in searches.items():
                if role != INTERPRETER:
                    yield from self._compare_need(origin, role, search)
        except AxsError as error:
            yield Cause("need", f"what it needs cannot be checked: {error.message}")

    def _ask_needs_again(
        self,
        origin: Origin,
        needs: Needs,
        paths: dict[str, str],
        searches: dict[str, Search | None],
    ) -> Iterator[Cause]:
        """Fills in what today's recipe gives for each need: a path, or a search."""
        recipe, recorded = needs.request.recipe, origin.record["dependencies"]
        asked: set[str] = set()
        for wave in needs.waves():
            asked.update(wave)
            for role, query in wave.items():
                needs.met[role] = Need(origin.need(role) if role in recorded else None)
                if depends_on_unrecorded(recipe, role) or UNKNOWN in str(query):
                    continue
                if role in recorded:
                    searches[role] = Search(origin.store.work_collection(), query)
                else:
                    yield Cause("recipe", f"its recipe now needs {redacted(query)} as its {role}")
        for role, known in recorded.items():
            is_dropped = role not in asked and known.get("is_declared")
            if is_dropped and not (role in needs.met and depends_on_unrecorded(recipe, role)):
                yield Cause("recipe", f"its recipe no longer needs {known['name']}")
        own_paths = needs.own_paths
        for role, known_path in origin.record["inputs"].items():
            if known_path.get("is_declared") and role not in own_paths:
                yield Cause("recipe", f"its recipe no longer needs {paths[role]}")
        for role, path in own_paths.items():
            if role in paths:
                paths[role] = path
            elif "meaning" in origin.record["recipe"]:
                yield Cause("recipe", f"its recipe now needs {path} as its {role}")
            elif change := inputs.change_after(origin, _files_at(path)):
                yield Cause("need", f"its input {role}, {path}, {change}")

    def _compare_need(self, origin: Origin, role: str, search: Search | None) -> Iterator[Cause]:
        """With no `search`, the need is asked for as it was when it was made."""
        known, is_declared = origin.record["dependencies"][role], search is not None
        former = origin.origin_of_need(role)
        search = search or (search_for(former) if former else None)
        current = origin.need(role)
        if search:
            search, current = self._answer_to_need(search, is_recorded_here=current is not None)
        if current:
            self.present_needs.setdefault(origin.directory, []).append(current)
        if former and former.entry and (reason := self._change_to_adopted(former.entry, current)):
            reason = f"the files adopted as its {role} are not what they were: {reason}"
            yield Cause("stale need", reason, role, search)
        elif current is None:
            yield from self._compare_absent_need(origin, role, search, is_declared)
        elif causes := self.causes(current, search.query if search else None):
            yield _stale_need(str(current.get_name()), causes[0], role, search)
        elif known.get("is_damaged"):
            yield Cause("need", f"its dependency {role} was damaged when it was made", role)
        elif damage := self.damage(current):
            yield _stale_need(str(current.get_name()), Cause("need", damage.reason), role, search)
        elif change := inputs.need_change(origin, role, current):
            yield Cause("need", f"its dependency {role} {change}", role)
        elif lack := self._lack(current):
            self._waiting[origin.directory] = f"its dependency {role} is provisional: {lack}"

    def _answer_to_need(
        self, search: Search, is_recorded_here: bool
    ) -> tuple[Search, Entry | None]:
        key = str(search.query), search.names_its_recipe
        if key not in self._answers:
            # To check every entry is worth it only if one that did answer seems not to.
            entry = self.answer(search) or (self.answer(search, True) if is_recorded_here else None)
            self._answers[key] = search, entry
        return self._answers[key]

    def _change_to_adopted(self, used: Entry, current: Entry | None) -> str | None:
        record = provenance_of(used)
        if record and record.get("adopted") and current in (None, used):
            damage = os.path.exists(used.call("get_path")) and self.damage(used)
            return damage.reason if damage else None
        return None

    def _compare_absent_need(
        self, origin: Origin, role: str, search: Search | None, is_declared: bool
    ) -> Iterator[Cause]:
        """Deleting a checkpoint to free space does not make its results wrong."""
        known, former = origin.record["dependencies"][role], origin.origin_of_need(role)
        asked = redacted(search.query) if search else known["name"]
        if known.get("is_damaged"):
            yield Cause("need", f"its dependency {role} was damaged when it was made", role)
        elif former and (causes := self._causes_for(former, search.query if search else None)):
            yield _stale_need(former.name, causes[0], role, search)
        elif former and _was_replaced_by_one_that_is_gone(former, known):
            yield Cause("stale need", f"its dependency {role} {inputs.OTHER_OUTCOME}", role, search)
        elif search is None or not is_declared:
            return
        elif not search.rules():
            yield Cause("need", f"nothing answers {asked}, which it needs as its {role}", role)
        elif not _would_be_made_alike(origin, role, search):
            reason = f"its dependency {role} is now {asked}, which {known['name']} does not answer"
            yield Cause("stale need", reason, role, search)


def search_for(origin: Origin) -> Search:
    """For whatever now answers the query that made this result."""
    if recipe := origin.recipe():
        search = Search.of(origin.request_as_asked(recipe))
        search.takes_other_labels = False
        return search
    same: list[list[object]] = [["__provenance.identity", origin.record["identity"]]]
    if origin.entry:
        same.append(["__key", origin.entry.own_data().get("__key")])
    else:
        same += [["__format", 1]]
    return Search(origin.store.work_collection(), Query.parse(same))


def _stale_need(name: str, cause: Cause, role: str, search: Search | None) -> Cause:
    reason = f"its dependency {name} has to be made again first, since {cause.reason}"
    return Cause("stale need", reason, role, search)


def _was_replaced_by_one_that_is_gone(former: Origin, known: NeedRecord) -> bool:
    last = inputs.outcome_of_last_removed(former.store, former.record)
    return former.entry is None and last is not None and known.get("outcome", last) != last


def _would_be_made_alike(origin: Origin, role: str, search: Search) -> bool:
    """Whether making the need now would repeat the making of the one that is gone."""
    known, former = origin.record["dependencies"][role], origin.origin_of_need(role)
    if not known.get("content"):
        return origin.need(role) is None and known.get("is_product", True)
    if former is None:
        return True  # Version 0.1.0 kept no more than its name.
    if (request := search.request) is None:
        return False
    made_by, recipe = former.record["recipe"], request.recipe
    if (made_by["name"], made_by["version"]) != (recipe.name, recipe.version):
        return False
    as_made = former.request_as_made(recipe)
    names = [name for name, p in recipe.parameters.items() if p.identity and not p.detected]
    return all(as_made.stored_values[name] == request.stored_values[name] for name in names)


def _refusing_typos(search: Search, entry: Entry) -> Entry:
    if search.request:
        search.request.refuse_mistakes(lambda key: tested_value(entry, key) is not None)
    return entry


def _files_at(path: str) -> list[str]:
    return [path] if os.path.isfile(path) else [f"{path}/{name}" for name in files_under(path)]
