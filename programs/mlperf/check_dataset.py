"""Vets a dataset and counts its rows, as far as a check has the time and the packages to."""

from __future__ import annotations

from importlib import import_module

from programs.benchmark.datasets import Dataset
from programs.inputs import path_at_hand
from programs.mlperf.requests import RunSettings
from programs.mlperf.settings import task_to_run
from programs.mlperf.workload import open_dataset, plan_and_rows
from programs.protocol import Request

MAX_BYTES_READ_WHOLE = 300_000_000  # Above MLPerf's largest file, and some seconds of parsing.
_FIRST_ROWS = 1000


def count_rows(request: RunSettings) -> int | None:
    """Of a run's dataset. None if it is not at hand, or cannot be counted here."""
    needs: Request = request
    task, md5 = task_to_run(request), (needs.get("dataset") or {}).get("md5")
    if md5 and md5 in (task.dataset_md5s or ()):
        return task.sample_count  # Its checksum was compared as it came.
    if (path := path_at_hand(needs, "dataset", "dataset_path")) is None:
        return None
    dataset = open_dataset(request, path)
    count: int | None
    if is_quick_to_read(dataset):
        count = plan_and_rows(request, dataset)[0].available_rows
    else:
        count = check_start(dataset)
    refuse_missing_end(dataset)
    return count


def is_quick_to_read(dataset: Dataset) -> bool:
    size = dataset.path.stat().st_size * (3 if dataset.table.is_gzip else 1)
    return size <= MAX_BYTES_READ_WHOLE and _has_reader(dataset)


def check_start(dataset: Dataset) -> int | None:
    """Of a large file. Returns its count, if the format gives that cheaply."""
    if dataset.table.format == "pickle" or not _has_reader(dataset):
        return None
    dataset.rows(_FIRST_ROWS)
    return dataset.count() if dataset.table.format in ("JSON Lines", "Parquet") else None


def refuse_missing_end(dataset: Dataset) -> None:
    with dataset.explaining_faults():
        dataset.table.refuse_missing_end()


def _has_reader(dataset: Dataset) -> bool:
    """If not, the check runs again under the interpreter that has the package."""
    try:
        if dataset.table.format == "Parquet":
            import_module("pyarrow")
        # An older pandas than the recipes pin fails on some pickles that a run can read.
        is_pickle = dataset.table.format == "pickle"
        return not is_pickle or int(import_module("pandas").__version__.partition(".")[0]) >= 3
    except ImportError:
        return False
