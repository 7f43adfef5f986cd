"""Reads the records of a dataset file one at a time, detecting the format from the content."""

from __future__ import annotations

import gzip
import json
import pickle
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from io import TextIOWrapper
from pathlib import Path
from typing import IO, Any, cast

from programs.benchmark.csv_records import csv_records
from programs.benchmark.pickles import frame_records, read_frame
from programs.protocol import Failure

Record = tuple[str, Any]  # A location for messages, such as "line 7", and the record.

MAX_BYTES = 4_000_000_000
MAX_ROW_CHARACTERS = 64_000_000
_BLOCK = 1 << 20
_PARQUET_MAGIC = b"PAR1"
_ENDINGS = {"Parquet": _PARQUET_MAGIC, "pickle": pickle.STOP, "JSON": b"]", "JSON Lines": b"}"}
_BETWEEN_ITEMS = re.compile(r"\s*,?\s*")


class Table:
    """`columns` are the column names used to recognise the header of a CSV file."""

    def __init__(self, path: Path, columns: Collection[str]) -> None:
        self._path = path
        self._columns = columns
        _require_size_in_limit(path.stat().st_size)
        with path.open("rb") as file:
            self.is_gzip = file.read(2) == b"\x1f\x8b"
        with self._open() as file:
            start = file.read(1 << 16)
        self._encoding = json.detect_encoding(start)
        self.format = _format_of(start, self._encoding)

    def count(self) -> int:
        if self.format == "Parquet":
            with self._open() as file:
                return int(_parquet(file).metadata.num_rows)
        if self.format == "pickle":
            return len(self._frame)
        return sum(1 for _ in (self._json_lines if self.format == "JSON Lines" else self.records)())

    def records(self) -> Iterator[Record]:
        if self.format == "JSON Lines":
            return (_parse_line(*numbered) for numbered in self._json_lines())
        if self.format == "CSV":
            return csv_records(self._lines(), self._columns, MAX_ROW_CHARACTERS)
        if self.format == "pickle":
            rows = frame_records(self._frame)
        else:
            rows = self._parquet_rows() if self.format == "Parquet" else self._json_items()
        return ((f"row {number}", row) for number, row in enumerate(rows))

    def refuse_missing_end(self) -> None:
        """Detect a truncated file from its last bytes, without pandas or pyarrow."""
        if self.is_gzip or self.format not in _ENDINGS:
            return
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - 4096, 0))
            end = file.read().rstrip(b"\0 \t\r\n")
        if end and not end.endswith(_ENDINGS[self.format]):
            raise Failure(f"this {self.format} file is cut short. Copy or download it again")

    def _open(self) -> IO[bytes]:
        return cast("IO[bytes]", gzip.open(self._path)) if self.is_gzip else self._path.open("rb")

    @cached_property
    def _frame(self) -> Any:
        with self._open() as file:
            file.seek(MAX_BYTES)
            _require_size_in_limit(file.tell() + 1 if file.read(1) else 0)
            file.seek(0)
            return read_frame(file)

    def _parquet_rows(self) -> Iterator[Any]:
        with self._open() as file:
            for batch in _parquet(file).iter_batches(batch_size=64, use_threads=False):
                yield from batch.to_pylist()

    def _lines(self) -> Iterator[str]:
        with TextIOWrapper(self._open(), self._encoding) as text:
            size = 0
            while line := text.readline(MAX_ROW_CHARACTERS):
                _require_row_in_limit(len(line))
                _require_size_in_limit(size := size + len(line))
                yield line

    def _json_lines(self) -> Iterator[tuple[int, str]]:
        lines = (line.strip().lstrip("\ufeff") for line in self._lines())
        return ((number, line) for number, line in enumerate(lines, 1) if line)

    def _json_items(self) -> Iterator[Any]:
        """The json module reads only whole documents, so it is given one item at a time."""
        decode = json.JSONDecoder().raw_decode
        with TextIOWrapper(self._open(), self._encoding) as text:
            pending = text.read(_BLOCK)
            position, size, count = pending.index("[") + 1, len(pending), 0
            while True:
                start = cast("re.Match[str]", _BETWEEN_ITEMS.match(pending, position)).end()
                if pending.startswith("]", start):
                    break
                try:
                    item, position = decode(pending, start)
                except json.JSONDecodeError as error:
                    pending, position = pending[position:], 0
                    if len(pending) >= MAX_ROW_CHARACTERS or not (
                        more := text.read(max(_BLOCK, len(pending)))
                    ):
                        raise Failure(
                            f"row {count} is cut short, or is not JSON ({error.msg})"
                        ) from None
                    _require_size_in_limit(size := size + len(more))
                    pending += more
                else:
                    count += 1
                    yield item
            if (pending[start + 1 :] + text.read(_BLOCK)).strip():
                raise Failure(
                    "it has more content after its JSON list. Write a single list, or one object "
                    "per line"
                )


def _format_of(start: bytes, encoding: str) -> str:
    if start.startswith((_PARQUET_MAGIC, pickle.PROTO)):
        return "Parquet" if start.startswith(_PARQUET_MAGIC) else "pickle"
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise Failure("it is a workbook or an archive. Save it as CSV UTF-8, or unpack it")
    first = start.decode(encoding, errors="ignore").lstrip()[:1]
    return {"[": "JSON", "{": "JSON Lines", "": "JSON Lines"}.get(first, "CSV")


def _parquet(file: IO[bytes]) -> Any:
    import pyarrow.parquet

    return pyarrow.parquet.ParquetFile(file, buffer_size=_BLOCK, pre_buffer=False)


def _parse_line(number: int, line: str) -> Record:
    try:
        return f"line {number}", json.loads(line)
    except json.JSONDecodeError as error:
        raise Failure(
            f"line {number}, column {error.colno}, is not JSON ({error.msg}). Write one JSON "
            "object per line, or a single list of objects"
        ) from None


def _require_size_in_limit(size: int) -> None:
    if size > MAX_BYTES:
        raise Failure(f"it is over the limit of {MAX_BYTES // 10**9} GB")


def _require_row_in_limit(characters: int) -> None:
    if characters >= MAX_ROW_CHARACTERS:
        raise Failure(f"a line is over the limit of {MAX_ROW_CHARACTERS // 10**6} MB")
