"""Tracks the productions that led to this one, in this process and in its parent processes."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

from axs_core.errors import AxsError, Missing
from axs_core.language.expressions import evaluate
from axs_core.language.query import Query
from axs_core.language.scope import from_scratch, setting
from axs_core.produce.machine import Claim, giving_way
from axs_core.resolve.matching import redacted
from axs_core.resolve.provenance import provenance_of
from axs_core.store.digests import text_digest
from axs_core.store.entry import Entry
from axs_core.store.locks import LOCK_FOLDER, FileLock, node_local_mount
from axs_core.store.store import Store

MAX_DEPTH = 50
CHAIN_VARIABLE = "AXS_PRODUCTION_CHAIN"
IN_USE = "in-use"  # Productions share this lock, and `gc` takes it exclusively.

Link = tuple[str, str]  # An request_hash, and the query to show for it in messages.
_chain: ContextVar[tuple[Link, ...] | None] = ContextVar("chain", default=None)


def current_chain() -> tuple[Link, ...]:
    chain = _chain.get()
    if chain is None:
        return tuple((key, query) for key, query in json.loads(os.getenv(CHAIN_VARIABLE) or "[]"))
    return chain


def keys_in_chain() -> list[str]:
    return [key for key, _ in current_chain()]


def _key(store: Store, request_hash: str) -> str:
    return f"{store.work_path}:{request_hash}"


def refuse_cycle(chain: Sequence[Link], key: str, query: str) -> None:
    keys = [known for known, _ in chain]
    if key in keys or len(chain) >= MAX_DEPTH:
        loop = chain[keys.index(key) :] if key in keys else chain[-3:]
        cause = (
            "needs itself" if key in keys else f"has dependencies more than {MAX_DEPTH} levels deep"
        )
        steps = "\n  needs ".join([*(shown for _, shown in loop), query])
        raise AxsError(f"{query} {cause}:\n  {steps}", "Change one of these recipes.")


def in_use(store: Store) -> FileLock:
    """Return the lock that stops `gc` from deleting finished entries while anyone holds it."""
    return FileLock(lock_path(store, IN_USE), shared=True)


@contextmanager
def producing(store: Store, request_hash: str, query: str) -> Iterator[None]:
    chain, key = current_chain(), _key(store, request_hash)
    refuse_cycle(chain, key, query)
    try:
        with (
            in_use(store),
            setting(_chain, (*chain, (key, query[:500]))),
            from_scratch(),
        ):
            yield
    except Missing as missing:
        # If Missing propagated, the calling formula would merely appear to be undefined.
        raise AxsError(f"cannot make {query}: {missing.message}", missing.hint) from None


def is_requested() -> bool:
    """Whether a user asked for the current production directly, so that `gc` must keep it."""
    return len(current_chain()) == 1


@contextmanager
def request_lock(store: Store, request_hash: str, query: str) -> Iterator[FileLock]:
    """Hold the lock that lets only one process make this identity at a time."""
    if mount := node_local_mount(store.work_path):
        store.reporter.warn(
            f"locks on {mount} do not reach other nodes, "
            "so two nodes could make the same entry at once"
        )
    held, waiting = ExitStack(), ExitStack()

    def announce(jobs: str) -> None:
        store.reporter.note_once(f"must not disturb a measurement; waiting for {jobs}")

    def on_wait(holder: str) -> None:
        store.reporter.note(f"waiting for {holder}, which is making {query}")
        claim = Claim(query, keys_in_chain(), awaits=_key(store, request_hash))
        waiting.enter_context(giving_way(claim, announce))

    with held:
        with waiting:
            lock = held.enter_context(FileLock(lock_path(store, request_hash), on_wait))
        yield lock


def lock_path(store: Store, request_hash: str) -> str:
    return os.path.join(store.work_path, LOCK_FOLDER, request_hash[:32])


def classic_request_hash(query: Query) -> str:
    return text_digest(repr(sorted({repr((c.key, c.op, c.value)) for c in redacted(query)})))


def lock_of(entry: Entry) -> str:
    """Return the path of the lock that is held while this entry is being made."""
    if record := provenance_of(entry):
        return lock_path(entry.store, record["request_hash"])
    made_for = Query.parse(evaluate(entry.own_data().get("__query"), entry))
    return lock_path(entry.store, classic_request_hash(made_for))
