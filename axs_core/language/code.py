"""Loads `code_axs.py` files, each as a module of its own."""

from __future__ import annotations

import os
import sys
from types import FunctionType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_HELPERS = os.path.join(os.path.dirname(__file__), "helpers")


def expose_helper_modules() -> None:
    """Let `import ufun` work here, without installing such names for every Python program."""
    if _HELPERS not in sys.path:
        sys.path.append(_HELPERS)


def has_run_users_code() -> bool:
    return _HELPERS in sys.path


def load_functions(path: str) -> dict[str, Any]:
    """Run the file and return its public functions."""
    expose_helper_modules()
    directory = os.path.dirname(path)
    module = ModuleType(f"code_axs[{directory}]")
    module.__file__ = path
    sys.modules[module.__name__] = module  # Dataclasses look their module up by name.
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)

    # Reading an entry must not change it, so importing its modules must not write __pycache__.
    dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    loaded_before = set(sys.modules)
    sys.path.insert(0, directory)
    try:
        exec(code, vars(module))
    finally:
        sys.path.remove(directory)
        sys.dont_write_bytecode = dont_write_bytecode
        # Another entry may have a sibling module of the same name, and must get its own.
        for name in set(sys.modules) - loaded_before:
            if os.path.dirname(getattr(sys.modules[name], "__file__", None) or "") == directory:
                del sys.modules[name]

    return {
        name: value
        for name, value in vars(module).items()
        if not name.startswith("_") and isinstance(_unwrap(value), FunctionType)
    }


def _unwrap(value: object) -> object:
    return getattr(value, "__wrapped__", value) if callable(value) else value
