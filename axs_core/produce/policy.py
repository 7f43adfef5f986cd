"""Decides when an existing entry is made again."""

from __future__ import annotations

from axs_core.produce.deep import is_too_old

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.inspection import Inspection
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry

UPDATE_VARIABLE = "AXS_UPDATING"  # Set for programs that `update` runs, so their queries update.


def must_remake(entry: Entry, search: Search, inspection: Inspection, updating: bool) -> bool:
    """Only `update` remakes a stale entry, unless its recipe is quick and sets `auto_update`."""
    if is_too_old(entry):
        return True
    if updating:
        return not inspection.is_current(entry, search.query)
    is_automatic = search.request is not None and search.request.recipe.spec["auto_update"]
    return is_automatic and any(cause.kind == "recipe" for cause in inspection.causes(entry))
