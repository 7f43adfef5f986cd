from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def make(
    collection_name: str,
    tags: list[str],
    contained_entries: object,
    __entry__: Any,
    containing_collection_name: str | None = None,
) -> object:
    data = {
        "_parent_entries": [["^", "core_collection"]],
        "tags": tags,
        "collection_name": collection_name,
        "contained_entries": contained_entries,
    }
    container = __entry__.get_kernel().work_collection()
    if containing_collection_name:
        data["containing_collection_name"] = containing_collection_name
        query = ["collection", ["collection_name", containing_collection_name]]
        container = container.byquery(query, parent_recursion=True)
    return container.attached_entry(collection_name, data).save(on_collision="raise")
