"""Reads CSV as spreadsheets save it, with any common separator, blank rows and title lines."""

from __future__ import annotations

import csv
from collections.abc import Collection, Iterator
from itertools import chain, islice

from programs.protocol import Failure

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # For a single-column file, whose cells may contain unquoted commas.
_LINES_TO_FIND_HEADER_IN = 20


def csv_records(
    lines: Iterator[str], columns: Collection[str], longest_cell: int
) -> Iterator[tuple[str, dict[str, str | None]]]:
    """The header is the first line that holds one of the `columns`."""
    csv.field_size_limit(longest_cell)
    top = list(islice(lines, _LINES_TO_FIND_HEADER_IN))
    skipped, separator, names = _header(top, columns)
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise Failure(f"its header has the column {repeated[0]} twice")
    is_spaced = f"{separator} " in top[skipped - 1]  # Otherwise a space belongs to its cell.
    rest = chain(top[skipped:], lines)
    reader = csv.reader(rest, delimiter=separator, strict=True, skipinitialspace=is_spaced)
    number = skipped + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[len(names) :]):
                raise Failure(
                    f"line {number} has {len(cells)} cells, but the header has {len(names)}. Put "
                    f"double quotes around any cell that contains {separator!r}"
                )
            if any(cell.strip() for cell in cells):
                row = dict.fromkeys(names) | dict(zip(names, cells, strict=False))
                yield f"line {number}", {name: cell or None for name, cell in row.items() if name}
            number = skipped + reader.line_num + 1
    except csv.Error:
        raise Failure(
            f"the row at line {number} is not valid CSV. A quoted cell must end with a double "
            "quote, and each double quote inside it must be doubled"
        ) from None


def _header(top: list[str], columns: Collection[str]) -> tuple[int, str, list[str]]:
    """Return the header's line number, its separator and its column names."""
    for number, line in enumerate(top, 1):
        readings = {
            separator: [
                cell.strip().lower() for cell in next(csv.reader([line], delimiter=separator), [])
            ]
            for separator in _NO_SEPARATOR + _SEPARATORS
        }
        fitting = [sep for sep, names in readings.items() if set(names) & set(columns)]
        if fitting:
            separator = max(fitting, key=lambda sep: len(readings[sep]))
            return number, separator, readings[separator]
    first = next((line.strip() for line in top if line.strip()), "")
    raise Failure(
        f"it was read as CSV, but has no header with {' or '.join(columns)}; its first line is "
        f"{first[:80]!r}. A dataset must be JSON Lines, a JSON list, CSV with a header, Parquet or "
        "a pandas pickle"
    )
