"""Builds a virtual environment with pip, which honours the user's own configuration."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

from programs.fetch.network import is_offline
from programs.protocol import Failure, read_request, write_result

# The folder is hidden so that axs does not hash its tens of thousands of files. The package
# versions identify it instead.
_FOLDER = Path(".venv")
_PIP = ("-m", "pip", "--disable-pip-version-check", "--no-input")


class EnvironmentRequest(TypedDict):
    requirements: list[object]
    python_version: str | None


def main() -> None:
    request: EnvironmentRequest = read_request()
    requirements = [str(requirement) for requirement in request["requirements"]]
    if options := [text for text in requirements if text.startswith("-")]:
        raise Failure(
            f"{options[0]!r} is a pip option, not a requirement. Put it in pip's configuration."
        )
    running = f"{sys.version_info.major}.{sys.version_info.minor}"
    if request["python_version"] not in (None, running):
        raise Failure(
            f"axs runs on Python {running}, and can build environments only for that version."
        )

    python = _FOLDER / "bin" / "python"
    _run(
        [sys.executable, "-m", "venv", "--clear", str(_FOLDER)], "On Debian, install python3-venv."
    )
    if requirements:
        _install(str(python.absolute()), requirements)
    listed = json.loads(subprocess.check_output([python, *_PIP, "list", "--format=json"]))
    packages = {re.sub(r"[-_.]+", "-", p["name"]).lower(): p["version"] for p in listed}
    write_result({"file_name": str(python), "python_version": running, "packages": packages})


def install_under_prefix(python: str, arguments: list[str], prefix: Path) -> None:
    """Install a package and its dependencies into a folder that will be put on PYTHONPATH."""
    _install(
        python,
        ["--ignore-installed", "--no-warn-script-location", f"--prefix={prefix}", *arguments],
    )


def _install(python: str, arguments: list[str]) -> None:
    offline = ["--no-index"] if is_offline() else []
    hint = "AXS_OFFLINE is set." if offline else "The output of pip is above."
    _run([python, *_PIP, "install", "--progress-bar=off", *offline, *arguments], hint)


def _run(command: list[str], hint: str) -> None:
    """Run the command and show only its progress lines. If it fails, show its last lines too."""
    lines = []
    # pip inherits axs's file lock, so if this process is killed, the next attempt waits for pip.
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, close_fds=False
    ) as child:
        for line in child.stdout or ():
            lines.append(line)
            if line.startswith(("Collecting", "Installing")) and "(from" not in line:
                print(line[:100].rstrip())
    if child.returncode:
        print(*lines[-30:], sep="", end="")
        raise Failure(f"{command[2]} failed with exit status {child.returncode}. {hint}")
