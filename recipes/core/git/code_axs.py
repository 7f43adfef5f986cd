from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def clone(
    __entry__: Any,
    repo_name: Any = None,
    url: str | None = None,
    checkout: Any = None,
    __cumulative_param_names: list[str] | None = None,
) -> Any:
    """Clone `url`, by default KRAI's repository of that name, as the entry `repo_name`."""
    import shutil

    from axs_core.produce.classic.attempt import run_bundled
    from axs_core.recipe.credentials import redact

    name = str(repo_name or (url or "").rstrip("/").rpartition("/")[2].removesuffix(".git"))
    if not name or os.sep in name or name[0] == ".":
        __entry__.throw(f"clone needs a plain repo_name or a url, not {name!r}")
    kernel = __entry__.get_kernel()
    work = kernel.work_collection()
    given = [*(__cumulative_param_names or ()), "tags", "url", "checkout", "contained_files"]
    values = __entry__["known_repositories"].get(name, {}) | {"repo_name": repo_name or name}
    values |= __entry__.slice(*given, skip_missing=True)

    path = work.get_path(f"{name}_{checkout}".replace(os.sep, "_") if checkout else name)
    was_cloned_by_hand = not (url or checkout) and os.path.isdir(os.path.join(path, ".git"))
    if was_cloned_by_hand:
        values.pop("checkout", None)
    else:
        draft = work.get_path(f".cloning-{name}-{os.getpid()}")
        request = {
            "job": "clone",
            "url": values.get("url") or f"https://github.com/krai/{name}.git",
            "checkout": str(values.get("checkout") or ""),
            "target": draft,
        }
        try:
            values["commit"] = run_bundled(__entry__, "fetch.classic", request)["commit"]
            while os.path.exists(path):
                path = work.get_path(f"{name}_{os.urandom(4).hex()}")
            os.rename(draft, path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    entry = kernel.bypath(path)
    tags = values.pop("tags", ["git_repo"])
    parents = ["git", "core_collection"] if "collection" in tags else ["git"]
    entry.own_data().setdefault("_parent_entries", [["^", "byname", parent] for parent in parents])
    entry["tags"] = list(dict.fromkeys([*entry.own_data().get("tags", []), *tags]))
    for key, value in values.items():
        entry[key] = redact(value)
    return entry.attach(work).save()


def git(git_command: str, *arguments: Any, __entry__: Any) -> int:
    """Run git in this entry's repository, as in `byname axs2mlperf , git status`."""
    import shlex

    from axs_core.produce.classic.attempt import run_command

    words = ["git", "-C", __entry__.get_path(), *shlex.split(git_command), *arguments]
    return run_command(__entry__, words, None)[0]


def pull(__entry__: Any) -> Any:
    """Bring this entry's repository up to date."""
    if git("pull --ff-only", __entry__=__entry__) != 0:
        __entry__.throw(f"git could not update {__entry__.get_path()}")
    return __entry__
