"""Reports, laid out for reading."""

from __future__ import annotations

import sys
from datetime import UTC, datetime
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from axs_core.reporter import format_duration, format_size

Rows = list[dict[str, Any]]

STATE_STYLES = {
    "complete": "green",
    "running": "cyan",
    "provisional": "yellow",
    "stale": "yellow",
    "failed": "red",
    "damaged": "red",
}


def print_table(headings: list[str], rows: list[list[str | Text]], indent: int = 0) -> None:
    """A terminal wraps the last column. A pipe gets whole lines, so that grep and cut work."""
    cells = [[cell if isinstance(cell, Text) else Text(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        lines = [headings, *([cell.plain for cell in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print(" " * indent + "  ".join(map(str.ljust, line, widths)).rstrip())
        return
    columns = [Column(heading, overflow="fold") for heading in headings]
    table = Table(*columns, box=None, pad_edge=bool(indent), header_style="bold")
    for row in cells:
        table.add_row(*row)
    Console().print(table)


def show_recipes(rows: Rows) -> None:
    print_table(
        ["RECIPE", "QUERY", "SUMMARY"], [[r["name"], _query(r), r["summary"]] for r in rows]
    )
    print("\n`axs recipes NAME` shows a recipe's parameters.", file=sys.stderr)


def show_recipes_in_full(rows: Rows) -> None:
    for number, row in enumerate(rows):
        print("\n" * bool(number) + f"{row['name']}: {row['summary']}".rstrip(": "))
        print(f"  axs byquery {_query(row)}")
        if row["parameters"]:
            print()
            print_table(
                ["PARAMETER", "TYPE", "DEFAULT", "MEANING"],
                [[p["name"], _type(p), _default(p), p["help"]] for p in row["parameters"]],
                indent=2,
            )


def show_entries(rows: Rows) -> None:
    if not rows:
        print("No entries. `axs recipes` lists what can be made.", file=sys.stderr)
        return
    print_table(
        ["NAME", "STATE", "SIZE", "AGE", "QUERY"],
        [
            [
                row["name"],
                Text(row["state"], STATE_STYLES[row["state"]]),
                format_size(row["size"]),
                age(row["modified"]),
                row["query"] or "",
            ]
            for row in rows
        ],
    )


def age(moment: str) -> str:
    return format_duration((datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds())


def _query(recipe: dict[str, Any]) -> str:
    required = [f"{p['name']}=..." for p in recipe["parameters"] if p["required"]]
    return ",".join([recipe["provides"][0], *required])


def _type(parameter: dict[str, Any]) -> str:
    return " | ".join(map(str, parameter["choices"])) or str(parameter["type"])


def _default(parameter: dict[str, Any]) -> str:
    if parameter["required"] or parameter["detected"]:
        return "(required)" if parameter["required"] else "(detected)"
    return "" if parameter["default"] is None else str(parameter["default"])
