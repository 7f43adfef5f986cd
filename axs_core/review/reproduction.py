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
from axs_core.produce.producer import answer
from axs_core.produce.workspace import REPRODUCTIONS_FOLDER
from axs_core.recipe.pins import PINS_FILE
from axs_core.recipe.recipe import recipe_of
from axs_core.resolve.presets import expand_presets, presets_in
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.rules import rules_in
from axs_core.resolve.search import Search
from axs_core.review.differences import differences
from axs_core.review.figures import Figure, are_equal, is_number
from axs_core.review.lockfile import Lockfile, checked_tolerance, describe, read_lock, with_values
from axs_core.store.entry import Entry
from axs_core.store.files import cannot_write, write_object
from axs_core.store.locks import FileLock
from axs_core.store.permissions import make_folders, share
from axs_core.store.store import Store
from axs_core.store.terms import RECIPE
from axs_core.upkeep.catalog import entry_parameters


class Reproduction:
    """Creating one refuses a lock that cannot be reproduced here, before anything runs."""

    def __init__(self, store: Store, path: str, changes: Query, speed_tolerance: Any) -> None:
        self._home = store
        self._path = path
        self._lock = lock = read_lock(os.path.abspath(path))
        changes = expand_presets(store, changes)
        #: `ROLE.` among the changes accepts whatever that dependency now is.
        self._accepted = {c.key for c in changes if c.op == "." and c.key in lock["dependencies"]}
        self._changes = Query(c for c in changes if c.key not in self._accepted)
        stated = lock.get("speed_tolerance") if speed_tolerance is None else speed_tolerance
        self._speed_tolerance = checked_tolerance(stated)
        self._is_remote = "endpoint" in lock["hardware"]  # This machine then only asked.
        is_same_hardware = self._is_remote or lock["hardware"] == this_hardware()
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
                entry = answer(Search(store.work_collection(), query))
                made = describe(entry)
                if "sha256" in self._lock["figures"] and (record := provenance_of(entry)):
                    # Version 0.1.0 locked this in place of values that were all nested.
                    made["figures"].setdefault("sha256", {"value": record["content"]})
                measured = made | {"figures": measured["figures"] | made["figures"]}
        except AxsError as failure:
            error = str(failure)
        figures = [
            self._judge(name, expected, measured["figures"].get(name, {}).get("value"))
            for name, expected in self._lock["figures"].items()
        ]
        found = self._differences(measured)
        other_inputs = [d["name"] for d in found if self._is_unasked_input(d, measured)]
        is_within = all(figure["verdict"] != "differs" for figure in figures)
        is_reproduced = is_within and not (error or other_inputs)
        if is_reproduced and not is_kept:
            shutil.rmtree(store.work_path, ignore_errors=True)
        return {
            "lock": self._path,
            "query": self._lock["query"],
            "reproduced": is_reproduced,
            "error": error,
            "figures": figures,
            "differences": found,
            "other_inputs": other_inputs,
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
        measured = measured if self._is_remote else measured | {"hardware": this_hardware()}
        if "repeat_queries" in self._lock:  # Its own settings and packages are not on record.
            measured = self._lock | {
                "hardware": this_hardware(),
                "parameters": self._changes.values,
            }
        return [
            {"kind": d["kind"], "name": d["name"], "expected": d["first"], "measured": d["second"]}
            for d in differences(self._lock, measured)
        ]

    def _is_unasked_input(self, difference: dict[str, Any], measured: Lockfile) -> bool:
        """Equal figures from other data prove nothing, unless other data was asked for."""
        name = difference["name"]
        if difference["kind"] != "input" or None in (
            difference["expected"],
            difference["measured"],
        ):
            return False
        if name in self._lock["inputs"]:
            return not self._changes.mentions(name)
        expected, found = self._lock["dependencies"].get(name), measured["dependencies"].get(name)
        if not (expected and found) or name in self._accepted:
            return False
        is_another = any(expected.get(k) != found.get(k) for k in ("name", "path", "parameters"))
        given = [
            known["path"]
            for key, known in measured["inputs"].items()
            if self._changes.mentions(key)
        ]
        is_derived = any(
            found.get("path") == os.path.basename(path)
            or path in found.get("parameters", {}).values()
            for path in given
        )
        return not (self._changes and (is_another or is_derived))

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
            verdict = "ok" if are_equal(measured, expected) else "differs"
        row = {"name": name, "expected": expected, "measured": measured, "tolerance": tolerance}
        return row | {"verdict": verdict}

    def _empty_collection(self, into: str | None) -> Store:
        home = self._home
        if into and os.path.exists(into) and not (os.path.isdir(into) and not os.listdir(into)):
            raise UsageError(f"{into} is not an empty folder", "Nothing cached may answer.")
        # Not in /tmp, which seldom has room for a checkpoint.
        parent = into or os.path.join(home.work_collection().directory, REPRODUCTIONS_FOLDER)
        try:
            make_folders(parent)
            store = Kernel(into or tempfile.mkdtemp(dir=parent, prefix=""), home.reporter)
            share(store.work_path)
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
        nameable = [entry for *_, choices in entry_parameters(home) for entry in choices.all()]
        relied_on = [*presets_in(home), *nameable, *map(home.find_entry, names)]
        entries = dict.fromkeys([*recipes, *relied_on])
        return [entry for entry in entries if entry and not home.is_part_of_axs(entry)]
