"""What a user should know about an answer, or about the lack of one."""

from __future__ import annotations

import os
from itertools import islice

from axs_core.errors import AxsError, NoAnswer, did_you_mean
from axs_core.language.expressions import evaluate
from axs_core.language.query import Query
from axs_core.recipe.credentials import redact
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.answers import first_match, unasked_labels
from axs_core.resolve.provenance import altered_file, damage, provenance_of, this_host
from axs_core.resolve.rules import rules_in
from axs_core.store.digests import content_digest, content_stamp
from axs_core.store.files import RECIPE_FILE
from axs_core.store.terms import RULES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.rules import Rule
    from axs_core.store.entry import Entry

_SHOWN = 3
_FOLDERS_LOOKED_AT = 500
_MISNAMINGS = ("recipe.yml", "Recipe.yaml", "recipe.YAML", "recipe.yaml.txt")


def announce_answer(entry: Entry, query: Query, is_exact: bool) -> None:
    reporter = entry.store.reporter
    name = entry.get_name()
    if not is_exact and (unasked := _left_out(entry, query)):
        reporter.warn(f"{name} was made with settings that the query leaves out: {unasked}")
    record = provenance_of(entry)
    if record is None or not entry.is_complete:
        return
    if is_exact and (labels := unasked_labels(entry, query)):
        reporter.warn(f"{name} was made with {', '.join(labels)}, which the query leaves out")
    if record.get("is_host_specific") and record["host"] != this_host():
        reporter.warn(f"{name} was made on another host, {record['host']}")
    for caveat in record.get("caveats", ()):
        reporter.warn(caveat["message"])
    if "file_name" not in entry.own_data() and (
        reason := altered_file(entry, record, record["files"])
    ):
        reporter.warn(f"{name} is not as it was made: {reason}")
    if reason := staleness(entry):
        reporter.warn(f"{name} is stale: {reason}. `byquery QUERY --fresh+` makes an entry again.")


def staleness(entry: Entry, visited: frozenset[Entry] = frozenset()) -> str | None:
    """Why making the entry again might give something else."""
    record = provenance_of(entry)
    if record is None or entry in visited:
        return None
    store = entry.store
    maker = store.find_by_name(store.work_collection(), record["recipe"]["name"], thorough=False)
    if maker and maker.is_recipe and not record.get("adopted"):
        # A recipe that cannot be read might have ruled this entry out, so that error is not hidden.
        recipe = recipe_of(maker)
        if recipe.version != record["recipe"]["version"]:
            return f"its recipe {recipe.name} is now at version {recipe.version}"
        if recipe.digest(store) != record["recipe"]["digest"]:
            return f"its recipe {recipe.name} has changed"
    for name, known in record["inputs"].items():
        path = os.path.normpath(os.path.join(entry.directory, known["path"]))
        if not os.path.exists(path):
            if known.get("copied"):
                continue  # That is what a copy is for.
            return f"its input {name}, {path}, is gone"
        is_untouched = known["stamp"] and known["stamp"] == content_stamp(path)
        if not is_untouched and known["sha256"] != content_digest(path, store):
            return f"its input {name}, {path}, has changed"
    for name, known in record["dependencies"].items():
        dependency = store.find_by_name(store.work_collection(), known["name"], thorough=False)
        if dependency is None:
            continue  # Deleting a checkpoint to free space does not make its results wrong.
        newest = _newest_remake(dependency)
        made = provenance_of(newest)
        if (made or {}).get("content") != known.get("content"):
            return f"its dependency {name} has been made again, with another outcome"
        if (
            made
            and made.get("adopted")
            and os.path.exists(newest.call("get_path"))
            and (reason := damage(newest, made))
        ):
            return f"the files adopted as its {name} are not what they were: {reason}"
        if reason := staleness(newest, visited | {entry}):
            return f"its dependency {newest.get_name()} has to be made again first, since {reason}"
    return None


def _newest_remake(entry: Entry) -> Entry:
    if not (record := provenance_of(entry)):
        return entry
    same = [["__key", entry.own_data()["__key"]], ["__provenance.identity", record["identity"]]]
    work = entry.store.work_collection()
    return first_match(work, Query.parse(same), thorough=False, inherited=False) or entry


def announce_near_misses(near_misses: dict[Entry, str]) -> None:
    for entry, reason in list(near_misses.items())[-_SHOWN:]:
        entry.store.reporter.note(f"{entry.get_name()} does not answer: {reason}")
    if len(near_misses) > _SHOWN:
        entry.store.reporter.note(f"nor do {len(near_misses) - _SHOWN} more like it")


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
    lines = [f"{rule} was tried, and gave nothing" for rule in declined]
    lines += [f"{rule} {' and '.join(objections)}" for *_, rule, objections in near[:_SHOWN]]
    known_tags = {tag for rule in rules for tag in rule.conditions.tags}
    lines += [f"{entry} cannot be read: {cause}" for entry, cause in store.unreadable.items()]
    lines += [f"{path} is no recipe unless it is named {RECIPE_FILE}" for path in _misnamed(root)]
    guesses = [did_you_mean(tag, known_tags) for tag in query.tags if tag not in known_tags]
    if any(" " in str(c.value) for c in query) and asked - known_tags:
        guesses.append('A value that holds a comma goes in double quotes: key="a,b"')
    hint = "\n".join([*(f"  {line}" for line in lines), *filter(None, guesses)])
    return NoAnswer(
        f"no entry answers {_shown(query, rules)}, and no rule makes one",
        redact(hint) or "`axs recipes` lists what can be made, and `axs list` what exists.",
    )


def _misnamed(root: Entry) -> list[str]:
    """Near misses of the file's name, in a collection small enough to look through."""
    with os.scandir(root.directory) as items:
        folders = [item.path for item in islice(items, _FOLDERS_LOOKED_AT)]
    paths = (os.path.join(folder, name) for folder in folders for name in _MISNAMINGS)
    return sorted(path for path in paths if os.access(path, os.F_OK))


def _shown(query: Query, rules: list[Rule]) -> str:
    secrets = {
        name
        for rule in rules
        if rule.advertiser.is_recipe
        for name, parameter in recipe_of(rule.advertiser).parameters.items()
        if parameter.secret
    }
    return ",".join(f"{c.key}=***" if c.key in secrets else redact(str(c)) for c in query)


def _left_out(entry: Entry, query: Query) -> str:
    try:
        made_with = Query.parse(evaluate(entry.own_data().get("__query"), entry))
    except AxsError:
        return ""
    return ",".join(str(c) for c in made_with if c.sets_value and not query.mentions(c.key))
