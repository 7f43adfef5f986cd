"""The warnings about an answer, and the error that explains why a query has none."""

from __future__ import annotations

import os
from itertools import islice

from axs_core.errors import AxsError, NoAnswer, did_you_mean
from axs_core.language.expressions import evaluate
from axs_core.language.query import Condition, Query
from axs_core.recipe.credentials import MASK, redact
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.exact_search import (
    finished_at,
    is_from_another_host,
    unasked_labels,
)
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.provenance import Origin, provenance_of, warnings_of
from axs_core.resolve.rules import rules_in
from axs_core.store.terms import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.recipe.request import Request
    from axs_core.resolve.rules import Rule
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry

_NEAR_MISSES_SHOWN = 3
_RULES_SHOWN = 4
_MAX_FOLDERS_SCANNED = 500
_MISNAMINGS = {
    f"{stem}.yaml": (f"{stem}.yml", f"{stem.title()}.yaml", f"{stem}.YAML", f"{stem}.yaml.txt")
    for stem in ("recipe", "entry")
}


def announce_answer(entry: Entry, search: Search, inspection: Inspection) -> None:
    reporter, name, query = entry.store.reporter, entry.get_name(), search.query
    if search.request is None and (unasked := _left_out(entry, query)):
        reporter.warn(f"{name} was made with settings that the query leaves out: {unasked}")
    origin, record = Origin.of(entry), provenance_of(entry)
    if origin is None or record is None or not entry.is_complete:
        return
    if search.request and (labels := unasked_labels(entry, query)):
        reporter.warn(f"{name} was made with {', '.join(labels)}, which the query leaves out")
    if is_from_another_host(entry):
        reporter.warn(f"{name} was made on another host, {record['host']}")
    if search.request and search.request.recipe.spec["probes"]:
        _say_when_measured(entry, search.request)
    for key, value in origin.entry_values.items():
        default = search.request and search.request.entry_value(key)
        if default not in (None, value) and not query.mentions(key):
            reporter.warn(f"{name} was made with {key}={value}. A new one would have {default}")
    warnings = warnings_of(record)
    for warning in warnings:
        reporter.warn(warning)
    state, reason = inspection.state(entry, search.asked(entry))
    if reporter.strict or reason not in warnings:
        reporter.warn_or_fail(*state_warnings(entry, state, reason))
    for reason in inspection.accepted(entry):
        reporter.note(f"{name} answers because this change was accepted: {reason}")


def _say_when_measured(entry: Entry, request: Request) -> None:
    from axs_core.resolve.probes import applicable, is_unreachable, service_of

    reporter = entry.store.reporter
    message = f"{entry.name} was measured at {finished_at(entry)[:16].replace('T', ' ')} UTC"
    for probe in applicable(request):
        if service_of(request, probe) and is_unreachable(request, probe):
            reporter.warn(f"{message}, and its {probe} does not answer now")
        elif service_of(request, probe):
            reporter.note_once(message)


def announce_record(entry: Entry, reads_values: bool) -> None:
    """A result that is opened by its name may be stale, but its values must be its own."""
    state, reason = Inspection().state(entry) if entry.is_complete else ("complete", None)
    if state == "damaged" and reads_values:
        raise AxsError(*state_warnings(entry, state, reason))
    if state != "provisional" or entry.store.reporter.strict:
        entry.store.reporter.warn_or_fail(*state_warnings(entry, state, reason))


def state_warnings(entry: Entry, state: str, reason: str | None) -> list[str]:
    name = entry.get_name()
    next_step = f"`axs update {name}` makes it again."
    messages = {
        "stale": f"{name} is stale: {reason}. {next_step}",
        "damaged": f"{name} is damaged: {reason}. {next_step}",
        "superseded": f"{name} is superseded: {reason}",
        "provisional": f"{name} is provisional: {reason}",
    }
    return [messages[state]] if state in messages else []


def announce_near_misses(search: Search) -> None:
    reporter, near_misses = search.store.reporter, search.near_misses
    for entry, reason in list(near_misses.items())[-_NEAR_MISSES_SHOWN:]:
        reporter.note(f"{entry.get_name()} cannot be reused: {reason}")
    if len(near_misses) > _NEAR_MISSES_SHOWN:
        reporter.note(
            f"{len(near_misses) - _NEAR_MISSES_SHOWN} similar entries cannot be reused either"
        )


def announce_outranked_recipe(rules: list[Rule]) -> None:
    """Warn when a classic rule outranks a recipe, because such a rule ignores unknown keys."""
    recipe = next((rule.advertiser for rule in rules if rule.advertiser.is_recipe), None)
    best = rules[0].advertiser if rules else None
    if recipe and best and not (best.is_recipe or best.store.is_part_of_axs(best)):
        best.store.reporter.warn(
            f"{rules[0]} handles this query instead of the recipe {recipe.get_name()}, "
            "and may ignore that recipe's parameters"
        )


def no_answer(root: Entry, query: Query, declined: list[Rule]) -> NoAnswer:
    """Name the rules that came nearest, and what rejected each."""
    store = root.store
    rules = rules_in(root, RULES, thorough=False)
    asked = set(query.tags)
    near = [
        (-len(asked & set(rule.conditions.tags)), len(objections), rule, objections)
        for rule in rules
        if asked & set(rule.conditions.tags) and (objections := rule.objections(query))
    ]
    near.sort(key=lambda item: item[:2])
    lines = [f"{rule} was tried, but returned no entry" for rule in declined]
    lines += [f"{rule} {' and '.join(objections)}" for *_, rule, objections in near[:_RULES_SHOWN]]
    known_tags = {tag for rule in rules for tag in rule.conditions.tags}
    lines += [f"{entry} cannot be read: {cause}" for entry, cause in store.unreadable.items()]
    lines += _misnamed(root)
    guesses = [did_you_mean(tag, known_tags) for tag in query.tags if tag not in known_tags]
    guesses.append(store.advice_to_attach(map(str, query)))
    if any(" " in str(c.value) for c in query) and asked - known_tags:
        guesses.append('A value that holds a comma goes in double quotes: key="a,b"')
    hint = "\n".join([*(f"  {line}" for line in lines), *filter(None, guesses)])
    return NoAnswer(
        f"no entry answers {_shown(query, rules)}, and no rule makes one",
        redact(hint) or "`axs recipes` lists what can be made, and `axs list` what exists.",
    )


def no_entry_yet(search: Search) -> NoAnswer:
    shown = _shown(search.query, rules_in(search.root, RULES, thorough=False))
    return NoAnswer(f"no entry answers {shown}", "Without ---, the query would make one.")


def _misnamed(root: Entry) -> list[str]:
    """Find files such as `recipe.yml` that axs ignores, in the collection's first few folders."""
    with os.scandir(root.directory) as items:
        folders = [item.path for item in islice(items, _MAX_FOLDERS_SCANNED)]
    return sorted(
        f"{path} is ignored unless it is named {right}"
        for folder in folders
        for right, names in _MISNAMINGS.items()
        for name in names
        if os.access(path := os.path.join(folder, name), os.F_OK)
    )


def _shown(query: Query, rules: list[Rule]) -> str:
    secrets = {
        name
        for rule in rules
        if rule.advertiser.is_recipe
        for name, parameter in recipe_of(rule.advertiser).parameters.items()
        if parameter.secret
    }
    return str(
        redacted(Query(Condition(c.key, "=", MASK) if c.key in secrets else c for c in query))
    )


def _left_out(entry: Entry, query: Query) -> str:
    try:
        made_with = Query.parse(evaluate(entry.own_data().get("__query"), entry))
    except AxsError:
        return ""
    return str(redacted(Query(c for c in made_with if c.sets_value and not query.mentions(c.key))))
