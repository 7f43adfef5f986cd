"""The responses in a `mlperf_log_accuracy.json`."""

from __future__ import annotations

import json
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from programs.protocol import Failure

ACCURACY_LOG = "mlperf_log_accuracy.json"
TYPE_CODES = {"int32": "i", "int64": "q"}
_TOKENS_THAT_PROVE_INT64 = 8


@dataclass(frozen=True)
class Responses:
    # The row and tokens of every response, including repeats.
    logged: list[tuple[int, Sequence[int]]]
    dtype: str

    @cached_property
    def tokens(self) -> dict[int, Sequence[int]]:
        """The first response to each row."""
        first: dict[int, Sequence[int]] = {}
        for row, ids in self.logged:
            first.setdefault(row, ids)
        return first


def read_responses(path: Path, dtype: str | None = None) -> Responses:
    records = _read_records(path)
    detected = _detect_dtype(records)
    if dtype and detected and dtype != detected:
        raise Failure(
            f"log_dtype={dtype}, but {path} holds {detected}; token counts would be wrong by a "
            "factor of two. Leave log_dtype out."
        )
    dtype = dtype or detected
    if dtype is None:
        raise Failure(f"cannot tell whether {path} holds int32 or int64. Give log_dtype=.")
    # As lists, the 40 million ids of a reasoning model's log would take ten times the memory.
    return Responses([(row, array(TYPE_CODES[dtype], data)) for row, data, _ in records], dtype)


def _read_records(path: Path) -> list[tuple[int, bytes, Any]]:
    """Each response's row, bytes and token_count."""
    try:
        entries = json.loads(path.read_bytes())
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        if getattr(error, "pos", None) == 0:
            raise Failure(f"{path} is not JSON. Give the run's mlperf_log_accuracy.json.") from None
        raise Failure(
            f"{path} is not a whole accuracy log: {error}. A killed run leaves an incomplete log, "
            "and published logs have their middle removed. Neither can be scored."
        ) from None
    if not isinstance(entries, list) or not entries:
        raise Failure(f"{path} holds no responses. Only an AccuracyOnly run logs them.")
    records = []
    for number, entry in enumerate(entries):
        try:
            row, data = entry["qsl_idx"], bytes.fromhex(entry["data"])
            if type(row) is not int or row < 0 or len(data) % 4:
                raise ValueError
        except (LookupError, TypeError, ValueError):
            raise Failure(
                f"{path}: response {number} needs a qsl_idx, and a data field with token ids in "
                "hex."
            ) from None
        records.append((row, data, entry.get("token_count")))
    return records


def _detect_dtype(records: list[tuple[int, bytes, Any]]) -> str | None:
    """Detect the width of the token ids. Return None if the log is ambiguous.

    Read as int32, an int64 log has a zero after each id. The zeros decode to nothing, so the scores
    would look right while every token count is doubled.
    """
    words = [memoryview(data).cast("i") for _, data, _ in records]
    if any(len(response) % 2 or any(response[1::2]) for response in words):
        return "int32"
    widths = {len(data) / count for _, data, count in records if type(count) is int and count}
    if widths:
        return "int64" if widths == {8} else None
    return "int64" if sum(map(len, words)) >= 2 * _TOKENS_THAT_PROVE_INT64 else None
