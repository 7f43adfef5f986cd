"""Prints a reproduction, a gate, a diff or accepted changes for a person to read."""

from __future__ import annotations

import sys
from itertools import zip_longest
from typing import Any

from axs_core.cli.drawing import print_table, state_text
from axs_core.review.outcome import difference_table, figure_table, headline, notes
from axs_core.review.text_formats import Table, printable, shown

_BEFORE, _AFTER = 30, 60  # Characters around the first place where two texts differ.


def show_reproduction(outcome: dict[str, Any]) -> None:
    _show_figures(outcome)
    _show_success(outcome)


def show_diff(diff: dict[str, Any]) -> None:
    if diff.get("gate"):
        print("baseline: {}\nnew:      {}\n".format(*diff["names"]))
        _show_figures(diff)
        _show_responses(diff, {"first": "baseline", "second": "new"})
        _show_success(diff)
        return
    print("first:  {}\nsecond: {}\n".format(*diff["names"]))
    rows = [[d["kind"], d["name"], d["first"], d["second"]] for d in diff["differences"]]
    if rows:
        _print([["DIFFERS", "NAME", "FIRST", "SECOND"], *rows])
    else:
        print("No setting, input, version or figure differs.")
    _show_responses(diff, {"first": "first", "second": "second"})


def show_accepted(rows: list[dict[str, Any]]) -> None:
    changes = [[row["entry"], reason] for row in rows for reason in row["accepted"]]
    if changes:
        _print([["NAME", "ACCEPTED"], *changes])
    else:
        print("There is nothing to accept.", file=sys.stderr)


def _show_figures(outcome: dict[str, Any]) -> None:
    headings, *rows = figure_table(outcome)
    print_table(headings, [[*map(shown, row[:-1]), state_text(row[-1])] for row in rows])
    if explanations := notes(outcome):
        print("", *map(printable, explanations), sep="\n")
    if outcome["differences"]:
        print()
        _print(difference_table(outcome))


def _show_success(outcome: dict[str, Any]) -> None:
    """After a failure, the headline is printed as the error instead."""
    if outcome.get("passed", outcome.get("reproduced")):
        print(f"\n{headline(outcome)}")


def _show_responses(diff: dict[str, Any], captions: dict[str, str]) -> None:
    width = max(map(len, captions.values())) + 1
    if diff["rows_compared"]:
        print(f"\nThe text differs in {diff['rows_that_differ']} of {diff['rows_compared']} rows.")
    for row in diff["rows"]:
        pairs = zip_longest(row["first"], row["second"])
        parting = next(i for i, (one, other) in enumerate(pairs) if one != other)
        start = max(parting - _BEFORE, 0)
        print(f"\nrow {shown(row['row'])}, from character {parting}:")
        for side, caption in captions.items():
            excerpt = printable(row[side][start : parting + _AFTER])
            print(f"  {caption:{width}}{'...' if start else ''}{excerpt}")


def _print(table: Table) -> None:
    print_table(table[0], [[shown(cell) or "-" for cell in row] for row in table[1:]])
