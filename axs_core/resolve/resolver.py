"""Finds the entry that answers a query, and prints any warnings about it."""

from __future__ import annotations

from axs_core.resolve.inspection import Inspection
from axs_core.resolve.notices import announce_answer, announce_near_misses

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry


def find(search: Search, inspection: Inspection | None = None) -> Entry | None:
    """Find the answer without printing warnings.

    A hit trusts the index; a miss scans every entry.
    """
    inspection = inspection or Inspection()
    entry = inspection.answer(search) or inspection.answer(search, thorough=True)
    if entry and search.request is None and "__format" in entry.own_data():
        from axs_core.resolve.typos import refuse_typos_in_filter

        refuse_typos_in_filter(search.store, search.query, [entry])
    return entry


def find_and_announce(search: Search) -> Entry | None:
    inspection = Inspection()
    if entry := find(search, inspection):
        announce_answer(entry, search, inspection)
    else:
        announce_near_misses(search)
    return entry
