"""Refuses a server's command that starts a container by itself.

Such a container is not a child of its client, so it would outlive the run and keep the GPUs.
"""

from __future__ import annotations

import os
import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from programs.protocol import Failure

_CLIENTS = ("docker", "podman", "nerdctl", "docker-compose", "podman-compose", "podman-remote")
_VERBS = "run|create|start|restart|exec|up|play"
_START = re.compile(rf"(?<![\w.-])({'|'.join(_CLIENTS)})[\"']?\s(?:[^;|&\n]*?\s)?({_VERBS})(?!\S)")
_ADVICE = (
    "axs could not stop that container. Give container=IMAGE, and as server_command the command "
    "to run inside it."
)
_SCRIPT_BYTES = 1 << 16
_GUARD = """#!/bin/sh
for word; do
    case $word in {verbs}) echo "the server ran '{name} $word', but {advice}" >&2; exit 125;; esac
done
exec {program} "$@"
"""


def refuse_bare_container(words: list[str]) -> None:
    """Search the command, and the shell scripts that it names."""
    named = [shutil.which(words[0]) or "", *words, *" ".join(words).split()]
    texts = {"server_command": " ".join(words)} | {path: _shell_code(path) for path in named}
    for where, text in texts.items():
        if found := _START.search(text):
            raise Failure(f"{where} has `{found[1]} {found[2]}`, but {_ADVICE}")


def guarded_path(path: str, folder: Path) -> str:
    """Return a PATH on which the clients refuse to start a container, whatever calls them."""
    folder.mkdir(exist_ok=True)
    for name in _CLIENTS:
        if program := shutil.which(name, path=path):
            guard = folder / name
            guard.write_text(
                _GUARD.format(verbs=_VERBS, name=name, advice=_ADVICE, program=shlex.quote(program))
            )
            guard.chmod(0o755)
    return f"{folder}{os.pathsep}{path}"


def _shell_code(path: str) -> str:
    """The script without its comments and messages, or nothing if it is not a shell script."""
    if os.path.isabs(path) and os.path.isfile(path):
        with suppress(OSError), open(path, errors="replace") as file:
            text = file.read(_SCRIPT_BYTES)
            if path.endswith(".sh") or re.match(r"#!.*sh\b", text):
                return re.sub(r"(?m)(^|\s)#.*|\becho\s[^;|&\n]*", "", text.replace("\\\n", " "))
    return ""
