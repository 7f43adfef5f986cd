"""A git repository at one commit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path

from programs.fetch.network import mirrored, refuse_if_offline, shown
from programs.protocol import Failure, read_request, with_credentials, write_result

_GIVE_UP_ON_A_STALL = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60")


def main() -> None:
    request = read_request()
    commit = check_out(with_credentials(request, "url"), request["checkout"], Path("repo"))
    name = re.split("[/:]", request["url"].rstrip("/"))[-1].removesuffix(".git")
    write_result({"file_name": "repo", "commit": commit, "repo_name": request["repo_name"] or name})


def check_out(url: str, revision: str, folder: Path) -> str:
    """Fetch no more history than it takes, and return the commit."""
    source = mirrored(url)
    if not shutil.which("git"):
        raise Failure("git is not installed.")
    if revision.startswith("-") or source.startswith("-"):
        raise Failure(f"{shown(source)} at {revision} is no repository and revision.")
    if not source.startswith(("file:", "/")):
        refuse_if_offline(shown(source))

    def git(*arguments: str) -> subprocess.CompletedProcess[str]:
        inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
        return subprocess.run(
            ["git", "-C", str(folder), *_GIVE_UP_ON_A_STALL, *arguments],
            env=inherited | {"GIT_TERMINAL_PROMPT": "0"},
            capture_output=True,
            text=True,
            errors="replace",
            close_fds=False,  # It inherits axs's lock.
        )

    folder.mkdir(exist_ok=True)
    git("init", "--quiet")
    # The URL is fetched from, and not configured, since it may hold a password.
    target = "FETCH_HEAD"
    if git("fetch", "--quiet", "--depth=1", source, revision).returncode:
        # A short hash, or a server that hands out only what its branches point at.
        everything = git(
            "fetch", "--quiet", "--tags", source, "+refs/heads/*:refs/remotes/origin/*"
        )
        if everything.returncode:
            raise Failure(f"cannot fetch {shown(source)}: {everything.stderr.strip()}")
        target = revision
    if git("checkout", "--quiet", "--detach", f"{target}^{{commit}}").returncode:
        raise Failure(f"{shown(source)} has no commit, branch or tag {revision}.")
    git("remote", "add", "origin", shown(url))
    return git("rev-parse", "HEAD").stdout.strip()
