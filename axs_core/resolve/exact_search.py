"""Finds the entries that a recipe would have made for one request, and no others."""

from __future__ import annotations

from axs_core.errors import UsageError
from axs_core.language.expressions import evaluate
from axs_core.language.query import Condition, Query
from axs_core.recipe.credentials import MASK
from axs_core.recipe.parameters import names_of
from axs_core.recipe.request import LABEL, Request
from axs_core.resolve.matching import (
    is_bundled_description,
    is_secret,
    name_used_by,
    redacted,
    satisfies,
    tested_value,
)
from axs_core.resolve.provenance import Origin, provenance_of, this_host
from axs_core.store.stored import ENTRY_FORMAT
from axs_core.store.terms import wanted_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.store.entry import Entry


def finished_at(entry: Entry) -> str:
    record = provenance_of(entry)
    return record.get("finished", "") if record else ""


def is_from_another_host(entry: Entry) -> bool:
    """Whether the result depends on its machine, and was made on a different one."""
    record = provenance_of(entry)
    return bool(record and record["is_host_specific"] and record["host"] != this_host())


def unasked_labels(entry: Entry, query: Query) -> list[str]:
    """The labels that the entry was made with and the query omits.

    Labels added later are ignored.
    """
    origin = Origin.of(entry)
    labels = ((LABEL + name, value) for name, value in origin.labels.items()) if origin else ()
    return [f"{key}={value}" for key, value in labels if not query.mentions(key)]


def stood_in_for(entry: Entry, request: Request) -> list[str]:
    """The parameters in which the entry differs from the request only as `unset_means` allows."""
    if "__loose_key" not in entry.own_data() or (origin := Origin.of(entry)) is None:
        return []
    return [
        name
        for name, parameter in request.recipe.parameters.items()
        if parameter.unset_means
        and (name in request.given or not request.query.mentions(name))
        and all(c.holds(request.values[name]) for c in request.query if c.key == name)
        and origin.stands_in_for(name, request.values[name])
    ]


class ExactSearch:
    def __init__(self, root: Entry, request: Request, near_misses: dict[Entry, str]) -> None:
        self._root = root
        self._request = request
        self._recipe = request.recipe
        self._near_misses = near_misses

    def groups(self) -> Iterator[list[Entry]]:
        query = self._request.query
        if not any(c.key in self._recipe.parameters and c.op != "=" for c in query):
            labels = [c for c in query if c.key.startswith(LABEL)]
            alike = self._ranked([Condition("__key", "=", self._request.key), *labels])
            if loose_key := self._request.loose_key:
                # One with these very settings is preferred, but not if it has other labels.
                yield [entry for entry in alike if not unasked_labels(entry, query)]
                alike += self._ranked([Condition("__loose_key", "=", loose_key), *labels])
                alike.sort(key=self._preference, reverse=True)
            yield alike
        yield self._ranked(list(filter(self._is_stored_as_written, query)))

    def _is_stored_as_written(self, condition: Condition) -> bool:
        p = self._recipe.parameters.get(condition.key)
        may_differ = p and (
            p.aliases or p.entries or p.type == "path" or condition.value == p.default
        )
        may_differ = may_differ or names_of(condition.key, self._recipe.parameters)[1:]
        return not (may_differ or is_secret(condition) or "://" in str(condition.value))

    def _ranked(self, narrowing: list[Condition]) -> list[Entry]:
        answers = []
        for entry in self._root.store.readable(self._root, wanted_by(narrowing), thorough=False):
            may_answer = entry.is_complete and not is_bundled_description(entry)
            excused = stood_in_for(entry, self._request) if may_answer else []
            conditions = (c for c in self._request.query if c.key not in excused)
            if may_answer and all(self._passes(entry, c) for c in conditions):
                if objection := self._objection(entry, excused):
                    self._near_misses[entry] = objection
                else:
                    answers.append(entry)
        return sorted(answers, key=self._preference, reverse=True)

    def _passes(self, entry: Entry, condition: Condition) -> bool:
        if (parameter := self._recipe.parameters.get(condition.key)) is None:
            data, name = entry.own_data(), condition.key.partition(".")[0]
            if "__format" in data and name not in data and name != "label":
                return False  # It is a typo, or a value that is worked out when it is read.
            return satisfies(entry, Query([condition]))
        value = self._value(entry, condition.key)
        if condition.op not in ("=", "!="):
            return condition.holds(value)
        return condition.holds(value if value == condition.value else parameter.stored(value))

    def _upgraded_values(self, entry: Entry) -> dict[str, object]:
        if entry.own_data().get("__format", ENTRY_FORMAT) == ENTRY_FORMAT:
            return {}
        from axs_core.resolve.upgrade import values_as_stored_today

        return values_as_stored_today(entry, self._request)

    def _value(self, entry: Entry, name: str) -> object:
        """An entry made before a parameter existed counts as having its default."""
        parameter = self._recipe.parameters[name]
        if name in (upgraded := self._upgraded_values(entry)):
            return upgraded[name]
        name = name_used_by(entry, names_of(name, self._recipe.parameters))
        if name not in entry.own_data():
            return parameter.stored(parameter.default)
        value = tested_value(entry, name)
        if value == MASK and (origin := Origin.of(entry)) and origin.had_default(name):
            return parameter.stored(parameter.default)
        if value is None or (parameter.type == "path" and "__format" in entry.own_data()):
            return value
        try:
            return parameter.convert(value)
        except UsageError:
            return value

    def _objection(self, entry: Entry, excused: list[str]) -> str | None:
        if (origin := Origin.of(entry)) is None:
            return self._unasked(entry, self._settings_of_foreign(entry))
        made_by = origin.record["recipe"]
        if made_by["name"] != self._recipe.name:
            return f"it was made by the recipe {made_by['name']}"
        if made_by["version"] != self._recipe.version:
            return f"it was made by version {made_by['version']} of the recipe"
        dropped = [name for name, value in self._upgraded_values(entry).items() if value is None]
        dropped += origin.record["secrets"] - origin.record["parameters"].keys()
        for name in dropped:
            if name in self._recipe.parameters and self._recipe.parameters[name].identity:
                return f"it was made with a value in {name} that was not recorded"
        settings = [name for name in self._settings_of_result(origin) if name not in excused]
        return self._unasked(entry, settings)

    def _settings_of_result(self, origin: Origin) -> list[str]:
        """The identity parameters whose values are neither the default then nor today's."""
        parameters = self._recipe.parameters
        return [
            p.name
            for name, value in origin.record["parameters"].items()
            if name in parameters
            and (p := parameters[parameters[name].same_as or name]).identity
            and not p.detected
            and value != self._request.portable(name, p.stored(p.default))
            and not (self._request.query.mentions(p.name) or origin.had_default(name))
        ]

    def _settings_of_foreign(self, entry: Entry) -> list[str]:
        """The non-default settings of an entry that no recipe made.

        They come from its query if a classic rule made it, and otherwise from its data.
        """
        data = entry.own_data()
        parameters = self._recipe.parameters
        asked = Query.parse(evaluate(data["__query"], entry)).values if "__query" in data else None
        settings = []
        for name in parameters if asked is None else asked:
            own = names_of(name, parameters)[0]
            if (p := parameters.get(own)) is None:
                settings.append(name)
            elif p.identity and not p.detected and self._value(entry, own) != p.default:
                used = name_used_by(entry, names_of(own, parameters))
                # To another maker, the two names may be two settings.
                settings.append(own if data.get(name) in (None, data.get(used)) else name)
        return settings

    def _unasked(self, entry: Entry, settings: list[str]) -> str | None:
        parameters = self._recipe.parameters
        unasked = [
            Condition(
                name, "=", tested_value(entry, name_used_by(entry, names_of(name, parameters)))
            )
            for name in dict.fromkeys(settings)
            if not self._request.query.mentions(name)
        ]
        return (
            f"it was made with {', '.join(map(str, redacted(Query(unasked))))}" if unasked else None
        )

    def _preference(self, entry: Entry) -> tuple[bool, bool, str]:
        if provenance_of(entry) is None:
            return False, False, ""
        is_unlabelled = not unasked_labels(entry, self._request.query)
        return is_unlabelled, not is_from_another_host(entry), finished_at(entry)
