"""Checks out a git repository at one commit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import NotRequired, TypedDict

from programs.fetch.network import is_offline, mirrored, mirrors, refuse_if_offline, shown
from programs.protocol import Failure, read_request, with_credentials, write_result

_STALL_TIMEOUT_OPTIONS = ("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=60")


class CheckoutRequest(TypedDict):
    url: str
    checkout: str
    repo_name: str | None
    adopted: NotRequired[str]  # Set when this runs as the recipe's `adopt` program.


def main() -> None:
    request: CheckoutRequest = read_request()
    if adopted := request.get("adopted"):
        commit = _require_checked_out(request["checkout"], Path(adopted))
    else:
        commit = check_out(with_credentials(request, "url"), request["checkout"], Path("repo"))
    name = re.split("[/:]", request["url"].rstrip("/"))[-1].removesuffix(".git")
    write_result({"file_name": "repo", "commit": commit, "repo_name": request["repo_name"] or name})


def check_out(url: str, revision: str, folder: Path) -> str:
    """Fetch as little history as possible, and return the commit."""
    source = _source(url, revision)
    folder.mkdir(exist_ok=True)
    _git(folder, "init", "--quiet")
    # Fetch directly from the URL. It may hold a password, so it is not saved in git's config.
    target = "FETCH_HEAD"
    if _git(folder, "fetch", "--quiet", "--depth=1", source, revision).returncode:
        # The revision is a short hash, or the server allows fetching only by branch or tag.
        branches = "+refs/heads/*:refs/remotes/origin/*"
        if (fetch := _git(folder, "fetch", "--quiet", "--tags", source, branches)).returncode:
            raise Failure(f"cannot fetch {shown(source)}: {fetch.stderr.strip()}")
        target = revision
    if _git(folder, "checkout", "--quiet", "--detach", f"{target}^{{commit}}").returncode:
        raise Failure(f"{shown(source)} has no commit, branch or tag {revision}.")
    _git(folder, "remote", "add", "origin", shown(url))
    return _git(folder, "rev-parse", "HEAD").stdout.strip()


def clone(url: str, revision: str, folder: Path, options: list[str]) -> str:
    """Clone with history and branches, for the user to work in, unless `revision` is a commit."""
    folder.parent.mkdir(exist_ok=True)
    is_commit = re.fullmatch("[0-9a-f]{7,40}", revision)
    if is_commit and not options:
        return check_out(url, revision, folder)
    source = _source(url, revision)
    is_expression = is_commit or re.search("^origin/|[~^]", revision)  # Such as main~1.
    branch = ["--branch", revision] if revision and not is_expression else []
    words = ["clone", "--quiet", *branch, *options, "--", source, str(folder)]
    _git_or_fail(f"clone {shown(source)}", folder.parent, *words)
    if is_expression:
        _git(folder, "fetch", "--quiet", "origin", revision)  # A shallow clone may lack it.
        _git_or_fail(f"check out {revision}", folder, "checkout", "--quiet", "--detach", revision)
    _git(folder, "remote", "set-url", "origin", shown(url))
    return _git(folder, "rev-parse", "HEAD").stdout.strip()


def fetch_submodules(folder: Path) -> None:
    words = ["submodule", "update", "--quiet", "--init", "--recursive"]
    _git_or_fail("fetch the submodules", folder, *_network_options(), *words)


def pull(folder: Path) -> None:
    _git_or_fail(f"update {folder}", folder, *_network_options(), "pull", "--quiet", "--ff-only")


def _network_options() -> list[str]:
    """Mirror and offline settings, for commands in which git chooses the URLs."""
    settings = [f"url.{mirror}.insteadOf={prefix}" for prefix, mirror in mirrors().items()]
    if is_offline():
        settings += [f"protocol.{name}.allow=never" for name in ("http", "https", "ssh", "git")]
    return [word for setting in settings for word in ("-c", setting)]


def _git_or_fail(purpose: str, folder: Path, *arguments: str) -> None:
    if (done := _git(folder, *arguments)).returncode:
        raise Failure(f"cannot {purpose}: {done.stderr.strip()}")


def _require_checked_out(revision: str, folder: Path) -> str:
    if not (folder / ".git").exists():
        raise Failure(f"{folder} is not the root of a git working tree.")
    head, wanted = (
        _git(
            folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"
        ).stdout.strip()
        for name in ("HEAD", revision)
    )
    if not head or head != wanted:
        raise Failure(f"{folder} is at {head or 'no commit'}, not at {revision}.")
    if _git(folder, "diff", "--quiet", "HEAD").returncode:
        raise Failure(f"{folder} has changes that are not committed.")
    return head


def _source(url: str, revision: str) -> str:
    source = mirrored(url)
    if not shutil.which("git"):
        raise Failure("git is not installed.")
    if revision.startswith("-") or source.startswith("-"):
        raise Failure(f"a repository or revision cannot start with -: {shown(source)} {revision}")
    if ":" not in source and not source.startswith("/"):
        raise Failure(f"{source} is a relative path. Give a URL or an absolute path.")
    if not source.startswith(("file:", "/")):
        refuse_if_offline(shown(source))
    return source


def _git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    inherited = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    return subprocess.run(
        ["git", "-C", str(folder), *_STALL_TIMEOUT_OPTIONS, *arguments],
        env=inherited | {"GIT_TERMINAL_PROMPT": "0"},
        capture_output=True,
        text=True,
        errors="replace",
        close_fds=False,  # git inherits axs's file lock.
    )
