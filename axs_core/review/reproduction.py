"""Makes a locked result again in an empty collection, so that no cached result is reused."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass, replace

from axs_core.errors import AxsError, UsageError
from axs_core.kernel import Kernel
from axs_core.language.query import Condition, Query
from axs_core.produce.answering import resolve_or_build
from axs_core.produce.chain import lock_path
from axs_core.produce.deep import requested
from axs_core.produce.hardware import this_hardware
from axs_core.produce.workspace import REPRODUCTIONS_FOLDER
from axs_core.recipe.pins import PINS_FILE
from axs_core.resolve.outputs import files_checksum
from axs_core.resolve.presets import expand_presets
from axs_core.resolve.provenance import provenance_of
from axs_core.resolve.search import Search
from axs_core.review import own_entries
from axs_core.review.differences import Difference, differences
from axs_core.review.figures import Figure, Figures
from axs_core.review.gate_result import GateResult
from axs_core.review.judge import gate_warnings, judge, refuse_unknown_directions
from axs_core.review.lockfile import Lock, read_lock, with_values
from axs_core.review.locking import describe
from axs_core.review.repeats import combined
from axs_core.review.tolerances import Tolerance, checked_tolerance, with_tolerances
from axs_core.store.files import cannot_write, write_object
from axs_core.store.listing import is_entry
from axs_core.store.locks import FileLock
from axs_core.store.permissions import make_folders, share
from axs_core.store.store import Store


@dataclass(frozen=True)
class Options:
    changes: Query
    is_gate: bool
    repeats: int | None  # By default, as many as the lock has.
    tolerance: Tolerance | None
    speed_tolerance: float | None


class Reproduction:
    """The constructor refuses a lock that cannot be reproduced here, before anything runs."""

    def __init__(self, store: Store, path: str, options: Options) -> None:
        self._home = store
        self._path = path
        self._lock = lock = read_lock(os.path.abspath(path))
        self._is_gate = options.is_gate
        self._repeats = options.repeats or lock.repeats or 1
        changes = expand_presets(store, options.changes)
        #: `ROLE.` among the changes accepts that dependency, whatever its checksum is now.
        self._accepted = {c.key for c in changes if c.op == "." and c.key in lock.dependencies}
        self._changes = Query(c for c in changes if c.key not in self._accepted)
        for_speeds = checked_tolerance(options.speed_tolerance)
        locked_for_speeds = checked_tolerance(lock.speed_tolerance)
        self._is_remote = "endpoint" in lock.hardware  # This machine is then only the client.
        is_same_hardware = self._is_remote or lock.hardware == this_hardware()
        self._compares_speed = is_same_hardware or {for_speeds, locked_for_speeds} != {None}
        speeds = {name: f for name, f in lock.figures.items() if f.hardware_bound}
        self._skipped = set() if self._compares_speed else set(speeds)
        figures = with_tolerances(lock.figures, None, locked_for_speeds)
        self._expected = with_tolerances(figures, options.tolerance, for_speeds)
        if self._is_gate:
            refuse_unknown_directions(figures)
        if self._skipped == figures.keys():
            raise AxsError(
                f"{path} has no figure that can be compared on this hardware",
                f"It was made on {lock.hardware}, and this is {this_hardware()}.\n"
                "--speed_tolerance=0.2 compares the speeds anyway, to within 20%.",
            )
        for name, source in lock.inputs.items():
            if not os.path.exists(source["path"]) and not changes.mentions(name):
                raise AxsError(
                    f"the input {name}, {source['path']}, does not exist",
                    f"Say where it is: --changes={name}=PATH",
                )

    def run(self, into: str | None) -> GateResult:
        """The new collection is deleted after a success, unless the user named it with `into`."""
        store = self._empty_collection(into)
        name = os.path.basename(store.work_path)
        # The file lock keeps `gc` from deleting the collection while it is in use.
        with nullcontext() if into else FileLock(lock_path(self._home, name)):
            return self._run_in(store, is_kept=bool(into))

    def _run_in(self, store: Store, is_kept: bool) -> GateResult:
        measured, error = self._lock, None
        repeats: list[Figures] = []
        try:
            for number in range(self._repeats):
                repeats.append({})
                for query in self._queries():
                    measured = self._measure(store, query, is_repeat=number > 0)
                    repeats[-1] |= measured.figures
        except AxsError as failure:
            error = str(failure) + self._absent_entries_hint(store)
        result = self._judged(replace(measured, figures=combined(repeats)), error)
        if result.passed and not is_kept:
            shutil.rmtree(store.work_path, ignore_errors=True)
        kept = store.work_path if os.path.exists(store.work_path) else None
        return replace(result, collection=kept)

    def _judged(self, measured: Lock, error: str | None) -> GateResult:
        # A figure that has no tolerance was left out of the lock on purpose, and is not new.
        figures = {
            name: figure
            for name, figure in measured.figures.items()
            if name in self._expected or figure.tolerance is not None
        }
        rows = judge(self._expected, figures, is_gate=self._is_gate, skipped=self._skipped)
        found = self._differences(measured)
        changed = [each["name"] for each in found if self._is_unexpected_input(each, measured)]
        warnings = gate_warnings(rows, self._expected, figures)
        warnings += [f"the input {name} has changed" for name in changed]
        return GateResult(
            self._is_gate,
            rows,
            found,
            warnings if self._is_gate else (),
            error,
            lock=self._path,
            query=self._lock.query,
            changed_inputs=changed,
        )

    def _measure(self, store: Store, query: Query, is_repeat: bool) -> Lock:
        """A repeat makes every measurement again, but reuses downloads and converted models."""
        with requested(is_repeat, query, is_repeat, store):
            entry = resolve_or_build(Search(store.work_collection(), query), fresh=is_repeat)
        made = describe(entry)
        if "sha256" in self._lock.figures and (record := provenance_of(entry)):
            # A lock may hold this checksum even if the result has figures of its own.
            made.figures.setdefault("sha256", Figure(files_checksum(entry, record)))
        return made

    def _queries(self) -> list[Query]:
        lock = self._lock
        if lock.repeat_queries is not None:
            queries = [
                Query.parse(repeat["query"])
                for repeat in lock.repeat_queries
                if self._compares_speed or not repeat.get("hardware_bound")
            ]
        else:  # Every parameter is given, in case a default has changed since.
            query = Query.parse(lock.query)
            values = {k: v for k, v in lock.parameters.items() if not query.mentions(k)}
            paths = {name: source["path"] for name, source in lock.inputs.items()}
            queries = [with_values(query, values | paths)]
        return [Query([*filter(self._is_unchanged, query), *self._changes]) for query in queries]

    def _is_unchanged(self, condition: Condition) -> bool:
        return condition.is_tag or not self._changes.mentions(condition.key)

    def _differences(self, measured: Lock) -> list[Difference]:
        if self._lock.repeat_queries is not None:  # It records no settings or packages.
            measured = replace(self._lock, parameters=self._changes.values)
        if self._lock.repeat_queries is not None or not self._is_remote:
            measured = replace(measured, hardware=this_hardware())
        return differences(self._lock, measured)

    def _is_unexpected_input(self, difference: Difference, measured: Lock) -> bool:
        """Whether an input changed although `--changes` did not ask for that."""
        name = difference["name"]
        if difference["kind"] != "input" or None in (difference["first"], difference["second"]):
            return False
        if name in self._lock.inputs:
            return not self._changes.mentions(name)
        expected, found = self._lock.dependencies.get(name), measured.dependencies.get(name)
        if not (expected and found) or name in self._accepted:
            return False
        is_another = any(expected.get(k) != found.get(k) for k in ("name", "path", "parameters"))
        given = [
            source["path"] for key, source in measured.inputs.items() if self._changes.mentions(key)
        ]
        is_derived = any(
            found.get("path") == os.path.basename(path)
            or path in found.get("parameters", {}).values()
            for path in given
        )
        return not (self._changes and (is_another or is_derived))

    def _empty_collection(self, into: str | None) -> Store:
        home = self._home
        if into and os.path.exists(into) and not (os.path.isdir(into) and not os.listdir(into)):
            raise UsageError(f"{into} is not an empty folder", "Give a new or empty one.")
        # Not in /tmp, which seldom has room for a checkpoint.
        parent = into or os.path.join(home.work_collection().directory, REPRODUCTIONS_FOLDER)
        try:
            make_folders(parent)
            store = Kernel(into or tempfile.mkdtemp(dir=parent, prefix=""), home.reporter)
            share(store.work_path)
        except OSError as error:
            raise cannot_write(parent, error) from None
        for path in self._own_entry_paths():
            store.work_collection().add_entry_path(path)
        pins = [source for source in self._lock.dependencies.values() if source.get("pinned")]
        write_object(
            os.path.join(store.work_path, PINS_FILE),
            {"entries": pins, "packages": self._lock.packages},
        )
        return store

    def _own_entry_paths(self) -> list[str]:
        """A path relative to the lock wins over an attached entry of the same name.

        The lock and that entry are in one checkout, and the attached entry may be in another.
        """
        names = [source["name"] for source in self._lock.dependencies.values() if "name" in source]
        paths = {str(e.name): str(e.path) for e in own_entries.attached(self._home, names)}
        folder = os.path.dirname(os.path.realpath(self._path))
        for name, stated in self._lock.own_entries.items():
            path = os.path.realpath(os.path.join(folder, stated))
            is_preferred = name not in paths or not os.path.isabs(stated)
            if (
                is_preferred
                and path != paths.get(name)
                and (is_entry(path) or os.path.isfile(path))
            ):
                self._home.reporter.note(f"using {name} from {path}")
                paths[name] = path
        return list(paths.values())

    def _absent_entries_hint(self, store: Store) -> str:
        stated = self._lock.own_entries
        absent = [f"{name} ({path})" for name, path in stated.items() if not store.find_entry(name)]
        return (
            f"\nThe lock names entries that are not here: {', '.join(absent)}. "
            "Put them in the same repository as the lock, or `axs attach` them."
            if absent
            else ""
        )
