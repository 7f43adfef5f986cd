"""The `data_axs.json` of a recipe's result: before its program runs, and after."""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from axs_core import __version__
from axs_core.errors import AxsError
from axs_core.language.values import escape
from axs_core.produce.hardware import this_hardware
from axs_core.produce.interpreter import Interpreter
from axs_core.produce.needs import Need
from axs_core.recipe.request import Request
from axs_core.resolve.provenance import observe, provenance_of, this_host
from axs_core.store.digests import (
    content_digest,
    content_stamp,
    file_digest,
    files_under,
    text_digest,
)
from axs_core.store.entry import Entry, timestamp
from axs_core.store.files import (
    CODE_FILE,
    DATA_FILE,
    LOG_FILE,
    RECIPE_FILE,
    REQUEST_FILE,
    RESULT_FILE,
    read_object,
    sync,
)
from axs_core.store.stored import ENTRY_FORMAT

_BOOKKEEPING = (DATA_FILE, REQUEST_FILE, LOG_FILE)


@dataclass
class Result:
    request: Request
    identity: str
    directory: str
    interpreter: Interpreter
    needs: dict[str, Need | None]
    is_requested: bool  # By a user, rather than by another recipe.
    adopted: str | None = None  # The user's own file or folder, if that is the result.

    def __post_init__(self) -> None:
        self._record = self._opening_record()

    def moved_to(self, directory: str) -> None:
        self.directory = directory
        for name, path in self.request.input_paths.items():
            self._record["inputs"][name]["path"] = self._stored_path(path)

    def unfinished(self) -> dict[str, Any]:
        return self._data({}, completed=False)

    def finished(self, outputs: list[str], scrub: Callable[[str], str]) -> dict[str, Any]:
        """Check what the program left, put it on the disk, and describe it."""
        for name in filter(None, outputs):
            self._require(name)
        self._refuse_changed_inputs()
        reported = self._read_report(scrub)
        caveats, known_digests = reported.pop("__caveats", []), reported.pop("__sha256", {})
        for path in reported.pop("__sources", []):
            self._record["inputs"][os.path.basename(path)] = self._describe_input(path) | {
                "copied": True
            }
        for role, name in reported.pop("__dependencies", {}).items():
            if (entry := self.request.store.find_entry(name)) is None:
                raise self._failure(f"{RESULT_FILE} depends on {name}, which is no entry")
            self._record["dependencies"][role] = _describe_dependency(entry)
        names = [n for n in files_under(self.directory) if n not in _BOOKKEEPING]
        if self.adopted:
            reported["file_name"] = self._stored_path(self.adopted)
            inside = files_under(self.adopted) if os.path.isdir(self.adopted) else [""]
            names += [os.path.join(reported["file_name"], name).rstrip("/") for name in inside]
        self._check_report(reported)
        files = {name: self._describe_file(name, known_digests.get(name)) for name in names}
        outcome = {name: file["sha256"] for name, file in files.items()}
        if "file_name" in reported:
            outcome.pop(RESULT_FILE, None)  # It may say no more than which mirror was used.
        self._record |= {
            "finished": _now(),
            "files": files,
            "content": text_digest(json.dumps(outcome)),
            "caveats": [self._read_caveat(caveat) for caveat in caveats],
        }
        return self._data(reported, completed=timestamp())

    def _data(self, reported: dict[str, Any], completed: str | bool) -> dict[str, Any]:
        request, recipe = self.request, self.request.recipe
        values = escape({**recipe.fixed_values, **request.public_values, **reported})
        for name, path in request.input_paths.items():
            if (stored := self._stored_path(path)) != path:
                values[name] = ["^^", "get_path", [stored]]
        return {
            "tags": recipe.tags,
            **values,
            **({"label": escape(request.labels)} if request.labels else {}),
            **({"__parents": recipe.spec["parents"]} if recipe.spec["parents"] else {}),
            "__query": self._record["query"],
            "__completed": completed,
            "__format": ENTRY_FORMAT,
            "__key": request.key,
            "__provenance": escape(self._record),
        }

    def _opening_record(self) -> dict[str, Any]:
        request, recipe, store = self.request, self.request.recipe, self.request.store
        entries = {name: need.entry for name, need in self.needs.items() if need and need.entry}
        if self.interpreter.entry:
            entries["python"] = self.interpreter.entry
        return {
            "query": str(request.portable_query),
            "identity": self.identity,
            "recipe": {
                "name": recipe.name,
                "version": recipe.version,
                "digest": recipe.digest(store),
            },
            "parameters": {k: request.portable(k, v) for k, v in request.public_values.items()},
            "inputs": {name: self._describe_input(p) for name, p in request.input_paths.items()},
            "dependencies": {name: _describe_dependency(entry) for name, entry in entries.items()},
            "packages": {
                "axs": __version__,
                "python": platform.python_version(),
                **self.interpreter.packages,
            },
            "host": this_host(),
            "hardware": this_hardware(),
            "is_host_specific": any(p.detected for p in recipe.parameters.values()),
            "is_requested": self.is_requested,
            "adopted": bool(self.adopted),
            "started": _now(),
        }

    def _describe_input(self, path: str) -> dict[str, Any]:
        return {
            "path": self._stored_path(path),
            "stamp": content_stamp(path),
            "sha256": content_digest(path, self.request.store),
        }

    def _stored_path(self, path: str) -> str:
        is_inside = path.startswith(self.request.store.work_path + os.sep)
        return os.path.relpath(path, self.directory) if is_inside else path

    def _failure(self, cause: str) -> AxsError:
        return AxsError(
            f"{self.request.recipe.name} ended with status 0, but {cause}",
            f"Nothing was cached. The log is {os.path.join(self.directory, LOG_FILE)}",
        )

    def _require(self, name: str) -> None:
        if not os.path.exists(os.path.join(self.adopted or self.directory, name)):
            raise self._failure(f"did not write {name}")

    def _refuse_changed_inputs(self) -> None:
        for name, path in self.request.input_paths.items():
            known = self._record["inputs"][name]
            if not os.path.exists(path) or (
                known["stamp"] and known["stamp"] == content_stamp(path)
            ):
                continue
            if content_digest(path, self.request.store) != known["sha256"]:
                raise self._failure(f"its input {path} changed while it ran")

    def _read_report(self, scrub: Callable[[str], str]) -> dict[str, Any]:
        path = os.path.join(self.directory, RESULT_FILE)
        try:
            reported = read_object(path)
        except FileNotFoundError:
            return {}
        except AxsError as error:
            raise self._failure(error.message) from None
        scrubbed: dict[str, Any] = _scrubbed(reported, scrub)
        if json.dumps(scrubbed) != json.dumps(reported):
            with open(path, "w", encoding="utf-8") as file:
                json.dump(scrubbed, file, indent=4)
        return scrubbed

    def _check_report(self, reported: dict[str, Any]) -> None:
        asked = self.request.recipe.fixed_values | self.request.public_values
        for key, value in reported.items():
            if key.startswith("_") or key in ("tags", "label"):
                raise self._failure(f"{RESULT_FILE} sets {key}, a name that axs reserves")
            if asked.get(key) not in (None, value):
                raise self._failure(f"{RESULT_FILE} changes {key} from {asked[key]!r} to {value!r}")
        if isinstance(reported.get("file_name"), str) and not self.adopted:
            self._require(reported["file_name"])
        for name in (RECIPE_FILE, CODE_FILE):
            if os.path.exists(os.path.join(self.directory, name)):
                raise self._failure(f"wrote {name}, which axs would run; put it in a subfolder")

    def _read_caveat(self, caveat: Any) -> dict[str, Any]:
        try:
            caveat = {"message": caveat} if isinstance(caveat, str) else caveat
            watch = caveat.get("watch", {})
            return {"message": str(caveat["message"]), "watch": watch, "observed": observe(watch)}
        except (AttributeError, KeyError, TypeError):
            raise self._failure(f"{RESULT_FILE} has a malformed caveat: {caveat!r}") from None

    def _describe_file(self, name: str, digest: str | None) -> dict[str, Any]:
        path = os.path.join(self.directory, name)
        sync(path)
        return {
            "size": os.path.getsize(path),
            "mtime_ns": os.stat(path).st_mtime_ns,
            "sha256": digest or file_digest(path, self.request.store),
        }


def _describe_dependency(entry: Entry) -> dict[str, Any]:
    return {"name": entry.get_name(), "content": (provenance_of(entry) or {}).get("content")}


def _scrubbed(value: Any, scrub: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_scrubbed(item, scrub) for item in value]
    if isinstance(value, dict):
        return {key: _scrubbed(item, scrub) for key, item in value.items()}
    return scrub(value) if isinstance(value, str) else value


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
