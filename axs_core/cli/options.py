"""Flags, and options that cannot mean what their user thinks.

To the language, an option that no action takes is an override that nothing reads. On a command line
that would be a mistake passed over in silence.
"""

from __future__ import annotations

from axs_core.errors import UsageError, did_you_mean
from axs_core.language.values import is_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.cli.commands import CommandKernel

FLAGS = ("json", "quiet", "debug", "help", "version")
_SHORT_FLAGS = {"-h": "help", "-q": "quiet"}
# No formula runs in the scope of these, so they have no use for an override.
_COMMANDS = (
    *("byquery", "all_byquery", "byqueries", "recipes", "list", "help"),
    *("plan", "prepare", "adopt", "stale", "verify", "gc"),
    *("reproduce", "diff", "report", "sweep", "export", "import", "push", "pull"),
)
_READS = ("get", "dig", "slice", "get_path", "get_name", "why")


def read_flag(word: str) -> str:
    flag = _SHORT_FLAGS.get(word, word.removeprefix("--"))
    if flag not in FLAGS:
        hint = did_you_mean(word, [f"--{known}" for known in FLAGS])
        raise UsageError(f"unknown flag {word!r:.200}", hint or "Options go after their action.")
    return flag


def vet_options(kernel: CommandKernel, pipeline: list[Any], flags: set[str]) -> list[Any]:
    """Add flags that were typed after an action to `flags`. Returns the pipeline to run."""
    for before, step in zip([None, *pipeline], pipeline, strict=False):
        if not step or not isinstance(step, list) or not step[2]:
            continue
        name, args, named = step[:3]
        previous_action = before[0] if before and isinstance(before, list) else None
        if before is None and named.get("help") is True and kernel.can(name):
            return [["help", [name]]]
        is_command = name in _COMMANDS and not previous_action and not any(map(is_call, args))
        if is_command or (name in _READS and previous_action):
            flags.update(f for f in FLAGS[:3] if named.get(f) is True and f not in args)
            action = kernel.find_action(name)
            known = (*action.positional, *action.keyword_only) if action else ("file_name",)
            for key in (key for key in named if key not in known and key not in flags):
                if is_command:
                    guess = did_you_mean(f"--{key}", [f"--{option}" for option in known])
                    hint = guess or f"Parameters go inside the query: TAG,{key}=VALUE"
                    raise UsageError(f"{name} has no option --{key}", hint)
                if previous_action == "byquery":
                    _object_to_late_option(kernel, name, key)
    return pipeline


def _object_to_late_option(kernel: CommandKernel, action_name: str, key: str) -> None:
    if key == "fresh":
        raise UsageError(f"{action_name} has no option --fresh", "Put it right after the query.")
    kernel.reporter.warn(
        f"--{key} is not part of the query: it does not choose the entry, "
        f"and only stands in for the entry's own {key} during {action_name}"
    )
