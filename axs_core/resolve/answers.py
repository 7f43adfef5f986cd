"""Which existing entry answers a query."""

from __future__ import annotations

import os

from axs_core.errors import Missing, MissingParent, UsageError
from axs_core.language.expressions import evaluate
from axs_core.language.query import Condition, Query, literal_text
from axs_core.language.scope import being_evaluated, without_overrides
from axs_core.resolve import provenance
from axs_core.resolve.provenance import provenance_of
from axs_core.store.digests import content_stamp
from axs_core.store.terms import wanted_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from axs_core.recipe.request import Request
    from axs_core.store.entry import Entry


def tested_value(entry: Entry, key: str, inherited: bool = False) -> Any:
    """What a condition on `key` is held against: the entry's own value, or None."""
    name, *steps = key.split(".")
    if not inherited and (
        name not in entry.own_data() or (entry, name, entry) in being_evaluated.get()
    ):
        return None
    try:
        with without_overrides():
            value = entry[name]
            return entry.descend(value, steps) if steps else value
    except Missing:
        return None


def satisfies(entry: Entry, query: Query, inherited: bool = False) -> bool:
    is_typed = "__format" in entry.own_data()
    for condition in query:
        value = tested_value(entry, condition.key, inherited)
        if is_typed and isinstance(value, str) and condition.op in ("=", "!=") and condition.text:
            # A recipe declared this value to be text, so note=3.10 means "3.10".
            condition = Condition(condition.key, condition.op, literal_text(condition))
        if not condition.holds(value):
            return False
    return True


def unasked_labels(entry: Entry, query: Query) -> list[str]:
    keys = (f"label.{name}" for name in entry.own_data().get("label") or ())
    return [f"{key}={tested_value(entry, key)}" for key in keys if not query.mentions(key)]


def matches(root: Entry, query: Query, thorough: bool, inherited: bool = False) -> Iterator[Entry]:
    """The plain filter: every entry that satisfies the query, in walk order."""
    store = root.store
    for entry in store.readable(root, [] if inherited else wanted_by(query), thorough):
        try:
            is_match = satisfies(entry, query, inherited)
        except MissingParent:
            continue  # A stranger whose collection is not attached must not stop every search.
        if is_match:
            yield entry


def first_match(root: Entry, query: Query, thorough: bool, inherited: bool) -> Entry | None:
    """The first finished match, or the newest of its kind if it has been made again."""
    for entry in matches(root, query, thorough, inherited):
        if query.mentions("__completed"):
            return entry
        if not entry.is_complete:
            continue
        record = provenance_of(entry)
        if record is None:
            return entry
        same_key = Query([*query, Condition("__key", "=", entry.own_data().get("__key"))])
        remakes = [
            (again["finished"], other)
            for other in matches(root, same_key, thorough, inherited)
            if other.is_complete
            and (again := provenance_of(other))
            and not provenance.damage(other, again)
        ]
        if remakes:
            return max(remakes, key=lambda remake: remake[0])[1]
    return None


class ExactSearch:
    """Looks for an entry that the recipe would have made for this request, and no other."""

    def __init__(self, root: Entry, request: Request) -> None:
        self._root = root
        self._request = request
        self._recipe = request.recipe
        #: Entries that pass the plain filter, and why each is no answer.
        self.near_misses: dict[Entry, str] = {}

    def quick(self) -> Entry | None:
        """Among results with these very settings, trusting the index."""
        if any(c.key in self._recipe.parameters and c.op != "=" for c in self._request.query):
            return self._best(self._narrowing(), thorough=False)
        return self._best([Condition("__key", "=", self._request.key)], thorough=False) or (
            self._best(self._narrowing(), thorough=False)
        )

    def thorough(self) -> Entry | None:
        return self._best(self._narrowing(), thorough=True)

    def _narrowing(self) -> list[Condition]:
        """The conditions whose values any answer must have stored as they are written."""

        def is_stored(condition: Condition) -> bool:
            p = self._recipe.parameters.get(condition.key)
            return not p or not (p.aliases or p.type == "path" or condition.value == p.default)

        return list(filter(is_stored, self._request.query))

    def _best(self, narrowing: list[Condition], thorough: bool) -> Entry | None:
        answers = []
        for entry in self._root.store.readable(self._root, wanted_by(narrowing), thorough):
            if entry.is_complete and self._passes_filter(entry):
                if objection := self._objection(entry):
                    self.near_misses[entry] = objection
                else:
                    answers.append(entry)
        return max(answers, key=self._preference, default=None)

    def _passes_filter(self, entry: Entry) -> bool:
        return all(
            c.holds(self._value(entry, c.key))
            if c.key in self._recipe.parameters
            else satisfies(entry, Query([c]))
            for c in self._request.query
        )

    def _value(self, entry: Entry, name: str) -> Any:
        """An entry made before a parameter existed counts as having its default."""
        parameter = self._recipe.parameters[name]
        if name not in entry.own_data():
            return parameter.default
        value = tested_value(entry, name)
        if value is None or (parameter.type == "path" and "__format" in entry.own_data()):
            return value
        try:
            return parameter.convert(value)
        except UsageError:
            return value

    def _objection(self, entry: Entry) -> str | None:
        record = provenance_of(entry)
        if record is None:
            return self._unasked(entry, self._settings_of_foreign(entry))
        made_by = record["recipe"]
        if made_by["name"] != self._recipe.name:
            return f"it was made by the recipe {made_by['name']}"
        if made_by["version"] != self._recipe.version:
            return f"it was made by version {made_by['version']} of the recipe"
        return (
            self._unasked(entry, self._settings_of_result(record))
            or self._replaced_input(record)
            or provenance.damage(entry, record)
            or provenance.change_since(record)
        )

    def _settings_of_result(self, record: dict[str, Any]) -> list[str]:
        """The identity parameters that are off today's defaults."""
        return [
            name
            for name, value in record["parameters"].items()
            if (p := self._recipe.parameters.get(name))
            and p.identity
            and not p.detected
            and value != self._request.portable(name, p.default)
        ]

    def _settings_of_foreign(self, entry: Entry) -> list[str]:
        """For a classic rule's product, what its query set; for any other, what it holds."""
        data = entry.own_data()
        parameters = self._recipe.parameters
        asked = Query.parse(evaluate(data["__query"], entry)).values if "__query" in data else None
        return [
            name
            for name in (parameters if asked is None else asked)
            if name not in parameters
            or (
                parameters[name].identity
                and not parameters[name].detected
                and self._value(entry, name) != parameters[name].default
            )
        ]

    def _unasked(self, entry: Entry, settings: list[str]) -> str | None:
        unasked = [
            str(Condition(name, "=", tested_value(entry, name)))
            for name in settings
            if not self._request.query.mentions(name)
        ]
        return f"it was made with {', '.join(unasked)}" if unasked else None

    def _replaced_input(self, record: dict[str, Any]) -> str | None:
        for name, path in self._request.input_paths.items():
            known = record["inputs"].get(name)
            if known is None or not os.path.exists(path):
                continue  # Nothing to compare. A lost input is reported as staleness.
            if known["stamp"] and known["stamp"] == content_stamp(path):
                continue
            if known["sha256"] != self._request.input_digest(name):
                return f"the content of {path} has changed since"
        return None

    def _preference(self, entry: Entry) -> tuple[bool, bool, str]:
        record = provenance_of(entry)
        if record is None:
            return False, False, ""
        host_matters = any(p.detected for p in self._recipe.parameters.values())
        is_local = not host_matters or record["host"] == provenance.this_host()
        return not unasked_labels(entry, self._request.query), is_local, record["finished"]
