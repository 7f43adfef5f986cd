"""A function of the user's, named in an entry as FILE.py:NAME."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from programs.entries import Value, suggestion


@dataclass(frozen=True)
class UserFunction:
    path: Path
    name: str
    stated: Value

    @classmethod
    def named_in(cls, stated: Value, default_name: str = "") -> UserFunction:
        file_name, _, name = map(str.strip, stated.text().partition(":"))
        if not (file_name.endswith(".py") and (name or default_name).isidentifier()):
            form = "FILE.py" if default_name else "FILE.py:FUNCTION"
            raise stated.error(f"{stated.raw!r} names no Python function. Write {form}.")
        return cls(stated.file.parent / Path(file_name).expanduser(), name or default_name, stated)

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def check(self, *arguments: str) -> ast.Module:
        """All that can be told without running the file, whose packages may not be here yet."""
        if not self.path.is_file():
            raise self.stated.error(f"there is no file {self.path}. Put it there, or correct this.")
        try:
            module = ast.parse(self.path.read_bytes())
        except (SyntaxError, ValueError) as error:
            place = f"{self.path}, line {getattr(error, 'lineno', None) or 1}"
            raise self.stated.error(f"{place}, is not valid Python: {error.args[0]}.") from None
        signature = f"def {self.name}({', '.join(arguments)})"
        if not {self.name, "*"} & (names := _names_bound_in(module)):
            guess = suggestion(self.name, names) if names else ""
            cure = guess if guess.endswith("?") else f"Add {signature}."
            raise self.stated.error(f"{self.path} has no {self.name}. {cure}")
        for node in module.body:
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if (
                is_function
                and getattr(node, "name", "") == self.name
                and not _takes(node, arguments)
            ):
                raise self.stated.error(f"{self.path}, line {node.lineno}, must be {signature}.")
        return module

    def load(self) -> Callable[..., Any]:
        try:
            function: Callable[..., Any] = getattr(_module_at(self.path), self.name)
        except ModuleNotFoundError as error:
            raise self.stated.error(
                f"{self.path} imports {error.name}, which is not installed. "
                "Add its package to this entry's `requirements`."
            ) from None
        return function


def undeclared_code_warnings(entry: Value) -> list[str]:
    """For modules of the user's own that were imported, and whose edits axs would not see."""
    folder, data = entry.file.parent, {key.lower(): v for key, v in entry.mapping().items()}
    listed = [item.path() for item in data["sources"].items()] if "sources" in data else []
    declared = [folder, *_loaded, *listed]
    ours = [Path(__file__).parent, Path(sys.prefix), Path(sys.base_prefix)]
    covered = [path.resolve() for path in (*declared, *ours)]
    names = (object.__getattribute__(m, "__dict__").get("__file__") for m in _real_modules())
    files = {Path(name) for name in names if isinstance(name, str) and Path(name).is_absolute()}
    unseen = sorted(
        str(file.resolve())
        for file in files
        if not {"site-packages", "dist-packages"} & set(file.parts)
        and not any(map(file.resolve().is_relative_to, covered))
    )
    message = "axs would not see an edit to {}. List it, or its folder, under `sources` in {}"
    return [message.format(unseen[0], entry.file)] if unseen else []


_loaded: list[Path] = []


def _real_modules() -> list[ModuleType]:
    return [module for module in list(sys.modules.values()) if isinstance(module, ModuleType)]


@cache
def _module_at(path: Path) -> ModuleType:
    sys.dont_write_bytecode = True  # Its folder is an input, and must not change.
    sys.path.insert(0, str(path.parent))  # As for a script, so that it finds its neighbours.
    _loaded.append(path)
    spec = importlib.util.spec_from_file_location(f"user_{len(_loaded)}_{path.stem}", path)
    assert spec is not None and spec.loader is not None
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _names_bound_in(module: ast.Module) -> set[str]:
    names = set()
    for node in ast.walk(module):
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef() | ast.alias():
                names.add(getattr(node, "asname", None) or node.name)
            case ast.Name(ctx=ast.Store()):
                names.add(node.id)
    return names


def _takes(node: ast.stmt, arguments: tuple[str, ...]) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    most = len(node.args.posonlyargs + node.args.args)
    fits = most - len(node.args.defaults) <= len(arguments) <= most
    return bool(fits or node.args.vararg or node.decorator_list)
