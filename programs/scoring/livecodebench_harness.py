"""Runs the program in job.json against problem.json. It runs standalone, in the sandbox.

The program gets the same environment as under LiveCodeBench's evaluator, because that affects
verdicts: some correct programs fail there, and must fail here too. docs/scoring.md lists the cases.

This file has no `from __future__` import, because the program would inherit it.
"""

import ast
import builtins
import importlib
import io
import json
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from decimal import Decimal, InvalidOperation
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn
from unittest import mock

# A program may use these without importing them. If two define a name, the later one wins.
_MODULES = (
    *("string", "re", "datetime", "collections", "heapq", "bisect", "copy", "math", "random"),
    *("statistics", "itertools", "functools", "operator", "io", "sys", "json"),
)
_PRELUDE = "".join(
    [f"from {name} import *\n" for name in (*_MODULES, "builtins", "typing")]
    + [f"import {name}\n" for name in _MODULES]
)
_DISABLED: dict[ModuleType, str] = {
    os: "chdir chmod chown chroot fchdir fchmod fchown fork forkpty getcwd kill killpg lchflags "
    "lchmod lchown putenv remove removedirs rename renames replace rmdir setuid system truncate "
    "unlink",
    shutil: "chown move rmtree",
    subprocess: "Popen",
    builtins: "help quit",
}
_ALREADY_IMPORTED = ("multiprocessing", "numpy", "pandas")  # Their imports use disabled functions.
_NOT_IMPORTABLE = ("ipdb", "joblib", "psutil", "resource", "tkinter")
_ENTRY_POINT = "wrapped_function"
_RECURSION_LIMIT = 50_000


class _Input:
    """Standard input with the official evaluator's quirks.

    It is not iterable, `read` always returns the whole text, and `buffer.readline` always returns
    the first line.
    """

    def __init__(self, text: str) -> None:
        self._stream = io.StringIO(text)
        self.read = lambda *_: text
        self.readlines = lambda *_: text.split("\n")
        data = text.encode()
        first_line = data.partition(b"\n")[0] + b"\n"
        self.buffer = SimpleNamespace(read=lambda *_: data, readline=lambda *_: first_line)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)


class _Output(io.StringIO):
    def close(self) -> None:
        raise TypeError("the output cannot be closed")


def main() -> None:
    job, problem = (json.loads(Path(file).read_bytes()) for file in ("job.json", "problem.json"))
    code, name, tests = job["code"], problem["function"], problem["tests"]
    _set_up_environment(code, job["max_int_digits"])
    signal.alarm(job["seconds"])
    program = _load(_as_function(code), _ENTRY_POINT) if name is None else _load(code, name)
    passes = _prints_expected if name is None else _returns_expected
    if name is not None:  # Parse them all now, since the function may change the digit limit.
        tests = [([*map(json.loads, i.split("\n"))], json.loads(o)) for i, o in tests]
    for given, wanted in tests:
        signal.alarm(job["seconds"])
        if not passes(program, given, wanted):
            os._exit(1)
    os._exit(job["passed"])


def _set_up_environment(code: str, max_int_digits: int) -> None:
    for name in (name for name in _ALREADY_IMPORTED if name in code):
        importlib.import_module(name)
    sys.stdin = open(os.devnull, encoding="utf-8")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.set_int_max_str_digits(max_int_digits)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    signal.signal(signal.SIGALRM, _run_out_of_time)
    for module, names in _DISABLED.items():
        vars(module).update(dict.fromkeys(names.split()))
    sys.modules.update(dict.fromkeys(_NOT_IMPORTABLE))  # type: ignore[arg-type]


def _run_out_of_time(*_: object) -> NoReturn:
    raise RuntimeError("the test ran out of time")


def _as_function(code: str) -> str:
    """Wrap everything but the imports in a function, unwrapping a final `__main__` guard."""
    statements = ast.parse(code).body
    last = statements[-1]
    if isinstance(last, ast.If) and ast.unparse(last.test) == "__name__ == '__main__'":
        statements[-1:] = last.body
    imports: list[ast.stmt] = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    function: Any = ast.parse(f"def {_ENTRY_POINT}(): pass").body[0]
    function.body = [statement for statement in statements if statement not in imports]
    return ast.unparse(ast.Module([*imports, function], []))


def _load(code: str, name: str) -> Any:
    module = ModuleType("solution")
    exec(_PRELUDE + code, vars(module))
    return getattr(module.Solution() if "class Solution" in code else module, name)


def _returns_expected(function: Callable[..., object], given: list[object], wanted: object) -> bool:
    result = function(*given)
    return bool((list(result) if isinstance(result, tuple) else result) == wanted)


def _prints_expected(program: Callable[..., object], given: str, wanted: str) -> bool:
    stdin, lines = _Input(given), iter(given.split("\n"))
    # `from sys import stdin` binds the real stdin, whose patched methods strip line endings.
    methods = {"read": stdin.read, "readlines": stdin.readlines, "readline": lambda *_: next(lines)}
    with (
        mock.patch.multiple(sys.stdin, **methods),  # type: ignore[call-overload]
        mock.patch.object(sys, "stdin", stdin),
        mock.patch.object(builtins, "open", mock.mock_open(read_data=given)),
        redirect_stdout(_Output()) as output,
        suppress(SystemExit),
    ):
        program()
    printed, expected = (text.strip().split("\n") for text in (output.getvalue(), wanted))
    return len(printed) == len(expected) and all(map(_is_same_line, printed, expected))


def _is_same_line(first: str, second: str) -> bool:
    if first.strip() == second.strip():
        return True
    try:
        return list(map(Decimal, first.split())) == list(map(Decimal, second.split()))
    except InvalidOperation:
        return False


if __name__ == "__main__":
    main()
