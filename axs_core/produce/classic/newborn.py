"""What a core entry does when it cannot finish the entry that it has begun."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from axs_core.errors import AxsError
from axs_core.produce.classic.attempt import current_attempt

if TYPE_CHECKING:
    from axs_core.store.entry import Entry


@contextmanager
def removed_on_failure(newborn: Entry) -> Iterator[None]:
    """The entry is saved before it is filled, so it would answer queries although it is empty."""
    try:
        yield
    except BaseException:
        newborn.remove()
        raise


def decline(maker: Entry, reason: str) -> None:
    """Within a rule only warn, since the next rule may know another source. Elsewhere, fail."""
    if current_attempt.get() is None:
        raise AxsError(reason) from None
    maker.store.reporter.warn(reason)
