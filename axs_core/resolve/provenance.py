"""What a result records about its making, and what can be concluded from that later."""

from __future__ import annotations

import os

from axs_core.errors import AxsError
from axs_core.language.expressions import evaluate
from axs_core.store.digests import file_digest
from axs_core.store.files import ABSENT, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from axs_core.store.entry import Entry

DAMAGE_MARKER = ".damaged"
_FILES_CHECKED_ON_A_HIT = 100


def provenance_of(entry: Entry) -> dict[str, Any] | None:
    """None for an entry that no `recipe.yaml` made."""
    data = entry.own_data()
    if "__format" not in data:
        return None
    record = evaluate(data.get("__provenance"), entry)
    if not isinstance(record, dict) or not {"recipe", "parameters", "host"} <= record.keys():
        raise AxsError(f"the provenance in {entry.data_file()} is damaged")
    return record


def this_host() -> str:
    return os.uname().nodename


def damage(entry: Entry, record: dict[str, Any]) -> str | None:
    """What is wrong with the file or folder that `get_path` would hand out, if anything."""
    payload = entry.own_data().get("file_name")
    if not isinstance(payload, str):
        return None
    if not os.path.exists(entry.get_path(payload)):
        return f"its {payload} is gone"
    names = [name for name in record["files"] if name == payload or name.startswith(payload + "/")]
    return altered_file(entry, record, names)


def altered_file(entry: Entry, record: dict[str, Any], names: Iterable[str]) -> str | None:
    """A quick look: a file is read again only if its time of change is not the recorded one."""
    store = entry.store
    if os.access(entry.get_path(DAMAGE_MARKER), os.F_OK):
        return "`verify` found it damaged"
    for name in list(names)[:_FILES_CHECKED_ON_A_HIT]:
        path, recorded = entry.get_path(name), record["files"][name]
        try:
            status = os.stat(path)
        except OSError:
            return f"its {name} is gone"
        if status.st_size != recorded["size"]:
            return f"its {name} has changed"
        known, digest = store.database.recall("sha256", path)  # What `verify` last saw, perhaps.
        if not known or known != stamp(path):
            is_untouched = status.st_mtime_ns == recorded.get("mtime_ns")
            digest = recorded["sha256"] if is_untouched else file_digest(path, store)
        if digest != recorded["sha256"]:
            return f"its {name} has changed"
    return None


def observe(watch: dict[str, list[str]]) -> dict[str, str]:
    """The present state of what a provisional result is waiting for. Costs a few stat calls."""
    state = {path: _state_of(path) for path in watch.get("paths", ())}
    for command in watch.get("commands", ()):
        places = (os.path.join(folder, command) for folder in os.get_exec_path())
        found = next((place for place in places if os.access(place, os.X_OK)), None)
        state[f"the command {command}"] = _state_of(found) if found else ABSENT
    for variable in watch.get("variables", ()):
        from binascii import crc32

        # Only a checksum, since a variable may hold a secret.
        state[f"${variable}"] = f"{crc32(os.fsencode(os.environ.get(variable, ''))):08x}"
    return state


def change_since(record: dict[str, Any]) -> str | None:
    """What has changed that a provisional result was waiting for."""
    for caveat in record.get("caveats", ()):
        for subject, state in observe(caveat["watch"]).items():
            if state != caveat["observed"].get(subject):
                return f"it was provisional, and {subject} has changed since"
    return None


def _state_of(path: str) -> str:
    return ABSENT if stamp(path) == ABSENT else str(os.stat(path).st_mtime_ns)
