"""Downloads, extracts, clones, patches or installs into the path that a classic entry gives."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from typing import Literal, TypedDict

from programs.fetch import extract, git, python_env
from programs.fetch.download import Download
from programs.protocol import Failure, ProgressMeter, read_request, write_result


class DownloadRequest(TypedDict):
    job: Literal["download"]
    url: str
    checksums: dict[str, str]  # By algorithm.
    target: str


class ExtractRequest(TypedDict):
    job: Literal["extract"]
    archive: str
    strip_components: int
    target: str


class CloneRequest(TypedDict):
    job: Literal["clone"]
    url: str
    checkout: str
    options: list[str]
    submodules: bool
    patch: str | None
    target: str


class PullRequest(TypedDict):
    job: Literal["pull"]
    target: str


class PatchRequest(TypedDict):
    job: Literal["patch"]
    patch: str
    target: str


class InstallRequest(TypedDict):
    job: Literal["install"]
    python: str
    arguments: list[str]
    target: str


ClassicRequest = (
    DownloadRequest | ExtractRequest | CloneRequest | PullRequest | PatchRequest | InstallRequest
)


def main() -> None:
    request: ClassicRequest = read_request()
    target, result = Path(request["target"]), {}
    match request["job"]:
        case "download":
            meter = ProgressMeter(None, "bytes")
            Download(
                request["url"], target, request["checksums"], on_progress=meter.update_of
            ).run()
        case "extract":
            extract.extract(Path(request["archive"]), target, request["strip_components"])
        case "clone":
            result["commit"] = git.clone(
                request["url"], request["checkout"], target, request["options"]
            )
            if request["submodules"]:
                git.fetch_submodules(target)
            if request["patch"]:
                apply_patch(request["patch"], target)
        case "pull":
            git.pull(target)
        case "patch":
            apply_patch(request["patch"], target)
        case "install":
            python_env.install_under_prefix(request["python"], request["arguments"], target)
    write_result(result)


def apply_patch(patch: str, folder: Path) -> None:
    if not shutil.which("patch"):
        raise Failure("abs_patch_path needs the program `patch`, which is not installed.")
    command = ["patch", "--batch", "--forward", "-p1", f"--directory={folder}", f"--input={patch}"]
    if subprocess.run(command, stdin=subprocess.DEVNULL, check=False).returncode:
        raise Failure(f"cannot apply {patch}. The output of `patch` is above.")
