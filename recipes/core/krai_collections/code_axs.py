from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry

_COLLECTIONS = ("varia_collection", "workflows_collection", "remotes_collection")
_IN_DOCKER = "entries_from_docker"


def attach_collections(
    url: str, checkout: object, attached_as: str, __entry__: Any, path: str | None = None
) -> object:
    """List KRAI's collections in a new one. `path` is an existing checkout, to avoid cloning."""
    from axs_core.errors import UsageError

    kernel = __entry__.get_kernel()
    given = __entry__.slice(*__entry__.get("__cumulative_param_names", ()))
    if unknown := given.keys() - {"url", "checkout", "path", "tags", "__query"}:
        raise UsageError(f"krai_collections takes url, checkout or path, not {min(unknown)}")
    if kernel.byname(attached_as):
        raise UsageError(
            "KRAI's collections are attached already, from another source",
            f"First run: axs byname {attached_as} , remove",
        )
    if path is None:
        query = ["git_repo", ["repo_name", "krai_axs"], ["url", url], ["checkout", str(checkout)]]
        path = kernel.byquery(query).call("get_path")
    root = os.path.abspath(os.path.expanduser(str(path)))
    members = {name: os.path.join(root, "core_collection", name) for name in _COLLECTIONS}
    if not all(map(os.path.isdir, members.values())):
        raise UsageError(f"{path} is not a checkout of KRAI's axs")
    data = {
        "_parent_entries": [["^", "core_collection"]],
        "tags": ["collection", "krai_collections"],
        "contained_entries": {_IN_DOCKER: _IN_DOCKER} | members,  # The first of a name wins.
    }
    original = kernel.bypath(os.path.join(members["remotes_collection"], _IN_DOCKER))
    collection = kernel.work_collection().attached_entry(attached_as, given | data).save()
    collection.attached_entry(_IN_DOCKER, _docker_override(root, original)).save()
    return collection


def _docker_override(checkout: str, original: Entry) -> dict[str, object]:
    """A child of entries_from_docker that mounts KRAI's axs in the image, instead of this one.

    KRAI's axs needs no packages, and accepts the option that the entry passes to it.
    """
    return {
        "_parent_entries": [["^", "bypath", original.get_path()]],
        "_producer_rules": original.own_data().get("_producer_rules", []),  # Not inherited.
        "host_kernel_path": checkout,
        "group_on_host": ["^", "func", "os.getgid"],  # The original names a group of KRAI's.
    }
