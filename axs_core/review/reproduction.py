"""Makes a locked result again in an empty collection, where nothing cached can answer."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import nullcontext
from typing import Any

from axs_core.errors import AxsError, UsageError
from axs_core.kernel import Kernel
from axs_core.language.query import Condition, Query
from axs_core.produce.chain import lock_path
from axs_core.produce.hardware import this_hardware
from axs_core.produce.producer import resolve
from axs_core.produce.workspace import REPRODUCTIONS_FOLDER
from axs_core.recipe.pins import PINS_FILE
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.rules import rules_in
from axs_core.review.differences import differences
from axs_core.review.figures import Figure, is_number
from axs_core.review.lockfile import Lockfile, checked_tolerance, describe, read_lock, with_values
from axs_core.store.entry import Entry
from axs_core.store.files import cannot_write, write_object
from axs_core.store.locks import FileLock
from axs_core.store.store import Store
from axs_core.store.terms import RECIPE


class Reproduction:
    """Creating one refuses a lock that cannot be reproduced here, before anything runs."""

    def __init__(self, store: Store, path: str, changes: Query, speed_tolerance: Any) -> None:
        self._home = store
        self._path = path
        self._lock = lock = read_lock(os.path.abspath(path))
        self._changes = changes
        stated = lock.get("speed_tolerance") if speed_tolerance is None else speed_tolerance
        self._speed_tolerance = checked_tolerance(stated)
        is_same_hardware = lock["hardware"] == this_hardware()
        self._compares_speed = is_same_hardware or stated is not None
        if not any(self._tolerance(figure) is not None for figure in lock["figures"].values()):
            raise AxsError(
                f"{path} has no figure that can be compared on this hardware",
                f"It was made on {lock['hardware']}, and this is {this_hardware()}.\n"
                "--speed_tolerance=0.2 compares speeds all the same, to within 20%.",
            )
        for name, known in lock["inputs"].items():
            if not os.path.exists(known["path"]) and not changes.mentions(name):
                raise AxsError(
                    f"the input {name}, {known['path']}, is not here",
                    f"Say where it is: --changes={name}=PATH",
                )

    def run(self, into: str | None) -> dict[str, Any]:
        """The collection is deleted if all is well, unless the user chose it."""
        store = self._empty_collection(into)
        name = os.path.basename(store.work_path)
        with nullcontext() if into else FileLock(lock_path(self._home, name)):  # Against `gc`.
            return self._run_in(store, is_kept=bool(into))

    def _run_in(self, store: Store, is_kept: bool) -> dict[str, Any]:
        measured: Lockfile = self._lock | {"figures": {}}
        error = None
        try:
            for query in self._queries():
                entry = resolve(store.work_collection(), query)
                assert entry is not None
                made = describe(entry)
                measured = made | {"figures": measured["figures"] | made["figures"]}
        except AxsError as failure:
            error = str(failure)
        figures = [
            self._judge(name, expected, measured["figures"].get(name, {}).get("value"))
            for name, expected in self._lock["figures"].items()
        ]
        is_reproduced = not error and all(figure["verdict"] != "differs" for figure in figures)
        if is_reproduced and not is_kept:
            shutil.rmtree(store.work_path, ignore_errors=True)
        return {
            "lock": self._path,
            "query": self._lock["query"],
            "reproduced": is_reproduced,
            "error": error,
            "figures": figures,
            "differences": self._differences(measured),
            "collection": store.work_path if os.path.exists(store.work_path) else None,
        }

    def _queries(self) -> list[Query]:
        lock = self._lock
        if "repeat_queries" in lock:
            queries = [
                Query.parse(repeat["query"])
                for repeat in lock["repeat_queries"]
                if self._compares_speed or not repeat.get("hardware_bound")
            ]
        else:  # With every parameter, in case a default has changed since.
            query = Query.parse(lock["query"])
            values = {k: v for k, v in lock["parameters"].items() if not query.mentions(k)}
            paths = {name: known["path"] for name, known in lock["inputs"].items()}
            queries = [with_values(query, values | paths)]
        return [Query([*filter(self._is_unchanged, query), *self._changes]) for query in queries]

    def _is_unchanged(self, condition: Condition) -> bool:
        return condition.is_tag or not self._changes.mentions(condition.key)

    def _differences(self, measured: Lockfile) -> list[dict[str, Any]]:
        measured = measured | {"hardware": this_hardware()}
        if "repeat_queries" in self._lock:  # Its own settings and packages are not on record.
            measured = self._lock | {
                "hardware": this_hardware(),
                "parameters": self._changes.values,
            }
        return [
            {"kind": d["kind"], "name": d["name"], "expected": d["first"], "measured": d["second"]}
            for d in differences(self._lock, measured)
        ]

    def _tolerance(self, figure: Figure) -> float | None:
        if not figure.get("hardware_bound"):
            return float(figure["tolerance"])
        if not self._compares_speed:
            return None
        is_stated = self._speed_tolerance is not None and is_number(figure["value"])
        return self._speed_tolerance if is_stated else float(figure["tolerance"])

    def _judge(self, name: str, figure: Figure, measured: Any) -> dict[str, Any]:
        expected, tolerance = figure["value"], self._tolerance(figure)
        if tolerance is None:
            verdict = "skipped"
        elif is_number(expected) and is_number(measured):
            verdict = "ok" if abs(measured - expected) <= tolerance * abs(expected) else "differs"
        else:
            verdict = "ok" if measured == expected else "differs"
        row = {"name": name, "expected": expected, "measured": measured, "tolerance": tolerance}
        return row | {"verdict": verdict}

    def _empty_collection(self, into: str | None) -> Store:
        home = self._home
        if into and os.path.exists(into) and not (os.path.isdir(into) and not os.listdir(into)):
            raise UsageError(f"{into} is not an empty folder", "Nothing cached may answer.")
        # Not in /tmp, which seldom has room for a checkpoint.
        parent = into or os.path.join(home.work_collection().directory, REPRODUCTIONS_FOLDER)
        try:
            os.makedirs(parent, exist_ok=True)
            store = Kernel(into or tempfile.mkdtemp(dir=parent, prefix=""), home.reporter)
        except OSError as error:
            raise cannot_write(parent, error) from None
        for entry in self._users_sources():
            store.work_collection().add_entry_path(entry.directory)
        pins = [known for known in self._lock["dependencies"].values() if known.get("pinned")]
        write_object(
            os.path.join(store.work_path, PINS_FILE),
            {"entries": pins, "packages": self._lock["packages"]},
        )
        return store

    def _users_sources(self) -> list[Entry]:
        """The user's recipes, and the entries that they rely on but that nothing can make."""
        home = self._home
        recipes = [rule.advertiser for rule in rules_in(home.work_collection(), RECIPE, True)]
        names = [known["name"] for known in self._lock["dependencies"].values() if "name" in known]
        names += [parent for recipe in recipes for parent in recipe_of(recipe).spec["parents"]]
        entries = dict.fromkeys([*recipes, *map(home.find_entry, names)])
        return [entry for entry in entries if entry and not home.is_part_of_axs(entry)]
