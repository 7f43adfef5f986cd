"""`accept`: records that the present changes to a result's inputs do not matter."""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.language.query import Query
from axs_core.language.values import escape
from axs_core.produce.recipe_run import unfinished_attempt
from axs_core.recipe.request import LABEL
from axs_core.resolve.acceptance import ACCEPTED, acceptances_of
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.records import Acceptance
from axs_core.resolve.resolver import find
from axs_core.resolve.staleness import Cause
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.store.store import Store
from axs_core.upkeep.rows import AcceptedRow
from axs_core.upkeep.selection import Selection
from axs_core.upkeep.survey import Survey


def accept_all(store: Store, selection: Selection) -> list[AcceptedRow]:
    """Accept the changes to every selected result, or to none."""
    if not str(selection):
        raise UsageError("accept needs a query or a name", "`axs stale` lists what is stale.")
    survey = Survey(store)
    targets = _targets(selection, survey)
    changes = {entry: _changes(entry, asked, survey.inspection) for entry, asked in targets.items()}
    if not selection.named() and all(c.key.startswith(LABEL) for c in selection.query):
        # A label alone names the state of a service, and says nothing of other inputs.
        changes = {e: [c for c in causes if c.is_of_a_service] for e, causes in changes.items()}
    for entry, causes in changes.items():
        if causes:
            new = [Acceptance(reason=c.reason, state=str(c.state)) for c in causes]
            data = read_object(entry.data_file()) | {ACCEPTED: escape(acceptances_of(entry) + new)}
            write_object(entry.data_file(), data)
            entry.reload_if_changed()
    return [
        {"entry": str(entry.name), "accepted": [cause.reason for cause in causes]}
        for entry, causes in changes.items()
    ]


def _targets(selection: Selection, survey: Survey) -> dict[Entry, Query | None]:
    """What each query would return or resume, or else every match that is not superseded."""
    if entry := selection.named():
        return {entry: None}
    if not (searches := selection.searches()):
        return {e: None for e in selection.every() if survey.state(e)[0] != "superseded"}
    targets: dict[Entry, Query | None] = {}
    for search in searches:
        assert search.request is not None
        if entry := find(search, survey.inspection) or unfinished_attempt(search.request):
            targets[entry] = search.asked(entry)
    if not targets:
        raise NoAnswer(f"no entry answers {selection}", "`axs stale` lists what is stale.")
    return targets


def _changes(entry: Entry, asked: Query | None, inspection: Inspection) -> list[Cause]:
    advice = f"`axs update {entry.name}` makes it again."
    if damage := inspection.damage(entry):
        raise AxsError(
            f"{entry.name} is damaged, which cannot be accepted: {damage.reason}", advice
        )
    causes = [*inspection.causes(entry, asked), *inspection.service_changes(entry)]
    if refused := next((cause for cause in causes if cause.state is None), None):
        raise AxsError(f"this change to {entry.name} cannot be accepted: {refused.reason}", advice)
    return list({cause.state: cause for cause in causes}.values())
