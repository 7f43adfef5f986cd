"""Caches the results of calls within a process. Collections rely on side effects running once."""

from __future__ import annotations

from contextvars import ContextVar

from axs_core.language.scope import being_evaluated, setting
from axs_core.language.values import copy_data

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable
    from typing import Any

    from axs_core.language.scope import Definition

_consulted: ContextVar[set[Definition] | None] = ContextVar("consulted", default=None)


def note_consulted(definitions: Iterable[Definition]) -> None:
    consulted = _consulted.get()
    if consulted is not None:
        consulted.update(definitions)


class Memo:
    """One receiver's results.

    A read skips definitions that are being evaluated, so equal calls can differ in result. Each
    result is therefore kept with the definitions that it consulted and those of them that it had
    to skip, and is reused only where the same ones would be skipped.
    """

    __slots__ = ("_results",)

    def __init__(self) -> None:
        self._results: dict[Hashable, list[tuple[set[Definition], set[Definition], Any]]] = {}

    def recall(self, key: Hashable, compute: Callable[[], object]) -> Any:
        in_progress = being_evaluated.get()
        for consulted, skipped, result in self._results.get(key, ()):
            if consulted & in_progress == skipped:
                note_consulted(consulted)
                return copy_data(result)

        consulted = set()
        try:
            with setting(_consulted, consulted):
                result = compute()
        finally:
            note_consulted(consulted)
        self._results.setdefault(key, []).append((consulted, consulted & in_progress, result))
        return copy_data(result)
