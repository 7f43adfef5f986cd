"""`@NAME` in a query stands for the `query` of the entry NAME."""

from __future__ import annotations

import os

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.query import PRESET, Condition, Query, literal_text, split_unquoted
from axs_core.language.scope import without_overrides
from axs_core.language.values import unquote
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.rules import rules_in
from axs_core.store import terms

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.store.entry import Entry
    from axs_core.store.store import Store

MAX_DEPTH = 16


def expand_presets(store: Store, query: Query) -> Query:
    if not query.has_presets:
        return query
    written_in = _expand(store, query, (), {})
    tags = set(Query(written_in).tags)
    paths = {
        name
        for rule in rules_in(store.work_collection(), terms.RECIPE, thorough=False)
        if tags.issuperset(rule.conditions.tags)
        for name, parameter in recipe_of(rule.advertiser).for_query(written_in).parameters.items()
        if parameter.type == "path"
    }
    return Query(
        _relative_to_preset(preset, condition) if preset and condition.key in paths else condition
        for condition, preset in written_in.items()
    )


def presets_in(store: Store) -> list[Entry]:
    entries = store.readable(store.work_collection(), [(terms.PRESET,)], thorough=False)
    return [entry for entry in entries if _is_preset(entry)]


def _expand(
    store: Store,
    query: Query,
    chain: tuple[Entry, ...],
    done: dict[Entry, dict[Condition, Entry | None]],
) -> dict[Condition, Entry | None]:
    """Map each condition to the preset that it came from.

    A query's conditions override a preset's.
    """
    own = [condition for condition in query if condition.op != PRESET]
    subjects = set(map(_subject, own))
    inherited: dict[Condition, Entry | None] = {}
    for name in (condition.value for condition in query if condition.op == PRESET):
        preset = _preset_named(store, name)
        if preset in chain or len(chain) >= MAX_DEPTH:
            route = " -> ".join(f"@{entry.name}" for entry in (*chain, preset))
            raise UsageError(f"presets refer to each other in a circle, or too deeply: {route}")
        if preset not in done:
            done[preset] = _expand(store, _query_of(preset), (*chain, preset), done)
        inherited |= {c: at for c, at in done[preset].items() if _subject(c) not in subjects}
    return inherited | dict.fromkeys(own, chain[-1] if chain else None)


def _subject(condition: Condition) -> tuple[str, str]:
    return condition.key, condition.value if condition.is_tag else ""


def _is_preset(entry: Entry) -> bool:
    return "query" in entry.own_data() and "__completed" not in entry.own_data()


def _preset_named(store: Store, name: str) -> Entry:
    entry = store.find_entry(name)
    if entry is None or not _is_preset(entry):
        cause = f"no entry is named {name}" if entry is None else f"{entry} has no `query`"
        guess = did_you_mean(f"@{name}", (f"@{preset.name}" for preset in presets_in(store)))
        raise UsageError(
            f"@{name} is not a preset: {cause}",
            guess or f"Write {name}/entry.yaml with a line `query: ...` in a collection.",
        )
    return entry


def _query_of(preset: Entry) -> Query:
    try:
        with without_overrides():
            query = Query.parse(preset["query"])
    except UsageError as error:
        raise UsageError(f"{preset.data_file()}: {error.message}", error.hint) from None
    if not query:
        raise UsageError(f"{preset.data_file()}: its query is empty")
    return query


def _relative_to_preset(preset: Entry, condition: Condition) -> Condition:
    """Resolve a relative path against the preset's folder, if a file exists there."""

    def located(path: str) -> str:
        beside = os.path.join(preset.directory, path)
        return beside if path and os.path.exists(beside) else path

    if condition.op == ":=" and condition.text is not None:
        items = [located(unquote(item.strip())) for item in split_unquoted(condition.text, ":")]
        return Condition(condition.key, ":=", items, ":".join(f'"{item}"' for item in items))
    text = literal_text(condition) or condition.value
    if condition.op in ("=", "===") and isinstance(text, str):
        return Condition(condition.key, "=", located(text))
    return condition
