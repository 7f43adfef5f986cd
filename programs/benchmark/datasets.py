"""A task's rows in a file, and a short run's share of them. Only those rows are kept in memory."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from pathlib import Path

from programs.benchmark.rows import Row, RowReader, kind_of
from programs.benchmark.tables import Table
from programs.benchmark.task import Task
from programs.inputs import refuse_placeholder
from programs.protocol import Failure

ROWS_FILE = "dataset.pkl"  # The rows that a run used, beside its log.
SOURCE_ROW = "source_row"  # In those, each row's place in the dataset.


class Dataset:
    def __init__(
        self, path: Path, task: Task, with_prompts: bool = True, with_targets: bool = True
    ) -> None:
        if path.is_dir():
            raise Failure(f"a dataset must be a file, and {path} is a folder.")
        refuse_placeholder(path)
        self.path = path
        self._task = task
        self._reader = RowReader(task, with_prompts, with_targets)
        self.left_out: list[str] = []  # The places of the unusable conversations that were met.
        with self.explaining_faults():
            self.table = Table(path, self._reader.known_columns)

    def count(self) -> int:
        """Without reading the rows, so with those that `rows` leaves out."""
        with self.explaining_faults():
            if not (count := self.table.count()):
                raise Failure("it has no rows")
            return count

    def rows(self, count: int | None = None) -> list[Row]:
        """The first so many, or all."""
        with self.explaining_faults():
            if not (rows := list(islice(self._all_rows(), count))):
                raise Failure("no user speaks in any row" if self.left_out else "it has no rows")
            return rows

    def draw(self, count: int) -> list[Row]:
        """The rows of a run. A run of all of them keeps their order, as the rules require.

        Mixtral's rows come in blocks, so its first ten are all GSM8K. A short run takes the kinds
        in turn instead, and spreads over each, which mixes MBXP's languages too.
        """
        if not self._task.kinds or count >= self.count():
            return [row | {SOURCE_ROW: number} for number, row in enumerate(self.rows(count))]
        with self.explaining_faults():
            kinds = [kind_of(row, self._task) for row in self._all_rows()]
            groups = [[i for i, k in enumerate(kinds) if k == kind] for kind in self._task.kinds]
            drawn = dict.fromkeys(_spread_over(groups, count), Row())
            drawn |= {i: row for i, row in enumerate(self._all_rows()) if i in drawn}
        return [row | {SOURCE_ROW: number} for number, row in drawn.items()]

    def warnings(self) -> list[str]:
        """On the rows that were last read."""
        message = "{} conversations ask nothing, and were left out: see {}"
        return [message.format(len(self.left_out), self.left_out[0])] if self.left_out else []

    @contextmanager
    def explaining_faults(self) -> Iterator[None]:
        """A missing package is no fault of the file, and is left to the caller."""
        try:
            yield
        except ImportError:
            raise
        except Failure as failure:
            raise Failure(f"cannot use the dataset {self.path}: {failure}.") from None
        except MemoryError:
            raise Failure(
                f"out of memory while reading the dataset {self.path}. Take fewer rows with "
                "total_sample_count=. A pickle is always loaded whole, so save one as Parquet."
            ) from None
        except UnicodeError as error:
            raise Failure(
                f"cannot read the dataset {self.path}: it is not UTF-8 text ({error}). "
                'Save it as UTF-8; a spreadsheet calls that "CSV UTF-8".'
            ) from None
        except Exception as error:  # Each reader has its own ways to fail on a damaged file.
            raise Failure(
                f"cannot read the dataset {self.path}: {type(error).__name__}: {error}. "
                "It must be a whole pandas pickle, Parquet, CSV, JSON or JSON Lines file."
            ) from None

    def _all_rows(self) -> Iterator[Row]:
        self.left_out = []
        for place, record in self.table.records():
            if (row := self._reader.read(record, place)) is None:
                self.left_out.append(place)
            else:
                yield row


def _spread_over(groups: list[list[int]], count: int) -> list[int]:
    turns = _in_turn([[number] * len(group) for number, group in enumerate(groups)])[:count]
    shares = [turns.count(number) for number in range(len(groups))]
    return _in_turn(
        [
            [group[i * len(group) // share] for i in range(share)]
            for group, share in zip(groups, shares, strict=True)
        ]
    )


def _in_turn(groups: list[list[int]]) -> list[int]:
    return [item for item in chain.from_iterable(zip_longest(*groups)) if item is not None]
