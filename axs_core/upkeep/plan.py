"""`plan`: what a query or an update would make, with its totals."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence

from axs_core.produce.planner import Node, Planner, remaking_of
from axs_core.produce.policy import Allowance
from axs_core.resolve.search import Search
from axs_core.store.entry import Entry
from axs_core.store.store import Store


class Plan(Node):
    entries_to_make: int
    total_download_size: int
    downloads_of_unknown_size: int
    free_space: int


def plan(store: Store, title: str, targets: Sequence[Search | Entry], updating: bool) -> Plan:
    """Return the plan as a tree. Several targets get a common root, whose `state` is selection."""
    planner = Planner(store, {}, later=[])
    nodes: list[Node] = []
    for target in targets:
        search = target if isinstance(target, Search) else remaking_of(target)
        nodes.append(planner.visit(search if nodes else search.refreshed())[0])
    Allowance(updating, store.reporter.strict).admit(planner.remakes, title)
    needs = {str(number): node for number, node in enumerate(nodes, 1)}
    root: Node = (
        nodes[0] if len(nodes) == 1 else {"query": title, "state": "selection", "needs": needs}
    )
    to_make = [node for node in _nodes_of(root) if node["state"] == "to make"]
    return {
        **root,
        "entries_to_make": len(to_make),
        "total_download_size": sum(node["download_size"] or 0 for node in to_make),
        "downloads_of_unknown_size": sum(node["download_size"] is None for node in to_make),
        "free_space": shutil.disk_usage(store.work_collection().directory).free,
    }


def _nodes_of(node: Node) -> Iterator[Node]:
    yield node
    for need in node["needs"].values():
        yield from _nodes_of(need)
