"""Vets a dataset and counts its rows, as far as a check has the time and the packages to."""

from __future__ import annotations

import codecs
import gzip
import json
import pickle
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from programs.inputs import path_at_hand
from programs.mlperf import datasets
from programs.mlperf.datasets import PARQUET_MAGIC, Row
from programs.mlperf.tasks import TASKS, Task
from programs.protocol import Failure, Request

MAX_BYTES_READ_WHOLE = 300_000_000  # Above MLPerf's largest file, and some seconds of parsing.
_FIRST_ROWS = 1000
_PUBLISHED = {
    md5: variant
    for task in TASKS.values()
    for variant in (task, task.edge or task)
    for md5 in variant.dataset_md5s
}


@dataclass(frozen=True)
class Findings:
    row_count: int | None = None
    rows: list[Row] | None = None  # Only if all were read.


def count_rows(request: Request) -> int | None:
    """Of a run's dataset. None if it is not at hand, or cannot be counted here."""
    published = _PUBLISHED.get(str((request.get("dataset") or {}).get("md5")))
    if published and published.columns == TASKS[request["task"]].columns:
        return published.sample_count  # Its checksum was compared as it came.
    path = path_at_hand(request, "dataset", "dataset_path")
    return _count_rows(path, request["task"]) if path else None


@cache  # A submission checks each of its runs.
def _count_rows(path: Path, task_name: str) -> int | None:
    return check_dataset(path, TASKS[task_name]).row_count


def check_dataset(path: Path, task: Task, with_prompts: bool = True) -> Findings:
    if path.is_dir():
        raise Failure(f"a dataset must be a file, and {path} is a folder.")
    with datasets.explaining_faults(path):
        content = datasets.read_up_to(path, MAX_BYTES_READ_WHOLE + 1)
        is_whole = len(content) <= MAX_BYTES_READ_WHOLE
        if is_whole:
            _refuse_missing_end(content[:4], content[-4:])
        try:
            if content.startswith(pickle.PROTO) and not _has_current_pandas():
                return Findings()
            if is_whole:
                rows = datasets.checked_rows(datasets.parse(content), task, with_prompts)
                return Findings(len(rows), rows)
            count, some = _sample(path, content)
        except ImportError:
            return Findings()  # The check runs again under the interpreter that has the package.
        if some is not None:
            datasets.checked_rows(some, task, with_prompts)
        return Findings(count)


def _has_current_pandas() -> bool:
    """An older one than the recipes pin fails on some pickles that a run can read."""
    return int(import_module("pandas").__version__.partition(".")[0]) >= 3


def _refuse_missing_end(start: bytes, end: bytes) -> None:
    """This much takes no package."""
    if start == PARQUET_MAGIC and end != PARQUET_MAGIC:
        raise Failure("this Parquet file is cut short. Copy or download it again")
    if start.startswith(pickle.PROTO) and not end.rstrip().endswith(pickle.STOP):
        raise Failure("this pickle is cut short. Copy or download it again")


def _sample(path: Path, start: bytes) -> tuple[int | None, list[tuple[str, Any]] | None]:
    """Of a large file: the count and some rows, where its format gives them cheaply."""
    datasets.require_size_in_limit(path.stat().st_size)
    is_gzip = datasets.is_gzip(path)
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 64, 0))
        end = file.read()
    if start.startswith((PARQUET_MAGIC, pickle.PROTO)):
        if is_gzip:
            return None, None
        _refuse_missing_end(start[:4], end[-4:])
        return _sample_parquet(path) if start.startswith(PARQUET_MAGIC) else (None, None)
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    encoding = "utf-16" if is_utf16 else "utf-8-sig"
    text = start[: 1 << 24].decode(encoding, errors="ignore").lstrip()
    if text.startswith("["):
        if not is_gzip and end.rstrip(b"\0 \t\r\n")[-1:] not in (b"]", b""):
            raise Failure("this JSON file is cut short. Copy or download it again")
        return None, [("row 0", json.JSONDecoder().raw_decode(text[1:].lstrip())[0])]
    with (gzip.open if is_gzip else open)(path, "rt", encoding=encoding) as lines:
        count, size, kept = 0, 0, list[tuple[int, str]]()
        for number, line in enumerate(lines, 1):
            datasets.require_size_in_limit(size := size + len(line))
            if line.strip().lstrip("\ufeff"):
                count += 1
                kept[_FIRST_ROWS:] = [(number, line)]  # The last line too, which shows a cut.
    return count, datasets.parse_json_lines(kept)


def _sample_parquet(path: Path) -> tuple[int, list[tuple[str, Any]]]:
    import pyarrow.parquet

    file = pyarrow.parquet.ParquetFile(path)
    batch = next(file.iter_batches(_FIRST_ROWS), None)
    rows = batch.to_pylist() if batch else []
    return file.metadata.num_rows, [(f"row {number}", row) for number, row in enumerate(rows)]
