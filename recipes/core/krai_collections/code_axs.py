from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COLLECTIONS = ("varia_collection", "workflows_collection")


def attach_collections(
    url: str, checkout: Any, attached_as: str, __entry__: Any, path: str | None = None
) -> Any:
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
    root = os.path.join(os.path.abspath(os.path.expanduser(str(path))), "core_collection")
    members = {name: os.path.join(root, name) for name in _COLLECTIONS}
    if not all(map(os.path.isdir, members.values())):
        raise UsageError(f"{path} is not a checkout of KRAI's axs")
    data = {
        "_parent_entries": [["^", "core_collection"]],
        "tags": ["collection", "krai_collections"],
        "contained_entries": members,
    }
    return kernel.work_collection().attached_entry(attached_as, given | data).save()
