"""LiveCodeBench's problems and their tests, from its JSON Lines files."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from programs.benchmark.pickles import read_text
from programs.inputs import refuse_placeholder
from programs.protocol import Failure
from programs.scoring.downloads import downloaded

MAX_BYTES = 1 << 30  # The limit for one problem, packed or unpacked. The largest line is 93 MB.
MAX_INT_DIGITS = 50_000  # The evaluator raises Python's limit to this.
TEST_COLUMNS = ("public_test_cases", "private_test_cases")
# Each release adds problems to the one before.
DOWNLOADS = [f"downloaded,dataset_name=livecodebench_{part}" for part in ("v1", "v2_to_v6")]


class Problem(TypedDict):
    function: str | None  # None for a program that reads its standard input.
    tests: list[tuple[str, str]]  # Inputs and outputs.


def find_problems(ids: Collection[str], own_copy: str | None) -> dict[str, Callable[[], Problem]]:
    """A loader for each problem that is found. They total over 4 GB, so none is kept in memory."""
    found: dict[str, Callable[[], Problem]] = {}
    files = _files(own_copy)
    while len(found) < len(ids) and (path := next(files, None)):
        for name, offset in _index(path):
            if name in ids:
                found.setdefault(name, partial(_load, path, offset))
    return found


def files_at(path: Path) -> list[Path]:
    if not (files := sorted(path.glob("*.jsonl")) if path.is_dir() else [path]):
        raise Failure(f"{path} holds no .jsonl file. Give LiveCodeBench's test*.jsonl files.")
    return files


def problem_of(record: Mapping[str, Any], place: str) -> Problem:
    try:
        cases = [case for column in TEST_COLUMNS for case in _decoded(record.get(column) or [])]
        tests = [(case["input"], case["output"]) for case in cases]
        function = _decoded(record.get("metadata") or {}).get("func_name")
        if not tests or not all(isinstance(text, str) for test in tests for text in test):
            raise ValueError(
                "there must be at least one test, and each needs a text input and output"
            )
        if function is None and any(case.get("testtype") == "functional" for case in cases):
            raise ValueError(
                "the tests call a function, but the problem's metadata has no func_name"
            )
    except Exception as error:  # base64, zlib, pickle and json raise different exceptions.
        raise Failure(f"cannot read the tests of {place}: {error}.") from None
    return {"function": function, "tests": tests}


def can_be_parsed(problem: Problem) -> bool:
    """Whether LiveCodeBench's evaluator can parse each test's arguments and result as JSON."""
    try:
        for given, wanted in problem["tests"] if problem["function"] is not None else ():
            for text in (*given.split("\n"), wanted):
                json.loads(text, parse_int=_check_digits)
    except (ValueError, RecursionError):
        return False
    return True


def _check_digits(integer: str) -> None:
    if len(integer.lstrip("-")) > MAX_INT_DIGITS:
        raise ValueError


def _files(own_copy: str | None) -> Iterator[Path]:
    if own_copy:
        yield from files_at(Path(own_copy))
    for query in [] if own_copy else DOWNLOADS:
        yield from files_at(downloaded(query, "LiveCodeBench's tests", "livecodebench_path"))


def _index(path: Path) -> Iterator[tuple[str, int]]:
    refuse_placeholder(path)
    with path.open("rb") as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_BYTES), b""), 1):
            try:
                name = line.strip() and str(_record(line)["question_id"])
            except (ValueError, LookupError, AttributeError, RecursionError):
                raise Failure(
                    f"{path}, line {number}: expected a JSON object with a question_id, "
                    f"of at most {MAX_BYTES >> 30} GiB."
                ) from None
            if isinstance(name, str):
                yield name, file.tell() - len(line)


def _load(path: Path, offset: int) -> Problem:
    with path.open("rb") as file:
        file.seek(offset)
        record = _record(file.readline())
    return problem_of(record, f"problem {record['question_id']} in {path}")


def _record(line: bytes) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in json.loads(line).items()}


def _decoded(value: Any) -> Any:
    """Decode JSON text, which may have been pickled, then compressed, then base64-encoded."""
    if not isinstance(value, str):
        return value
    if not value.lstrip().startswith(("[", "{")):
        value = read_text(zlib.decompressobj().decompress(base64.b64decode(value), MAX_BYTES))
    return json.loads(value)
