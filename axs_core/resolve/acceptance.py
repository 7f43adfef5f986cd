"""Changes that a user has declared harmless with `accept`, and the recipes that refuse those."""

from __future__ import annotations

import os
from contextvars import ContextVar

from axs_core.language.expressions import evaluate
from axs_core.language.scope import setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager

    from axs_core.recipe.recipe import Recipe
    from axs_core.resolve.records import Acceptance
    from axs_core.store.entry import Entry

ACCEPTED = "__accepted"
_VARIABLE = "AXS_REFUSE_ACCEPTED"
_is_refused: ContextVar[bool] = ContextVar("is_refused", default=False)


def acceptances_of(entry: Entry | None) -> list[Acceptance]:
    return list(evaluate(entry.own_data().get(ACCEPTED, []), entry)) if entry else []


def are_refused() -> bool:
    """Whether this is on behalf of a recipe with `acceptable: false`, however indirectly."""
    return _is_refused.get() or bool(os.environ.get(_VARIABLE))


def on_behalf_of(recipe: Recipe | None) -> AbstractContextManager[None]:
    return setting(_is_refused, are_refused() or not (recipe is None or recipe.spec["acceptable"]))


def environment() -> dict[str, str]:
    """The variable that passes the setting on to a child process."""
    return {_VARIABLE: "1" if are_refused() else ""}
