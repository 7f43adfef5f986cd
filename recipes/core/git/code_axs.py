from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry

_KRAI = "https://github.com/krai"


def name_from_url(url: str) -> str:
    return url.rstrip("/").rpartition("/")[2].removesuffix(".git")


def default_url(
    repo_name: object, url_prefix: str, known_repositories: dict[object, dict[str, object]]
) -> str:
    known = known_repositories.get(repo_name) if url_prefix == _KRAI else None
    if known:
        return str(known["url"])
    url = f"{url_prefix.rstrip('/')}/{repo_name}"
    return url if os.path.isdir(url.removeprefix("file://")) else f"{url}.git"


def name_after_repository(
    repo_name: object,
    __entry__: Entry,
    checkout: object = None,
    patch: object = None,
    newborn_name_template: str | None = None,
) -> object:
    if newborn_name_template:
        return __entry__.substitute(newborn_name_template)
    patch = patch and str(patch).replace(".", "_")
    return "_".join(str(part) for part in (repo_name, checkout, patch) if part).replace(os.sep, "_")


def clone(
    repo_name: object,
    url: str,
    __entry__: Entry,
    checkout: object = None,
    submodules: bool = False,
    abs_patch_path: str | None = None,
    clone_options: str | list[object] | None = None,
    move_on_up: bool = True,
    env: dict[str, object] | None = None,
) -> Entry:
    """Clone `url`, by default `url_prefix`/`repo_name`, as a new entry."""
    import shlex
    import shutil

    from axs_core.produce.classic.attempt import run_bundled

    if os.sep in str(repo_name) or str(repo_name)[:1] in ".":
        __entry__.throw(f"clone needs a plain repo_name or a url, not {repo_name!r}")
    repositories, newborn = __entry__["known_repositories"], __entry__["newborn_entry"]
    values = repositories.get(repo_name, {}) | {"url": url}
    values |= {key: value for key, value in newborn.own_data().items() if value is not None}
    path, collection = newborn.get_path(), newborn.get_container()

    is_plain = url == default_url(repo_name, _KRAI, repositories) and move_on_up
    is_plain &= not (checkout or submodules or abs_patch_path or clone_options)
    if is_plain and os.path.isdir(os.path.join(path, ".git")):  # It was cloned by hand.
        values.pop("checkout", None)
        return _save_entry(path, values, collection)

    temporary = collection.get_path(f".cloning-{repo_name}-{os.getpid()}")
    inside = [] if move_on_up else [values.setdefault("file_name", __entry__["rel_clone_dir"])]
    options = shlex.split(clone_options) if isinstance(clone_options, str) else clone_options
    request = {
        "job": "clone",
        "url": url,
        "checkout": str(values.get("checkout") or ""),
        "options": [str(option) for option in options or ()],
        "submodules": bool(submodules),
        "patch": abs_patch_path and os.path.abspath(abs_patch_path),
        "target": os.path.join(temporary, *inside),
    }
    try:
        values["commit"] = run_bundled(__entry__, "fetch.classic", request, env)["commit"]
        while os.path.exists(path):
            path = f"{newborn.get_path()}_{os.urandom(4).hex()}"
        os.rename(temporary, path)
    finally:
        shutil.rmtree(temporary, ignore_errors=True)
    if inside and "collection" in values["tags"]:
        values["contained_entries"] = {name: name for name in inside}
    return _save_entry(path, values, collection)


def _save_entry(path: str, values: dict[str, Any], collection: Entry) -> Entry:
    """Save the clone as an entry, adding `values` to the repository's own data."""
    from axs_core.recipe.credentials import redact

    entry = collection.get_kernel().bypath(path)
    own, tags = entry.own_data(), values.pop("tags")
    default_parents = ["git", "core_collection"] if "collection" in tags else ["git"]
    if parents := values.pop("_parent_entries"):
        own["_parent_entries"] = parents
    own.setdefault("_parent_entries", [["^", "byname", parent] for parent in default_parents])
    entry["tags"] = list(dict.fromkeys([*own.get("tags", []), *tags]))
    for key, value in values.items():
        entry[key] = redact(value)
    return entry.attach(collection).save()


def git(git_command: str, *arguments: object, repo_path: str, __entry__: Entry) -> int:
    """Run git in this entry's repository, as in `byname axs2mlperf , git status`."""
    import shlex

    from axs_core.produce.classic.attempt import FailedStatus, current_attempt, run_command

    words = ["git", "-C", repo_path, *shlex.split(git_command), *arguments]
    status = run_command(__entry__, words, os.environ | (__entry__.get("env") or {}))[0]
    if isinstance(status, FailedStatus) and current_attempt.get() is None:
        raise status.as_error()  # A rule may test the status, and fails if it does not.
    return status


def pull(repo_path: str, __entry__: Entry) -> Entry:
    """Bring this entry's repository up to date."""
    from axs_core.produce.classic.attempt import run_bundled

    request: dict[str, object] = {"job": "pull", "target": os.path.abspath(repo_path)}
    run_bundled(__entry__, "fetch.classic", request, __entry__.get("env"))
    return __entry__


def ask_git(*words: str, repo_path: str, __entry__: Entry) -> object:
    command = ["git", "-C", repo_path, *words]
    return __entry__.call(".shell.run", [command], {"capture_output": True})


def find_checkout(__entry__: Entry) -> object:
    """Return the current branch, or else the commit's tag, or else its short hash."""
    branch = __entry__.call("ask_git", ["branch", "--show-current"])
    tag = branch or __entry__.call("ask_git", ["tag", "--points-at", "HEAD"]).partition("\n")[0]
    return tag or __entry__.call("ask_git", ["rev-parse", "--short", "HEAD"])
