from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from axs_core.store.entry import Entry


def find_python(desired_python_version: object, __entry__: Entry) -> object:
    return _require(__entry__, ["shell_tool", "can_python"], desired_python_version)


def python_sync_pip_package(
    package_query: str | list[object], desired_python_version: object, __entry__: Entry
) -> object:
    """Return the package that the query names, installed for this entry's Python."""
    from axs_core.language.query import split_conditions

    conditions = (
        split_conditions(package_query) if isinstance(package_query, str) else package_query
    )
    return _require(__entry__, conditions, desired_python_version)


def _require(entry: Any, conditions: Sequence[object], version: object) -> object:
    query = [*conditions, ["desired_python_version", str(version)]]
    return entry.get_kernel().byquery(query) or entry.throw(f"nothing answers {query}")
