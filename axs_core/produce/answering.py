"""Implements `byquery` and `update`: finds the entry that answers, or has it made."""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer
from axs_core.produce import deep
from axs_core.resolve.inspection import Inspection, checking_staleness
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import announce_answer, announce_near_misses, no_answer
from axs_core.resolve.provenance import was_requested
from axs_core.resolve.resolver import find

TYPE_CHECKING = False
if TYPE_CHECKING:
    from axs_core.resolve.search import Search
    from axs_core.store.entry import Entry


def resolve_or_build(
    search: Search, extras: dict[str, object] | None = None, fresh: bool = False
) -> Entry:
    """Return the entry that answers, making it if necessary. Raise NoAnswer if none can be made."""
    if not search.query:
        raise NoAnswer("the query is empty", "Give at least one tag.")
    inspection, search = Inspection(), deep.labelled(search)
    entry = None if fresh else find(search, inspection)
    entry = None if entry and deep.is_too_old(entry) else entry
    if entry and inspection.is_current(entry, search.asked(entry)):
        announce_answer(entry, search, inspection)
        deep.note_reuse(entry)
        return _returned(entry, search)

    if checking_staleness.get():
        raise AxsError(f"a formula asks for {redacted(search.query)}, which has to be made first")
    if not entry:
        announce_near_misses(search)
    if not (entry or search.request or search.rules(thorough=fresh)):
        # Raise before the slow import below.
        raise no_answer(search.root, search.query, declined=[])
    from axs_core.produce.builder import Builder

    entry = Builder(search.store).make(search, extras, fresh)
    search.store.settle_index()
    return _returned(entry, search)


def existing_answer(search: Search) -> Entry | None:
    """Return the entry that answers, or None. Raise if it is stale or damaged."""
    if not search.query:
        return None
    inspection, search = Inspection(), deep.labelled(search)
    if (entry := find(search, inspection)) is None:
        announce_near_misses(search)
        return _after_refusing_typos(search)
    if deep.is_too_old(entry):
        return None
    if not inspection.is_current(entry, search.asked(entry)):
        from axs_core.produce.policy import Remake

        raise Remake.of(entry, search, inspection).refusal("This only searches")
    announce_answer(entry, search, inspection)
    return _returned(entry, search)


def _after_refusing_typos(search: Search) -> Entry | None:
    """Nothing answers. A typo must not pass for that, since a script would make the result."""
    from axs_core.resolve.value_tests import failed_tests, without_value_tests

    if search.request is None:
        from axs_core.resolve.typos import refuse_typos_in_filter

        if not search.inherited:
            refuse_typos_in_filter(search.store, search.query, [])
        return None
    if search.request.recipe.spec["classic_name"]:
        return None  # A classic rule takes any key.
    plain, tests = without_value_tests(search)
    if not tests:
        search.request.refuse_mistakes()
        return None
    entry = existing_answer(plain)
    return entry if entry and not failed_tests(entry, tests) else None


def _returned(entry: Entry, search: Search) -> Entry:
    if search.request:
        entry.read_with(search.request.reading_values)
        if search.request.recipe.spec["measurement"] is False:
            _keep_if_a_user_asked(entry)
    if "__format" in entry.own_data():
        search.store.returned_results.append(str(entry.name))
    return entry


def _keep_if_a_user_asked(entry: Entry) -> None:
    """A download that was made as a dependency is the user's own once they query it."""
    store = entry.store
    if not (was_requested(entry) or checking_staleness.get() or store.is_kept(entry)):
        from contextlib import suppress

        from axs_core.produce.chain import current_chain

        if not current_chain():
            with suppress(AxsError):  # The collection may be read-only.
                store.keep(entry)
