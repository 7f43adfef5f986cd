"""A reproduction and a diff, laid out for reading."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from axs_core.cli.drawing import print_table, state_text
from axs_core.review.outcome import difference_table, figure_table, headline
from axs_core.review.text_formats import Table, printable, shown

_BEFORE, _AFTER = 30, 60  # Characters around the place where two texts part.


def show_reproduction(outcome: dict[str, Any]) -> None:
    headings, *rows = figure_table(outcome)
    print_table(headings, [[*map(shown, row[:-1]), state_text(row[-1])] for row in rows])
    if outcome["differences"]:
        print()
        _print(difference_table(outcome))
    if outcome["reproduced"]:  # Otherwise it is the error.
        print(f"\n{headline(outcome)}")


def show_diff(diff: dict[str, Any]) -> None:
    print("first:  {}\nsecond: {}\n".format(*diff["names"]))
    rows = [[d["kind"], d["name"], d["first"], d["second"]] for d in diff["differences"]]
    if rows:
        _print([["DIFFERS", "NAME", "FIRST", "SECOND"], *rows])
    else:
        print("No setting, input, version or figure differs.")
    if diff["rows_compared"]:
        print(f"\nThe text differs in {diff['rows_that_differ']} of {diff['rows_compared']} rows.")
    for row in diff["rows"]:
        pairs = zip_longest(row["first"], row["second"])
        parting = next(i for i, (one, other) in enumerate(pairs) if one != other)
        start = max(parting - _BEFORE, 0)
        print(f"\nrow {shown(row['row'])}, from character {parting}:")
        for side in ("first", "second"):
            excerpt = printable(row[side][start : parting + _AFTER])
            print(f"  {side:7}{'...' if start else ''}{excerpt}")


def _print(table: Table) -> None:
    print_table(table[0], [[shown(cell) or "-" for cell in row] for row in table[1:]])
