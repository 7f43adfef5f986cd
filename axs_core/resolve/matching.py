"""The plain filter: whether an entry's own values pass a query's conditions."""

from __future__ import annotations

from contextlib import suppress

from axs_core.errors import Missing, MissingParent, UsageError
from axs_core.language.query import Condition, Query, literal_text
from axs_core.language.scope import being_evaluated, without_overrides
from axs_core.recipe.credentials import MASK, is_secret_name, redact, redact_named
from axs_core.recipe.parameters import in_spelling_of, names_of
from axs_core.recipe.recipe import recipe_of
from axs_core.store.terms import RECIPE, wanted_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from axs_core.recipe.recipe import Recipe
    from axs_core.store.entry import Entry

_TRUTHS = {"true": True, "false": False}


def tested_value(entry: Entry, key: str, inherited: bool = False) -> object:
    """The value that a condition on `key` tests: the entry's own value, or None."""
    name, *steps = key.split(".")
    if not inherited and (
        entry.own_data().get(name) is None or (entry, name, entry) in being_evaluated.get()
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
        if value is not None and condition.op in ("=", "===", "!="):
            if is_secret(condition) and _is_same_secret(condition, value):
                condition = Condition(condition.key, condition.op, value)
            elif is_typed and condition.text and isinstance(value, str):
                # A recipe declared this value to be text, so note=3.10 means "3.10".
                condition = Condition(condition.key, condition.op, literal_text(condition))
            elif is_typed and isinstance(value, bool):
                asked = _TRUTHS.get(str(condition.value).lower(), condition.value)
                condition = Condition(condition.key, condition.op, asked)
        if not condition.holds(value):
            return False
    return True


def _is_same_secret(condition: Condition, value: object) -> bool:
    """Either side may be masked already."""
    asked = redact_named(condition.key, literal_text(condition) or condition.value)
    return bool(asked == (value if asked == MASK else redact_named(condition.key, value)))


def name_used_by(entry: Entry, names: list[str]) -> str:
    """Which of a parameter's names holds the entry's value. They may once have been separate."""
    data = entry.own_data()
    held = [name for name in names if data.get(name) is not None]
    asked = [name for name in held if name in str(data.get("__query"))]
    return (asked or held or names)[0]


class Filter:
    """Tests entries against a query, converting its values as each result's own recipe would."""

    def __init__(self, query: Query, inherited: bool = False) -> None:
        self._query = query
        self._inherited = inherited
        #: By a recipe's name: each condition as the recipe reads it, with all its key's names.
        self._readings: dict[str, list[tuple[Condition, list[str]]]] = {}

    def passes(self, entry: Entry) -> bool:
        if not self._query.tags and is_bundled_description(entry):
            return False  # A filter such as framework=torch means the runs, and not the system.
        try:
            return satisfies(entry, self._reading_for(entry), self._inherited)
        except MissingParent:
            return False  # An unrelated entry with a missing parent must not fail every search.

    def _reading_for(self, entry: Entry) -> Query:
        key = entry.own_data().get("__key")
        if not (isinstance(key, str) and any(map(_may_be_a_parameter, self._query))):
            return self._query
        name, store = key.rpartition(":")[0], entry.store
        if name not in self._readings:
            maker = store.find_by_name(store.work_collection(), name, thorough=False)
            self._readings[name] = [(c, []) for c in self._query]
            if maker and store.can_read(maker) and maker.is_recipe:
                self._readings[name] = _read_by(recipe_of(maker), self._query)
        return Query(
            Condition(name_used_by(entry, names), c.op, c.value, c.text) if names[1:] else c
            for c, names in self._readings[name]
        )


def matches(root: Entry, query: Query, thorough: bool, inherited: bool = False) -> Iterator[Entry]:
    """Every entry that passes the query as a plain filter, in walk order."""
    narrowing = [] if inherited else [c for c in query if not is_secret(c)]
    if thorough and any(map(_may_need_conversion, narrowing)):
        for maker in root.store.readable(root, [(RECIPE,)], thorough=False):
            if maker.is_recipe:
                as_read = [c for c, names in _read_by(recipe_of(maker), query) if not names[1:]]
                narrowing = [condition for condition in narrowing if condition in as_read]
    entries = root.store.readable(root, wanted_by(narrowing), thorough)
    return filter(Filter(query, inherited).passes, entries)


def _may_be_a_parameter(condition: Condition) -> bool:
    return not (condition.is_tag or condition.key.startswith("_"))


def _may_need_conversion(condition: Condition) -> bool:
    return condition.op in ("=", "!=", "!==", "===") and _may_be_a_parameter(condition)


def _read_by(recipe: Recipe, query: Query) -> list[tuple[Condition, list[str]]]:
    recipe = recipe.for_query(query)

    def read(condition: Condition) -> Condition:
        parameter = recipe.parameters.get(condition.key)
        if parameter and _may_need_conversion(condition):
            with suppress(UsageError):
                op = "!=" if condition.op.startswith("!") else "="
                return Condition(condition.key, op, parameter.value_in(condition))
        return in_spelling_of(recipe.fixed_values, condition)

    return [(read(c), names_of(c.key, recipe.parameters)) for c in query]


def is_bundled_description(entry: Entry) -> bool:
    """Whether this is a bundled `entry.yaml`, such as a task.

    Its tag is a common word that a user's own rule may also provide.
    """
    return entry.is_yaml and entry.store.is_part_of_axs(entry)


def is_secret(condition: Condition) -> bool:
    """Whether the value may contain a secret, in which case entries store it masked."""
    if condition.is_tag:
        return False
    value = condition.value
    return is_secret_name(condition.key) or MASK in str(value) or redact(value) != value


def redacted(query: Query) -> Query:
    """Mask the query's secrets, for messages and for entries that no recipe makes."""

    def hide(c: Condition) -> Condition:
        value = c.value if c.op == ":=" else literal_text(c) or c.value
        hidden = redact_named(c.key, value) if is_secret(c) else value
        return c if hidden == value else Condition(c.key, c.op, hidden)

    return Query(map(hide, query))
