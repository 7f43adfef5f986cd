"""A user's function, which an entry names as FILE.py:NAME."""

from __future__ import annotations

import ast
import importlib.util
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from programs.entries import Value, suggestion
from programs.protocol import Failure

_LIBRARY_FOLDERS = (
    *("site-packages", "dist-packages"),
    *(".cache", ".triton", "torchinductor_", "torch_extensions", "transformers_modules"),
)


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
            raise stated.error(f"{stated.raw!r} does not name a Python function. Write {form}.")
        return cls(stated.file.parent / Path(file_name).expanduser(), name or default_name, stated)

    def __str__(self) -> str:
        return f"{self.path}:{self.name}"

    def check(self, *arguments: str) -> ast.Module:
        """Check the file without running it, since its packages may not be installed yet."""
        if not self.path.is_file():
            raise self.stated.error(
                f"there is no file {self.path}. Create it, or correct this path."
            )
        try:
            module = ast.parse(self.path.read_bytes())
        except (SyntaxError, ValueError) as error:
            place = f"{self.path}, line {getattr(error, 'lineno', None) or 1}"
            raise self.stated.error(f"{place}, is not valid Python: {error.args[0]}.") from None
        signature = f"def {self.name}({', '.join(arguments)})"
        if not {self.name, "*"} & (names := _names_bound_in(module)):
            guess = suggestion(self.name, names) if names else ""
            hint = guess if guess.endswith("?") else f"Add {signature}."
            raise self.stated.error(f"{self.path} has no {self.name}. {hint}")
        for node in module.body:
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            if (
                is_function
                and getattr(node, "name", "") == self.name
                and not _accepts(node, arguments)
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


def refuse_undeclared_code(entry: Value) -> None:
    """Otherwise a result would still answer after that code was edited."""
    if found := undeclared_code_warnings(entry):
        raise Failure(f"{found[0]}.")


def undeclared_code_warnings(entry: Value) -> list[str]:
    """Warn if one of the user's modules was imported and axs does not track edits to it."""
    folder, data = entry.file.parent, {key.lower(): v for key, v in entry.mapping().items()}
    listed = [item.path() for item in data["sources"].items()] if "sources" in data else []
    declared = [folder, *_loaded, *listed]
    ours = [Path(__file__).parent, Path(sys.prefix), Path(sys.base_prefix)]
    covered = [path.resolve() for path in (*declared, *ours)]
    names = (object.__getattribute__(m, "__dict__").get("__file__") for m in _imported_modules())
    files = {Path(name) for name in names if isinstance(name, str) and Path(name).is_absolute()}
    untracked = sorted(
        str(file.resolve())
        for file in files
        if not _is_installed_or_generated(file)
        and not any(map(file.resolve().is_relative_to, covered))
    )
    message = (
        "axs would not notice an edit to {}. List the file or its folder under `sources` in {}"
    )
    return [message.format(untracked[0], entry.file)] if untracked else []


_loaded: list[Path] = []


def _imported_modules() -> list[ModuleType]:
    modules = (module for module in list(sys.modules.values()) if isinstance(module, ModuleType))
    return [module for module in modules if id(module) not in _before_users_code()[1]]


@cache
def _before_users_code() -> tuple[float, set[int]]:
    """The time at which the user's first module was loaded, and the ids of the modules then."""
    return time.time(), set(map(id, sys.modules.values()))


def _is_installed_or_generated(file: Path) -> bool:
    """Libraries such as torch and transformers write modules into caches and temporary folders."""
    is_new = not file.exists() or file.stat().st_mtime > _before_users_code()[0]
    return is_new or any(part.startswith(_LIBRARY_FOLDERS) for part in file.parts)


@cache
def _module_at(path: Path) -> ModuleType:
    _before_users_code()
    sys.dont_write_bytecode = True  # The module's folder is an input, so it must not change.
    # Like a script, the module can import the files beside it.
    sys.path.insert(0, str(path.parent))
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


def _accepts(node: ast.stmt, arguments: tuple[str, ...]) -> bool:
    if not isinstance(node, ast.FunctionDef):
        return False
    most = len(node.args.posonlyargs + node.args.args)
    fits = most - len(node.args.defaults) <= len(arguments) <= most
    return bool(fits or node.args.vararg or node.decorator_list)
