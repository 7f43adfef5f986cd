"""The text of `--help` and `help`."""

from __future__ import annotations

import inspect
import textwrap

from axs_core.language.actions import Action
from axs_core.language.receiver import Receiver

USAGE = """\
axs finds a result, or runs the recipes that make it.

usage: axs [--json] [--quiet] [--debug] ACTION [ARGUMENT...] [ , ACTION [ARGUMENT...] ]...

  axs byquery QUERY                  the entry that answers; made now if there is none
  axs byquery QUERY ---              only look; prints None if there is none
  axs byquery QUERY --fresh+         make a new one, and keep the old
  axs byquery QUERY , get KEY        one of its values
  axs byquery QUERY , dig KEY.PART   a part of one
  axs byquery QUERY , get_path       where its files are
  axs byquery QUERY , why            how it was made, and from what
  axs plan QUERY                     what it would make and download; runs nothing
  axs prepare QUERY                  make its dependencies only
  axs adopt QUERY PATH               take files that you have as its answer
  axs recipes [TEXT]                 what can be made, and with which parameters
  axs list [QUERY]                   what exists
  axs stale                          what is out of date, and why
  axs verify [QUERY]                 hash the files again
  axs gc [--yes+]                    list, or delete, dead attempts and unused dependencies
  axs byquery QUERY , lock FILE      pin a result, with its figures
  axs reproduce FILE                 make it again from nothing, and compare
  axs diff QUERY QUERY               what differs between two results
  axs report QUERY FILE              results side by side, as .html, .md or .csv
  axs sweep QUERY [--jobs=N]         every combination of its key:=a:b values
  axs sweep QUERY --executor=slurm   the same as Slurm jobs; byquery takes that too
  axs export QUERY FILE              results and their dependencies, for `axs import FILE`
  axs push QUERY URL                 the same to a folder or bucket, for `axs pull QUERY URL`
  axs completion bash|zsh            a script for tab completion
  axs help [ACTION]                  every action, or one in detail

A query is tags and conditions, such as loadgen_output,task=mixtral,framework=torch,profile=demo
A comma with a space on each side passes the result to the next action.

  --json      print the result as JSON
  --quiet     keep warnings and errors on stderr, and nothing else
  --debug     show tracebacks
  --version   print the version

Results go to stdout, all else to stderr. The exit status is 0 for an answer, 1 for a failure or
no answer, and 2 for bad usage. Entries are kept in $AXS_WORK_COLLECTION."""


def describe(receiver: Receiver, action_name: str | None) -> str:
    if action_name is not None:
        action = receiver.require_action(str(action_name))
        text = inspect.getdoc(action.function) or "It has no description."
        return f"{_signature(action_name, action)}\n\n{text}"
    lines = [
        f"  {name:<18} {(inspect.getdoc(action.function) or '').partition(chr(10))[0]}".rstrip()
        for name, action in receiver.actions().items()
    ]
    values = {key for holder in receiver.lineage() for key in holder.own_data() if key[:1] != "_"}
    listed = textwrap.fill(
        ", ".join(sorted(values)), 100, initial_indent="  ", subsequent_indent="  "
    )
    return "\n".join(
        [f"Actions of {receiver}:", *lines, *(["", "Values, for `get`:", listed] * bool(values))]
    )


def _signature(name: str, action: Action) -> str:
    words = [f"[{p}]" if p in action.defaults else p for p in action.positional]
    words += ["..."] * action.takes_spare_positionals + [f"[--{p}]" for p in action.keyword_only]
    return " ".join([name, *words])
