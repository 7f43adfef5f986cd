"""Implements `byquery` and `update`: finds the entry that answers, or has it made."""

from __future__ import annotations

import os

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.produce import deep
from axs_core.produce.policy import UPDATE_VARIABLE, must_remake
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import announce_answer, announce_near_misses, no_answer
from axs_core.resolve.resolver import find, find_and_announce

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry


def answer(search: Search, extras: dict[str, Any] | None = None, fresh: bool = False) -> Entry:
    """Return the entry that answers, making it if necessary. Raise NoAnswer if none can be made."""
    if not search.query:
        raise NoAnswer("the query is empty", "Give at least one tag.")
    inspection, updating = Inspection(), bool(os.getenv(UPDATE_VARIABLE))
    search = deep.labelled(search)
    entry = None if fresh else find(search, inspection)
    entry = None if entry and deep.is_too_old(entry) else entry
    if entry and not must_remake(entry, search, inspection, updating):
        announce_answer(entry, search, inspection)
        deep.note_reuse(entry)
        return _handed_out(entry, search)

    if search.store.is_judging:
        raise AxsError(f"a formula asks for {redacted(search.query)}, which has to be made first")
    announce_near_misses(search)
    if not (entry or search.request or search.rules(thorough=fresh)):
        # Raise before the slow import below.
        raise no_answer(search.root, search.query, declined=[])
    from axs_core.produce.maker import Maker

    try:
        entry = Maker(updating).make(search, extras, fresh)
    except AxsError as failure:
        named = search.request.named_entries.values() if search.request else ()
        # If the query names a user's own entry, a recent edit to it is the likeliest cause.
        if entry is None or updating or not all(map(search.store.is_part_of_axs, named)):
            raise
        # This was an automatic update, which may need packages that cannot be installed here.
        search.store.reporter.warn(f"{entry.get_name()} could not be made again: {failure.message}")
        announce_answer(entry, search, inspection)
    search.store.settle_index()
    return _handed_out(entry, search)


def probe(search: Search) -> Entry | None:
    """Return the existing entry that answers. On a typo in the query, warn and return None."""
    if not search.query:
        return None
    reporter = search.store.reporter
    try:
        search = deep.labelled(search)
        if entry := find_and_announce(search):
            return None if deep.is_too_old(entry) else _handed_out(entry, search)
    except UsageError as mistake:
        if search.request is None:
            raise
        reporter.warn(f"{mistake.message}. {mistake.hint}".strip())
        return None
    try:
        if search.request:
            search.request.refuse_if_unmakeable()
    except AxsError as mistake:
        reporter.warn(f"{mistake.message}. {mistake.hint}".strip())
    return None


def _handed_out(entry: Entry, search: Search) -> Entry:
    if search.request:
        entry.read_with(search.request.reading_values)
    if "__format" in entry.own_data():
        search.store.handed_out.append(str(entry.name))
    return entry
