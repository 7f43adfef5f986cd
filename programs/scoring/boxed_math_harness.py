"""Prints the grader's verdict on each pair in pairs.json. It runs standalone, in the sandbox.

Each pair gets its own process, since an exception cannot interrupt arithmetic on a huge number.
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import sys
import types
from collections.abc import Callable
from pathlib import Path

_EQUAL, _UNEQUAL = 42, 43


def main() -> None:
    package = sys.modules["grading"] = types.ModuleType("grading")
    package.__path__ = [sys.argv[1]]
    grade = importlib.import_module("grading.grader").grade_answer
    grade("x+x", "2x")  # Warm up sympy, so that each child does not repeat its lazy imports.
    pairs = json.loads(Path("pairs.json").read_bytes())
    print(json.dumps([_verdict(grade, pair, int(sys.argv[2])) for pair in pairs]))


def _verdict(grade: Callable[..., bool], pair: list[str], seconds: int) -> bool | None:
    if (child := os.fork()) == 0:
        try:
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            signal.alarm(seconds)
            os._exit(_EQUAL if grade(*pair) else _UNEQUAL)
        finally:
            os._exit(1)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if -status in (signal.SIGKILL, signal.SIGTERM):
        sys.exit(128 - status)  # Report the kill, so that the runner retries.
    return {_EQUAL: True, _UNEQUAL: False}.get(status)


if __name__ == "__main__":
    main()
