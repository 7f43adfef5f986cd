"""Pins downloads and packages to a lock file's versions while that lock file is reproduced."""

from __future__ import annotations

import os

from axs_core.recipe.credentials import redact, without_withheld
from axs_core.store.files import read_object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.store import Store

PINS_FILE = ".pins.json"


def pinned_values(store: Store, recipe: str, values: dict[str, object]) -> dict[str, object]:
    """Return the pinned replacements for values that can move, such as a commit for a branch."""
    for pin in _read(store).get("entries", ()):
        if pin["recipe"] == recipe and all(
            value in (redact(values.get(name)), without_withheld(values.get(name)))
            for name, value in pin["parameters"].items()
        ):
            return dict(pin["pinned"])
    return {}


def pinned_packages(store: Store) -> dict[str, str]:
    return dict(_read(store).get("packages", {}))


def _read(store: Store) -> dict[str, Any]:
    path = os.path.join(store.work_path, PINS_FILE)
    return read_object(path) if os.path.exists(path) else {}
