from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry


def find_collection(__entry__: Any, collection_name: str | None = None) -> object:
    kernel = __entry__.get_kernel()
    if not collection_name:
        return kernel.work_collection()
    query = ["collection", ["collection_name", collection_name]]
    return kernel.byquery(query, parent_recursion=True)


def create_newborn(
    __entry__: Entry,
    newborn_entry_name: object = None,
    tags: list[str] | None = None,
    newborn_entry_tags: list[str] | None = None,
    newborn_parent_names: list[str] | None = None,
    newborn_entry_param_names: list[object] | None = None,
    newborn_entry_param_mapping: dict[str, object] | None = None,
    __cumulative_param_names: list[str] | None = None,
) -> object:
    """Return an unsaved entry that holds the rule's data and the listed parameters."""
    from axs_core.produce.classic.attempt import refuse_unsupported_keys

    refuse_unsupported_keys(maker := __entry__)
    name = None if newborn_entry_name is None else str(newborn_entry_name)
    if name is not None and (os.path.isabs(name) or ".." in name.split(os.sep) or name == "."):
        maker.throw(f"the name {name!r} would put the new entry outside its collection")

    rule_data = __cumulative_param_names or []
    data: dict[str, object] = {"tags": tags or newborn_entry_tags or []}
    data["_parent_entries"] = [["^", "byname", parent] for parent in newborn_parent_names or ()]
    names = [*rule_data, *(newborn_entry_param_names or ())]
    values = maker.slice(*names, skip_missing=True) | maker.substitute(
        newborn_entry_param_mapping or {}
    )
    # Use `call`, since rules rely on `plant` evaluating each value once more.
    pairs = [part for pair in values.items() for part in pair]
    return maker["collection_object"].attached_entry(name, data).call("plant", pairs)


def store_newborn(newborn_entry: Entry) -> Entry:
    return newborn_entry.save(on_collision="timestamp")


def locate_newborn(stored_newborn_entry: Entry) -> str:
    return stored_newborn_entry.get_path()


def create_install_dir(newborn_entry_path: str, rel_install_dir: object = None) -> str:
    path = os.path.join(newborn_entry_path, *_parts(rel_install_dir))
    os.makedirs(path, exist_ok=True)
    return path


def join_result_path(rel_install_dir: object = None, inside_install_dir: object = None) -> str:
    return os.path.join("", *_parts(rel_install_dir), *_parts(inside_install_dir))


def locate_result(abs_install_dir: str, inside_install_dir: object = None) -> str:
    return os.path.join(abs_install_dir, *_parts(inside_install_dir))


def _parts(path: object) -> list[str]:
    return [str(part) for part in (path if isinstance(path, list) else [path]) if part]
