"""Describes the recipes and the existing entries as plain rows, which the command line prints."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from operator import itemgetter

from axs_core.errors import AxsError
from axs_core.language.expressions import evaluate
from axs_core.language.query import Query
from axs_core.recipe.named_entries import EntryChoices
from axs_core.recipe.parameters import Parameter
from axs_core.recipe.recipe import Recipe, additions_of, recipe_of
from axs_core.resolve.matching import Filter, matches
from axs_core.resolve.presets import expand_presets
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.rules import Rule, rules_in
from axs_core.resolve.typos import refuse_typos_in_filter
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.store.terms import RECIPE, RULES
from axs_core.upkeep.rows import EntryRow, ParameterRow, RecipeRow
from axs_core.upkeep.survey import Survey


def describe_recipes(store: Store, text: str) -> list[RecipeRow]:
    """Each recipe, classic rule and nameable entry whose name, query or summary holds `text`."""
    described: dict[Entry | Rule, RecipeRow] = {}
    for rule in rules_in(store.work_collection(), RULES, thorough=True):
        described[rule.advertiser if rule.advertiser.is_recipe else rule] = _describe_rule(rule)
    rows = list(described.values())
    named = [row for row in rows if row["name"] == text]
    return named or [
        row
        for row in [*rows, *_describe_nameable_entries(store)]
        if text.casefold() in " ".join([row["name"], *row["provides"], row["summary"]]).casefold()
    ]


def entry_parameters(store: Store) -> list[tuple[Recipe, str, EntryChoices]]:
    """Every recipe's parameters that name entries."""
    rules = rules_in(store.work_collection(), RECIPE, thorough=False)
    recipes = dict.fromkeys(recipe_of(rule.advertiser) for rule in rules)
    return [(r, name, p.entries) for r in recipes for name, p in r.parameters.items() if p.entries]


def is_nameable(store: Store, data: dict[str, object]) -> bool:
    """Whether a recipe's parameter can name this entry, as it can a task or a system.

    Such an entry controls what recipes run, so it is treated as code.
    """
    is_written = "__format" not in data
    return is_written and any(choices.admits(data) for *_, choices in entry_parameters(store))


def _describe_nameable_entries(store: Store) -> list[RecipeRow]:
    rows: dict[Entry, RecipeRow] = {}
    for _, parameter, choices in entry_parameters(store):
        for entry in choices.all():
            try:
                declared = additions_of(entry)["parameters"]
            except AxsError as error:
                declared = {}
                store.reporter.warn(str(error))
            rows[entry] = {
                "name": choices.name_of(entry),
                "kind": choices.kind,
                "summary": str(entry.own_data().get("summary", "")),
                "provides": [f"{parameter}={choices.name_of(entry)}"],
                "parameters": [_describe_parameter(Parameter(*item)) for item in declared.items()],
                "path": entry.directory,
            }
    return sorted(rows.values(), key=itemgetter("kind", "name"))


def _describe_rule(rule: Rule) -> RecipeRow:
    entry = rule.advertiser
    recipe = recipe_of(entry).for_query([]) if entry.is_recipe else None
    summary = entry.own_data().get("summary")
    return {
        "name": str(entry.name),
        "kind": "recipe",
        "summary": summary if isinstance(summary, str) else "",
        "provides": [str(query) for query in (recipe.provides if recipe else [rule.conditions])],
        "parameters": [_describe_parameter(p) for p in recipe.parameters.values()]
        if recipe
        else [],
        "path": entry.directory,
    }


def _describe_parameter(parameter: Parameter) -> ParameterRow:
    return {
        "name": parameter.name,
        "type": parameter.type,
        "required": parameter.required,
        "default": None if parameter.secret or parameter.masked else parameter.default,
        "choices": parameter.choices,
        "identity": parameter.identity,
        "detected": parameter.detected,
        "help": parameter.help,
    }


def user_entries(store: Store, query: Query) -> list[Entry]:
    """The entries that match.

    An empty query gives all but collections, recipes and bundled ones.
    """
    query = expand_presets(store, query)
    found = list(matches(store.work_collection(), query, thorough=True))
    refuse_typos_in_filter(store, query, found)
    return [
        entry
        for entry in found
        if query or not (entry.is_collection or entry.is_recipe or store.is_part_of_axs(entry))
    ]


def vetted_matches(
    store: Store, query: Query, entries: list[Entry], inherited: bool = False
) -> list[Entry]:
    """The matches of a user's `all_byquery`, whose values will be read with no sign of their state.

    An outdated result is left out if another has replaced it, and is an error otherwise.
    """
    query = expand_presets(store, query)
    if not inherited:
        refuse_typos_in_filter(store, query, entries)
    survey = Survey(store)
    results = [entry for entry in entries if provenance_of(entry)]
    judged = dict.fromkeys([*results, *_left_out_by_their_values(store, query)])
    if outdated := survey.warnings(list(filter(survey.needs_update, judged))):
        more = f" So are {len(outdated) - 1} more." if outdated[1:] else ""
        raise AxsError(outdated[0] + more, "`axs list` and `axs remove` also take such results.")
    superseded = {entry for entry in results if survey.state(entry)[0] == "superseded"}
    store.reporter.warn_or_fail(*survey.warnings([e for e in results if e not in superseded]))
    return [entry for entry in entries if entry not in superseded]


def _left_out_by_their_values(store: Store, query: Query) -> Iterator[Entry]:
    """The results whose settings pass the query, if it also tests what they report."""
    tags = Query(condition for condition in query if condition.is_tag)
    if not tags or len(tags) == len(query):
        return
    for entry in matches(store.work_collection(), tags, thorough=False):
        if entry.is_complete and (record := provenance_of(entry)):
            asked = Query.parse(record["query"])
            keys = {"tags", "label", *record["parameters"], *asked.values}
            settings = Query(c for c in query if c.key.partition(".")[0] in keys)
            if len(settings) < len(query) and Filter(settings).passes(entry):
                yield entry


def remarks_on(entry: Entry, survey: Survey) -> list[str]:
    """How a result is marked wherever it is shown as a record."""
    state, reason = survey.state(entry)
    remarks = [f"it is {state}: {reason}"] if state in ("stale", "damaged", "superseded") else []
    return remarks + [f"a change was accepted: {r}" for r in survey.inspection.accepted(entry)]


def describe_entry(entry: Entry, survey: Survey) -> EntryRow:
    state, reason = survey.state(entry)
    made_for = evaluate(entry.own_data().get("__query"), entry)
    return {
        "name": str(entry.name),
        "state": state,
        "reason": reason,
        "size": size_of(entry.directory) if not entry.is_bare_file() else 0,
        "modified": _modified(entry).isoformat(timespec="seconds"),
        "query": made_for if isinstance(made_for, str | None) else str(Query.parse(made_for)),
        "path": str(entry.path),
    }


def values_of(entry: Entry, paths: Sequence[str]) -> dict[str, object]:
    """Read the values at these paths. One that does not apply to the entry is None."""
    values: dict[str, object] = dict.fromkeys(map(str, paths))
    for path in values if entry.is_complete else ():
        with suppress(AxsError):
            values[path] = entry.dig(path)
    return values


def size_of(directory: str) -> int:
    """Bytes under a directory, not counting what its links point to."""
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            try:
                total += os.lstat(os.path.join(parent, name)).st_size
            except FileNotFoundError:
                continue  # A running program has just deleted it.
    return total


def _modified(entry: Entry) -> datetime:
    record = provenance_of(entry)
    if record:
        return datetime.fromisoformat(record.get("finished") or record["started"])
    path = entry.data_file() if os.path.exists(entry.data_file()) else entry.directory
    return datetime.fromtimestamp(os.path.getmtime(path)).astimezone()
