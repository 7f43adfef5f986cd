"""The state of a running call: each receiver's overrides, and the definitions being evaluated.

Both are immutable and live in context variables, so `entry[name]` inside `code_axs.py` sees them
without being handed anything, and nothing has to be undone when a call fails.
"""

from __future__ import annotations

from contextlib import contextmanager
from contextvars import ContextVar

from axs_core.language.values import freeze

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterator, Mapping
    from typing import TypeVar

    from axs_core.errors import NoAnswer
    from axs_core.language.calls import Record
    from axs_core.language.receiver import Receiver

    T = TypeVar("T")
    # The receiver, the name read, and the ancestor that defines it (None for an override).
    Definition = tuple[Receiver, str, Receiver | None]


class Scope:
    """One receiver's overrides, and the record of its outermost call."""

    __slots__ = ("_key", "overrides", "record")

    def __init__(self, overrides: Mapping[str, object], record: Record | None) -> None:
        self.overrides = overrides
        self.record = record
        self._key: Hashable | None = None

    def extended(self, overrides: Mapping[str, object]) -> Scope:
        """Add overrides beneath these: the outermost call wins."""
        added = {name: value for name, value in overrides.items() if name not in self.overrides}
        return Scope({**self.overrides, **added}, self.record) if added else self

    @property
    def key(self) -> Hashable:
        if self._key is None:
            self._key = frozenset((name, freeze(value)) for name, value in self.overrides.items())
        return self._key


_EMPTY = Scope({}, None)
_scopes: ContextVar[Mapping[Receiver, Scope] | None] = ContextVar("scopes", default=None)
being_evaluated: ContextVar[frozenset[Definition]] = ContextVar("evaluating", default=frozenset())
#: Builds the error that explains the latest missing answer. It is called only to show that error.
last_miss: ContextVar[Callable[[], NoAnswer] | None] = ContextVar("miss", default=None)


def scope_of(receiver: Receiver) -> Scope:
    return (_scopes.get() or {}).get(receiver, _EMPTY)


@contextmanager
def setting(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def entered(receiver: Receiver, scope: Scope) -> Iterator[None]:
    with setting(_scopes, {**(_scopes.get() or {}), receiver: scope}):
        yield


@contextmanager
def without_overrides() -> Iterator[None]:
    """Hide the caller's overrides. Parents, code loading and searches must not depend on them."""
    with setting(_scopes, None):
        yield


@contextmanager
def from_scratch() -> Iterator[None]:
    """Clear all evaluation state, so that a production does not depend on its caller."""
    with without_overrides(), setting(being_evaluated, frozenset()):
        yield
