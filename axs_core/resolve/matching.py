"""The plain filter: whether an entry's own values pass a query's conditions."""

from __future__ import annotations

from axs_core.errors import Missing, MissingParent
from axs_core.language.query import Condition, Query, literal_text
from axs_core.language.scope import being_evaluated, without_overrides
from axs_core.recipe.credentials import is_secret_name, redact_named
from axs_core.store.terms import wanted_by

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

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
        if isinstance(value, str) and condition.op in ("=", "===", "!="):
            text = literal_text(condition) or condition.value
            if is_secret(condition) and value == redact_named(condition.key, text):
                condition = Condition(condition.key, condition.op, value)
            elif is_typed and condition.text:
                # A recipe declared this value to be text, so note=3.10 means "3.10".
                condition = Condition(condition.key, condition.op, literal_text(condition))
        if not condition.holds(value):
            return False
    return True


def matches(root: Entry, query: Query, thorough: bool, inherited: bool = False) -> Iterator[Entry]:
    """The plain filter: every entry that satisfies the query, in walk order."""
    store = root.store
    wanted = [] if inherited else wanted_by(c for c in query if not is_secret(c))
    for entry in store.readable(root, wanted, thorough):
        try:
            is_match = satisfies(entry, query, inherited)
        except MissingParent:
            continue  # A stranger whose collection is not attached must not stop every search.
        if is_match:
            yield entry


def is_secret(condition: Condition) -> bool:
    """Whether an entry may hold its value in another form than the query gives it."""
    text = str(condition.value)
    is_url = "://" in text and ("@" in text or "?" in text)
    return not condition.is_tag and (is_url or is_secret_name(condition.key))


def redacted(query: Query) -> Query:
    """Without its secrets, for messages and for entries that no recipe makes."""

    def hide(c: Condition) -> Condition:
        value = literal_text(c) or c.value
        hidden = redact_named(c.key, value) if is_secret(c) else value
        return c if hidden == value else Condition(c.key, c.op, hidden)

    return Query(map(hide, query))
