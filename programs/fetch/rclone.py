"""Copies a file or folder from one of the user's rclone remotes."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, TypedDict

from programs.fetch.checksums import Checksums, expected_checksums
from programs.fetch.network import is_offline, refuse_if_offline
from programs.fetch.space import require_space
from programs.protocol import (
    Failure,
    ProgressMeter,
    read_request,
    read_request_to_check,
    say,
    write_result,
)

_FOLDER = Path("files")
_RETRY_OPTIONS = ("--retries=3", "--low-level-retries=4", "--contimeout=15s", "--timeout=60s")


class RcloneRequest(TypedDict):
    rclone_path: str
    sha256: str | None
    md5: str | None


def main() -> None:
    if sys.argv[1:] == ["check"]:
        request: RcloneRequest = read_request_to_check()
        # Check this before any entry is written, since a connection string can hold secret keys.
        if not re.match(r"\w[\w .+@-]*:", request["rclone_path"]):
            raise Failure("write rclone_path=REMOTE:PATH, with a remote from `rclone config`.")
        return
    request = read_request()
    expected = expected_checksums(request["sha256"], request["md5"])
    path = copy(request["rclone_path"], _FOLDER)
    if expected:
        if not path.is_file():
            raise Failure(
                f"{request['rclone_path']} is a folder, and a checksum applies only to a file."
            )
        checksums = Checksums()
        checksums.add_file(path)
        if mismatch := checksums.mismatch(expected):
            path.unlink()
            raise Failure(f"{request['rclone_path']} {mismatch}. The file was not kept.")
    write_result({"file_name": str(path)})


def copy(source: str, folder: Path) -> Path:
    """Return the copied file or folder. Files from an earlier attempt are reused."""
    if not shutil.which("rclone"):
        raise Failure("rclone is not installed (on Debian: apt-get install rclone).")
    if is_offline() and not _rclone_json("backend", "features", source)["Features"]["IsLocal"]:
        refuse_if_offline(source)
    is_folder = _rclone_json("lsjson", "--stat", source)["IsDir"]
    listing = _rclone_json("lsjson", "--recursive", "--files-only", source)
    sizes = {folder / item["Path"]: item["Size"] for item in listing}
    if not any(sizes.values()):
        raise Failure(f"{source} is empty, or does not exist.")
    folder.mkdir(exist_ok=True)
    require_space(folder, sum(size for path, size in sizes.items() if not path.exists()), source)

    meter = ProgressMeter(sum(sizes.values()), "bytes")
    reporting = ("--use-json-log", "--stats=1s", "--stats-log-level=NOTICE")
    command = [
        "rclone",
        *_RETRY_OPTIONS,
        *reporting,
        "sync" if is_folder else "copy",
        source,
        str(folder),
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, close_fds=False) as child:
        for line in child.stderr or ():
            record: dict[str, Any] = json.loads(line) if line.startswith("{") else {"msg": line}
            if "stats" in record:
                meter.update(record["stats"]["bytes"])
            else:
                say(record["msg"].strip())
    incomplete = [
        p for p, size in sizes.items() if not p.is_file() or size not in (-1, p.stat().st_size)
    ]
    if child.returncode or incomplete:
        raise Failure(f"rclone did not copy all of {source} (exit status {child.returncode}).")
    return folder if is_folder else next(iter(sizes))


def _rclone_json(*arguments: str) -> Any:
    done = subprocess.run(["rclone", *_RETRY_OPTIONS, *arguments], capture_output=True, text=True)
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise Failure(f"rclone cannot read {arguments[-1]}: {last_line}")
    return json.loads(done.stdout)
