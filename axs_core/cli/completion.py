"""Tab completion. The shell passes the line so far to `axs --complete`, which prints words."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from axs_core.cli.commands import CommandEntry, CommandKernel
from axs_core.cli.options import FLAGS
from axs_core.errors import AxsError, UsageError
from axs_core.language.query import Query
from axs_core.reporter import Reporter
from axs_core.resolve.catalog import STATES
from axs_core.resolve.recipe import Recipe
from axs_core.resolve.resolver import Resolution
from axs_core.store.store import default_work_path
from axs_core.store.terms import RULES

_SCRIPTS = {
    "bash": r"""
_axs() {
    local line=${COMP_LINE:0:COMP_POINT} candidate
    # bash replaces only what follows the last = or : of a word.
    local word=${line##* }
    local kept=${word%"${word##*[=:]}"}
    COMPREPLY=()
    while IFS= read -r candidate; do
        [ -n "$candidate" ] && COMPREPLY+=("${candidate#"$kept"}")
    done < <(axs --complete "${line#* }" 2>/dev/null)
}
complete -o nospace -o default -F _axs axs
""",
    "zsh": r"""
_axs() {
    local -a candidates ended
    candidates=(${(f)"$(axs --complete "${(j: :)words[2,CURRENT-1]} $PREFIX" 2>/dev/null)"})
    (( $#candidates )) || { compset -P '*='; _files; return }
    ended=(${(M)candidates:#* })
    compadd -Q -- ${ended% }
    compadd -Q -S '' -- ${candidates:#* }
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit -u }
compdef _axs axs
""",
}

_TAKE_A_QUERY = (
    *("byquery", "all_byquery", "plan", "prepare", "adopt", "list", "stale", "verify"),
    *("diff", "report", "sweep", "export", "push", "pull"),
)
_MOST_NAMES = 2000


def script_for(shell: str) -> str:
    if shell not in _SCRIPTS:
        raise UsageError(f"there is completion for {' and '.join(_SCRIPTS)}, not for {shell}")
    return _SCRIPTS[shell].strip()


def complete(line: str) -> list[str]:
    """Candidates for the last word. One that ends the word has a space after it. Makes nothing."""
    *before, word = line.split(" ")
    steps: list[list[str]] = [[]]
    for earlier in filter(None, before):
        if earlier.startswith(","):
            steps.append([] if earlier == "," else [","])
        elif not earlier.startswith("--"):
            steps[-1].append(earlier)
    with suppress(AxsError, OSError):
        kernel = CommandKernel(default_work_path(), Reporter(quiet=True))
        return sorted({c for c in _candidates(kernel, steps, word) if c.startswith(word)})
    return []


def _candidates(kernel: CommandKernel, steps: list[list[str]], word: str) -> list[str]:
    on_kernel = len(steps) == 1 or not steps[-2] or steps[-1][:1] == [","]
    step = [item for item in steps[-1] if item != ","]
    receiver = kernel if on_kernel else _receiver(kernel, steps[-2])
    match step:
        case [] if word.startswith("-"):
            names = [f"--{flag}" for flag in FLAGS]
        case []:
            names = list(receiver._actions())
        case ["list", *_] if word.startswith("--state="):
            names = [f"--state={state}" for state in STATES]
        case [action, *_] if word.startswith("--") and (found := receiver._action(action)):
            names = [f"--{option}" for option in found.defaults]
        case [action] if action in _TAKE_A_QUERY:
            return _query_candidates(kernel, word)
        case ["byname"]:
            entries = kernel.walk(kernel.work_collection(), thorough=False)
            all_names = (str(entry.get_name()) for entry in entries)
            names = list(islice((name for name in all_names if name.startswith(word)), _MOST_NAMES))
        case ["get" | "dig"] | ["slice", *_]:
            names = [key for r in receiver._lineage() for key in r.own_data() if key[:1] != "_"]
        case ["recipes"]:
            names = [recipe.name for recipe in _recipes(kernel)]
        case ["help"]:
            names = list(receiver._actions())
        case ["completion"]:
            names = list(_SCRIPTS)
        case _:
            names = []
    return [f"{name} " for name in names]


def _receiver(kernel: CommandKernel, step: list[str]) -> CommandKernel | CommandEntry:
    """The entry that the step before gives, if it exists already; else any entry."""
    entry = None
    with suppress(AxsError):
        if step[:1] == ["byname"] and len(step) > 1:
            entry = kernel.byname(step[1])
        elif step[:1] == ["byquery"] and len(step) > 1:
            entry = Resolution(kernel.work_collection(), Query.parse(step[1].strip("'"))).find()
    return entry if isinstance(entry, CommandEntry) else CommandEntry(kernel, data={})


def _query_candidates(kernel: CommandKernel, word: str) -> list[str]:
    head, comma, last = word.rpartition(",")
    typed = Query.parse(head)
    rules = kernel.rules(kernel.work_collection(), RULES, thorough=False)
    terms = []
    for rule in rules:
        recipe = rule.advertiser.recipe() if rule.advertiser.is_recipe else None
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
    rules = kernel.rules(kernel.work_collection(), RULES, thorough=False)
    return [rule.advertiser.recipe() for rule in rules if rule.advertiser.is_recipe]
