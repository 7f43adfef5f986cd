"""Reads and atomically writes JSON files, and detects changes to files by their stamps."""

from __future__ import annotations

import json
import os
import time

from axs_core.errors import AxsError
from axs_core.language.values import MAX_NESTING, nests_too_deep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DATA_FILE = "data_axs.json"
CODE_FILE = "code_axs.py"
RECIPE_FILE = "recipe.yaml"
ENTRY_YAML = "entry.yaml"
REQUEST_FILE, RESULT_FILE, LOG_FILE = "request.json", "result.json", "axs.log"
MAX_DATA_BYTES = 256_000_000
ABSENT = "absent"
YOUNG_FILE_NS = 12_000_000  # Linux stamps files by a clock that ticks every 10 ms at worst.


def stamp(path: str) -> str:
    """Return a string, built from `stat`, that changes whenever the file does.

    It is empty for a file so new that another write could still get the same timestamp.
    """
    try:
        status = os.stat(path)
    except OSError:
        return ABSENT
    whole_seconds = status.st_ctime_ns % 10**9 == 0
    if 0 <= time.time_ns() - status.st_ctime_ns < (2 * 10**9 if whole_seconds else YOUNG_FILE_NS):
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def joint_stamp(*paths: str) -> str:
    stamps = [stamp(path) for path in paths]
    return " ".join(stamps) if all(stamps) else ""


def read_object(path: str) -> dict[str, Any]:
    """Read a JSON object. Raises FileNotFoundError if it is absent, and AxsError otherwise."""
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_DATA_BYTES:
                raise AxsError(f"{path} is over the limit of {MAX_DATA_BYTES // 10**6} MB")
            raw = file.read()
        data = json.loads(raw)  # Given bytes, it copes with a BOM and with UTF-16.
        too_deep = raw.count(b"[") + raw.count(b"{") > MAX_NESTING and nests_too_deep(data)
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(path) from None
    except OSError as error:
        raise AxsError(f"cannot read {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise AxsError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}",
            "Correct the file.",
        ) from None
    except ValueError as error:
        raise AxsError(f"{path} is not JSON in UTF-8: {error}", "Save it as UTF-8.") from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise AxsError(f"{path} nests more than {MAX_NESTING} levels deep")
    if not isinstance(data, dict):
        raise AxsError(f"{path} must hold a JSON object, not a {type(data).__name__}")
    return data


def write_object(path: str, data: dict[str, object]) -> None:
    """Replace `path` atomically: even after a crash, readers see the old file or the new one."""
    from axs_core.store.permissions import make_folders, share

    try:
        text = json.dumps(data, indent=4) + "\n"
    except (TypeError, ValueError) as error:
        raise AxsError(f"cannot save {path}: {error}") from None
    directory, name = os.path.split(path)
    draft = os.path.join(directory, f".{name}.{os.urandom(4).hex()}")
    try:
        make_folders(directory)
        with open(draft, "x", encoding="utf-8") as file:
            file.write(text)
            if os.path.exists(path):
                os.fchmod(file.fileno(), os.stat(path).st_mode & 0o777)
            file.flush()
            os.fsync(file.fileno())
        share(draft)
        os.replace(draft, path)
        sync(directory)
    except OSError as error:
        raise cannot_write(path, error) from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)


def sync(path: str) -> None:
    """Flush a file or directory to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError:
        if not os.path.isdir(path):  # Some network file systems cannot sync a directory.
            raise
    finally:
        os.close(descriptor)


def delete_tree(path: str) -> None:
    """Delete a directory, even if another process is deleting it too."""
    import shutil

    shutil.rmtree(path, ignore_errors=True)
    if os.path.exists(path):
        shutil.rmtree(path)  # This raises the reason.


def cannot_write(path: str, error: OSError, is_in_collection: bool = True) -> AxsError:
    import errno

    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    other = "set AXS_WORK_COLLECTION to" if is_in_collection else "give"
    return AxsError(
        f"cannot write {path}: {error.strerror}",
        "Free some space and try again."
        if full
        else f"Check its permissions, or {other} a folder that you can write to.",
    )


def relative_if_inside(path: str, directory: str) -> str:
    return path.removeprefix(directory.rstrip(os.sep) + os.sep)
