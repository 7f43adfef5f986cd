"""Finds the entry that would answer a query, whether or not it is current."""

from __future__ import annotations

from axs_core.resolve.inspection import Inspection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry


def find(search: Search, inspection: Inspection | None = None) -> Entry | None:
    """A hit trusts the index; a miss scans every entry."""
    inspection = inspection or Inspection()
    entry = inspection.answer(search) or inspection.answer(search, thorough=True)
    if entry:
        check_filter(search, entry)
    return entry


def check_filter(search: Search, entry: Entry) -> None:
    """An entry that no recipe made keeps KRAI's rule: the first match answers."""
    if search.request is None and "__format" in entry.own_data():
        from axs_core.resolve.ambiguity import refuse_ambiguous_filter
        from axs_core.resolve.typos import refuse_typos_in_filter

        if not search.inherited:
            refuse_typos_in_filter(search.store, search.query, [entry])
        if entry.is_complete:
            refuse_ambiguous_filter(search, entry)
