from typing import Any


def make(collection_name: str, tags: list[str], __entry__: Any) -> Any:
    kernel = __entry__.get_kernel()
    data = {
        "_parent_entries": [["^", "core_collection"]],
        "tags": tags,
        "collection_name": collection_name,
        "contained_entries": {},
    }
    collection = kernel.work_collection().attached_entry(collection_name, data)
    return collection.save(on_collision="raise")
