"""A task's rows, from a pickle, JSON Lines or Parquet file, and a short run's share of them."""

from __future__ import annotations

import codecs
import gzip
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from programs.inputs import refuse_placeholder
from programs.mlperf.pickles import read_frame
from programs.mlperf.tasks import KINDS, MBXP, Task
from programs.protocol import Failure

Row = dict[str, Any]

ROWS_FILE = "dataset.pkl"  # The rows that a run used, beside its log.
MAX_BYTES = 4_000_000_000
PARQUET_MAGIC = b"PAR1"
_KIND_SPELLINGS = {kind.casefold(): kind for kind in KINDS}


def read_rows(path: Path, task: Task, with_prompts: bool = True) -> list[Row]:
    """Every row, with plain Python values. The format is told from the content."""
    with explaining_faults(path):
        require_size_in_limit(path.stat().st_size)
        content = read_up_to(path, MAX_BYTES + 1)
        require_size_in_limit(len(content))
        return checked_rows(parse(content), task, with_prompts)


def checked_rows(numbered: list[tuple[str, Any]], task: Task, with_prompts: bool) -> list[Row]:
    if not numbered:
        raise Failure("it has no rows")
    columns = (*task.columns, "input") if with_prompts else task.columns
    return [_checked(row, place, task, columns) for place, row in numbered]


@contextmanager
def explaining_faults(path: Path) -> Iterator[None]:
    refuse_placeholder(path)
    try:
        yield
    except Failure as failure:
        raise Failure(f"cannot use the dataset {path}: {failure}.") from None
    except Exception as error:  # Each reader has its own ways to fail on a damaged file.
        raise Failure(
            f"cannot read the dataset {path}: {type(error).__name__}: {error}. "
            "It must be a whole pandas pickle, Parquet or JSON Lines file."
        ) from None


def draw(rows: list[Row], count: int, task: Task) -> list[int]:
    """The positions of `count` rows. The whole dataset keeps its order, as the rules require.

    Mixtral's rows come in blocks, so its first ten are all GSM8K. A short run takes the kinds in
    turn instead, and spreads over each, which mixes MBXP's languages too.
    """
    if count >= len(rows) or not task.is_mixed:
        return list(range(min(count, len(rows))))
    kinds = [[i for i, row in enumerate(rows) if row["dataset"] == kind] for kind in KINDS]
    turns = _in_turn([[number] * len(kind) for number, kind in enumerate(kinds)])[:count]
    shares = [turns.count(number) for number in range(len(kinds))]
    return _in_turn(
        [
            [kind[i * len(kind) // share] for i in range(share)]
            for kind, share in zip(kinds, shares, strict=True)
        ]
    )


def _in_turn(groups: list[list[int]]) -> list[int]:
    return [item for item in chain.from_iterable(zip_longest(*groups)) if item is not None]


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def read_up_to(path: Path, size: int) -> bytes:
    """Decompressed, if it is gzip."""
    content = io.BytesIO()
    with gzip.open(path) if is_gzip(path) else path.open("rb") as stream:
        while block := stream.read(min(1 << 24, size - content.tell())):
            content.write(block)
    return content.getvalue()


def require_size_in_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"it is over the limit of {MAX_BYTES // 10**9} GB")


def parse(content: bytes) -> list[tuple[str, Any]]:
    """Each row, with its place for messages."""
    if content.startswith(PARQUET_MAGIC):
        import pyarrow.parquet

        rows = pyarrow.parquet.read_table(io.BytesIO(content)).to_pylist()
    elif content.startswith(b"\x80"):
        rows = read_frame(io.BytesIO(content))
    else:
        is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
        if not text.lstrip().startswith("["):
            # Not splitlines: it also splits at characters that JSON allows inside a string.
            lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
            return parse_json_lines(enumerate(lines, 1))
        rows = json.loads(text)
    return [(f"row {number}", row) for number, row in enumerate(rows)]


def parse_json_lines(numbered_lines: Iterable[tuple[int, str]]) -> list[tuple[str, Any]]:
    rows = []
    for number, line in numbered_lines:
        if line := line.strip().lstrip("\ufeff"):
            try:
                rows.append((f"line {number}", json.loads(line)))
            except json.JSONDecodeError as error:
                raise Failure(
                    f"line {number}, column {error.colno}, is not JSON ({error.msg}). "
                    "A dataset is a pandas pickle, a Parquet file, or one JSON object a line"
                ) from None
    return rows


def _checked(source: Any, place: str, task: Task, columns: tuple[str, ...]) -> Row:
    if not isinstance(source, dict):
        raise Failure(f"{place} is not an object with named columns")
    row = {str(name).strip().lower(): _plain(value) for name, value in source.items()}
    if len(row) < len(source):
        raise Failure(f"{place} has two columns whose names differ only in case")
    if missing := [name for name in columns if row.get(name) is None]:
        raise Failure(
            f"{place} has no {', '.join(missing)}, which task={task.name} needs; "
            f"its columns are {', '.join(row)}"
        )
    if "input" in columns and not (isinstance(row["input"], str) and row["input"].strip()):
        raise Failure(f"the input of {place} is empty, or is not text")
    if not isinstance(row[task.target_column], str | int | float):
        raise Failure(f"the {task.target_column} of {place} is not text")
    row[task.target_column] = str(row[task.target_column])
    if task.is_mixed:
        kind = _KIND_SPELLINGS.get(str(row["dataset"]).strip().casefold())
        if kind is None:
            raise Failure(f"the dataset of {place} is {row['dataset']!r}, not {', '.join(KINDS)}")
        if kind == MBXP and "_" not in str(row["id"]):
            raise Failure(f"the id of {place} is {row['id']!r}, not LANGUAGE_FUNCTION")
        row["dataset"] = kind
    return row


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list) and value and hasattr(value[0], "tolist"):
        return [item.tolist() for item in value]
    is_blank = type(value).__name__ == "NAType" or (isinstance(value, float) and value != value)
    return None if is_blank else value
