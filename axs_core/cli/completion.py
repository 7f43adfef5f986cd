"""Tab completion. The shell passes the line so far to `axs --complete`, which prints candidates."""

from __future__ import annotations

import re
from contextlib import suppress
from itertools import islice

from axs_core.cli.commands import CommandEntry, CommandKernel
from axs_core.cli.options import entry_given_by
from axs_core.cli.shell_scripts import SCRIPTS
from axs_core.cli.table import COMMANDS, ENTRY_COMMANDS, FLAGS
from axs_core.errors import AxsError
from axs_core.language.query import Query
from axs_core.recipe.recipe import Recipe, recipe_of
from axs_core.reporter import Reporter
from axs_core.resolve.presets import expand_presets, presets_in
from axs_core.resolve.rules import rules_in
from axs_core.store.store import default_work_path
from axs_core.store.terms import RULES
from axs_core.upkeep.survey import STATES

_MAX_NAMES = 2000


def complete(line: str) -> list[str]:
    """Return the candidates for the last word, without making any entry.

    A candidate that completes the word ends with a space.
    """
    *before, word = line.split(" ")
    steps: list[list[str]] = [[]]
    for earlier in filter(None, before):
        if earlier.startswith(","):
            steps.append([] if earlier == "," else [","])
        elif not earlier.startswith("--"):
            steps[-1].append(earlier)
    with suppress(AxsError, OSError):
        kernel = CommandKernel(default_work_path(), Reporter(quiet=True))
        quoted = map(_quoted, filter(str.isprintable, _candidates(kernel, steps, word)))
        return sorted({candidate for candidate in quoted if candidate.startswith(word)})
    return []


def _quoted(candidate: str) -> str:
    """Escape special characters, because the shell inserts the candidate verbatim."""
    text, end = (candidate[:-1], " ") if candidate.endswith(" ") else (candidate, "")
    return re.sub(r"[^\w.,+=@%:/-]|^=", r"\\\g<0>", text) + end


def _candidates(kernel: CommandKernel, steps: list[list[str]], word: str) -> list[str]:
    on_kernel = len(steps) == 1 or not steps[-2] or steps[-1][:1] == [","]
    step = [item for item in steps[-1] if item != ","]
    receiver = kernel if on_kernel else _receiver(kernel, steps[-2])
    command = (COMMANDS if on_kernel else ENTRY_COMMANDS).get(step[0]) if step else None
    arguments = command.arguments[len(step) - 1 :] if command else []
    match step:
        case [] if word.startswith("-"):
            names = [f"--{flag}" for flag in FLAGS]
        case []:
            names = list(receiver.actions())
        case ["list", *_] if word.startswith("--state="):
            names = [f"--state={state}" for state in STATES]
        case [action, *_] if word.startswith("--") and (found := receiver.find_action(action)):
            names = [f"--{option}" for option in (command.options if command else found.defaults)]
        case _ if arguments and arguments[0].strip("[.]") in ("QUERY", "FIRST", "SECOND"):
            return _query_candidates(kernel, word)
        case ["byname"]:
            entries = kernel.walk(kernel.work_collection(), thorough=False)
            all_names = (str(entry.get_name()) for entry in entries)
            names = list(islice((n for n in all_names if _quoted(n).startswith(word)), _MAX_NAMES))
        case ["get" | "dig"] | ["slice", *_]:
            names = [key for r in receiver.lineage() for key in r.own_data() if key[:1] != "_"]
        case ["recipes"]:
            names = [recipe.name for recipe in _recipes(kernel)]
        case ["help"]:
            names = list(receiver.actions())
        case ["completion"]:
            names = list(SCRIPTS)
        case _:
            names = []
    return [f"{name} " for name in names]


def _receiver(kernel: CommandKernel, step: list[str]) -> CommandKernel | CommandEntry:
    """Return the entry that the previous step gives if it exists, and otherwise an empty entry."""
    entry = entry_given_by(kernel, step[0], [word.strip("'") for word in step[1:]])
    return entry if isinstance(entry, CommandEntry) else CommandEntry(kernel, data={})


def _query_candidates(kernel: CommandKernel, word: str) -> list[str]:
    head, comma, last = word.rpartition(",")
    if last.startswith("@"):
        return [f"{head}{comma}@{preset.name}" for preset in presets_in(kernel)]
    typed = expand_presets(kernel, Query.parse(head))
    rules = rules_in(kernel.work_collection(), RULES, thorough=False)
    terms = []
    for rule in rules:
        recipe = recipe_of(rule.advertiser).for_query(typed) if rule.advertiser.is_recipe else None
        fixed = rule.conditions.values
        if not set(typed.tags) <= set(recipe.tags if recipe else rule.conditions.tags):
            continue
        if any(fixed.get(key, value) != value for key, value in typed.values.items()):
            continue
        terms += [tag for tag in rule.conditions.tags if tag not in typed.tags]
        if not typed.tags:
            continue
        terms += [f"{key}={value}" for key, value in fixed.items() if not typed.mentions(key)]
        for name, parameter in recipe.parameters.items() if recipe else ():
            if typed.mentions(name):
                continue
            choices = ["true", "false"] if parameter.type == "bool" else parameter.choices
            terms += [f"{name}={choice}" for choice in choices] if "=" in last else [f"{name}="]
    return [head + comma + term for term in terms]


def _recipes(kernel: CommandKernel) -> list[Recipe]:
    rules = rules_in(kernel.work_collection(), RULES, thorough=False)
    return [recipe_of(rule.advertiser) for rule in rules if rule.advertiser.is_recipe]
