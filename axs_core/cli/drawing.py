"""Tables and trees. A terminal gets colour and wrapping; a pipe gets whole lines for grep."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

_STYLES = {
    "green": ("complete", "cached", "given", "ok"),
    "cyan": ("running", "to make"),
    "yellow": ("stale", "provisional", "unknown", "unchecked"),
    "red": ("failed", "damaged", "removed"),
}


def state_text(state: str) -> Text:
    return Text(state, next((style for style, states in _STYLES.items() if state in states), ""))


def print_table(headings: list[str], rows: list[list[str | Text]], indent: int = 0) -> None:
    cells = [[cell if isinstance(cell, Text) else Text(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        lines = [headings, *([cell.plain for cell in row] for row in cells)]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print(" " * indent + "  ".join(map(str.ljust, line, widths)).rstrip())
        return
    console = Console()
    columns = [Column(heading, overflow="fold") for heading in headings]
    # The first column is a name, to be copied, so it stays in one piece wherever there is room.
    name_width = max(len(row[0]) for row in cells)
    columns[0].no_wrap = name_width + 10 * len(headings) < console.width
    table = Table(*columns, box=None, pad_edge=bool(indent), header_style="bold")
    for row in cells:
        table.add_row(*row)
    console.print(table)


@dataclass
class Branch:
    title: Text
    lines: list[str] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)


def print_tree(branch: Branch, first: str = "", rest: str = "") -> None:
    console = Console(soft_wrap=True)
    can_draw = console.encoding.startswith("utf")
    fork, end, stem = ("├─ ", "└─ ", "│  ") if can_draw else ("|- ", "`- ", "|  ")
    console.print(Text(first) + branch.title)
    for line in branch.lines:
        console.print(Text(rest + (stem if branch.branches else "   ") + line))
    for child in branch.branches:
        is_last = child is branch.branches[-1]
        print_tree(child, rest + (end if is_last else fork), rest + ("   " if is_last else stem))
