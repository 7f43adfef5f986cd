"""The text of `--help` and `help`."""

from __future__ import annotations

import inspect
import textwrap

from axs_core.cli.table import COMMANDS, ENTRY_COMMANDS, FLAGS, Command
from axs_core.language.actions import Action
from axs_core.language.receiver import Receiver

_USAGE = """\
axs finds a result, or runs the recipes that make it.

usage: axs [FLAG...] ACTION [ARGUMENT...] [ , ACTION [ARGUMENT...] ]...

{commands}
  byname NAME             the entry of that name

A comma with a space on each side passes the result to the next action. After an entry:

  get KEY, dig KEY.PART   one of its values, or a part of one
  get_path                the path of its main file or its folder
{entry_commands}

A query is tags and conditions, such as loadgen_output,task=mixtral,framework=torch,profile=demo
@NAME in a query stands for the query of the entry NAME. `axs help ACTION` describes an action.

{flags}

Results go to stdout and everything else to stderr. The exit status is 0 for an answer, 1 for a
failure or no answer, and 2 for bad usage. Entries are kept in $AXS_WORK_COLLECTION."""


def usage() -> str:
    def lines(commands: dict[str, Command]) -> str:
        rows = ((" ".join([c.name, *c.arguments]), c.summary) for c in commands.values())
        return "\n".join(f"  {words:<23} {summary}" for words, summary in rows)

    flags = "\n".join(f"  --{flag:<9} {meaning}" for flag, meaning in FLAGS.items())
    return _USAGE.format(
        commands=lines(COMMANDS), entry_commands=lines(ENTRY_COMMANDS), flags=flags
    )


def describe(receiver: Receiver, action_name: str | None) -> str:
    if action_name is not None:
        name = str(action_name)
        if receiver.find_action(name) is None and name in ENTRY_COMMANDS:
            return f"ENTRY , {ENTRY_COMMANDS[name].usage}\n\n{_text_of(ENTRY_COMMANDS[name])}"
        action = receiver.require_action(name)
        command = _command_of(receiver, name, action)
        signature = command.usage if command else _signature(name, action)
        return f"{signature}\n\n{_description(receiver, name, action) or 'It has no description.'}"
    lines = [f"Actions of {receiver}:"]
    for name, action in receiver.actions().items():
        summary = _description(receiver, name, action).partition("\n")[0]
        lines.append(f"  {name:<18} {summary}".rstrip())
    values = {key for holder in receiver.lineage() for key in holder.own_data() if key[:1] != "_"}
    if values:
        listed = textwrap.wrap(", ".join(sorted(values)), 98)
        lines += ["", "Values, for `get`:", *(f"  {line}" for line in listed)]
    return "\n".join(lines)


def _command_of(receiver: Receiver, name: str, action: Action) -> Command | None:
    table = COMMANDS if receiver is receiver.get_kernel() else ENTRY_COMMANDS
    return table.get(name) if action.built_in else None


def _description(receiver: Receiver, name: str, action: Action) -> str:
    command = _command_of(receiver, name, action)
    if command and not command.is_built_in:
        return _text_of(command)
    return inspect.getdoc(action.function) or ""


def _text_of(command: Command) -> str:
    return f"{command.summary[0].upper()}{command.summary[1:]}.\n\n{command.details}".strip()


def _signature(name: str, action: Action) -> str:
    words = [f"[{p}]" if p in action.defaults else p for p in action.positional]
    words += ["..."] if action.takes_spare_positionals else []
    return " ".join([name, *words, *(f"[--{p}]" for p in action.keyword_only)])
