"""Decides whether deleting an entry would lose anything."""

from __future__ import annotations

import os
from contextlib import suppress

from axs_core.errors import AxsError
from axs_core.recipe.recipe import Recipe
from axs_core.resolve.exact_search import finished_at
from axs_core.resolve.provenance import Origin, provenance_of
from axs_core.store.entry import Entry
from axs_core.upkeep.additions import BOOKKEEPING, added_values, additions_to, was_relabelled
from axs_core.upkeep.survey import Survey

_CHECKSUM_PARAMETERS = {"sha256", "md5"}


def would_be_made_again(entry: Entry, survey: Survey) -> bool:
    """Whether the query of a finished result would give the same files today."""
    origin, recipe = Origin.of(entry), _recipe_of(entry)
    if not (origin and recipe and recipe.spec["measurement"] is False):
        return False
    return (
        not origin.record["adopted"]
        and not _source_can_change(entry, origin, recipe)
        and all(os.path.exists(origin.input_path(name)) for name in origin.record["inputs"])
        and survey.inspection.is_current(entry)
        and not additions_to(entry)
    )


def _source_can_change(entry: Entry, origin: Origin, recipe: Recipe) -> bool:
    """Whether it was asked for by a branch instead of a commit, or without a checksum."""
    asked, checksums = origin.parameters, _CHECKSUM_PARAMETERS & recipe.parameters.keys()
    if checksums and not any(map(asked.get, checksums)):
        return True
    pinned = (p for p in recipe.parameters.values() if p.pinned_by)
    return any(asked.get(p.name) != entry.own_data().get(str(p.pinned_by)) for p in pinned)


def holds_work(attempt: Entry) -> bool:
    """Whether a failed attempt has a user's values, or part of a measurement that can resume."""
    origin, recipe = Origin.of(attempt), _recipe_of(attempt)
    if added_values(attempt):
        return True
    if not (origin and recipe) or recipe.spec["measurement"] is False:
        return False
    has_progress = bool({*os.listdir(attempt.directory)} - {*BOOKKEEPING})
    return has_progress and origin.request_as_asked(recipe).is_on("resumable")


def replacement_of(entry: Entry, survey: Survey) -> Entry | None:
    """A newer and complete result of the same query, from the same host and device."""
    if was_relabelled(entry) or (other := survey.successor(entry)) is None:
        return None
    is_replacement = (
        finished_at(other) > finished_at(entry)
        and survey.state(other)[0] == "complete"
        and _circumstances(other) == _circumstances(entry)
    )
    return other if is_replacement else None


def _circumstances(entry: Entry) -> list[object]:
    record, recipe = provenance_of(entry), _recipe_of(entry)
    assert record is not None
    detected = [p.name for p in recipe.parameters.values() if p.detected] if recipe else []
    return [record["host"], record["hardware"], *map(entry.own_data().get, detected)]


def _recipe_of(entry: Entry) -> Recipe | None:
    with suppress(AxsError):
        return origin.recipe() if (origin := Origin.of(entry)) else None
    return None
