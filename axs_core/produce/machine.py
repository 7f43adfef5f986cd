"""Gives a measurement the machine to itself, and makes other programs share it.

Each program has a claim: a file that says what it is, and a lock that is held for as long as it
lives. A plain shared lock would not do, because a program may ask axs for a measurement. While that
nested query waits, its parent is idle and gives way, so that no two jobs wait for each other.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from axs_core.produce.session import SESSION_VARIABLE, has_helper
from axs_core.store.database import cache_directory
from axs_core.store.files import cannot_write
from axs_core.store.locks import FileLock, holder_of, is_held

CLAIMS_VARIABLE = "AXS_MACHINE_CLAIMS"  # The claims of the programs that led to this process.
_MAX_PAUSE_SECONDS = 0.5
# How long a claim lets earlier ones go first. Without a limit, a suspended job would block others.
_COURTESY_SECONDS = 2
_JOBS_SHOWN = 3


@dataclass
class Claim:
    job: str  # Its recipe and query, without secrets.
    making: list[str]  # The results that are waiting for it, by their keys in the chain.
    is_exclusive: bool = False
    awaits: str | None = None  # Set while it waits for a result that another process is making.
    is_running: bool = False
    name: str = field(default_factory=lambda: f"{time.time_ns()}-{os.urandom(4).hex()}")
    parents: list[str] = field(default_factory=lambda: os.getenv(CLAIMS_VARIABLE, "").split())
    session: str = field(default_factory=lambda: os.getenv(SESSION_VARIABLE, ""))


@contextmanager
def machine_for(
    claim: Claim, on_wait: Callable[[str], None]
) -> Iterator[tuple[list[FileLock], dict[str, str]]]:
    """Wait for the machine. Yield the locks and the variables that the program must inherit."""
    register = _Register.open()
    if register is None or any(parent.is_exclusive for parent in register.parents_of(claim)):
        yield [], {}  # An exclusive program decides for itself what runs under it.
        return
    with register.holding(claim) as lock:
        register.wait_for_turn(claim, on_wait)
        yield [lock], {CLAIMS_VARIABLE: " ".join([*claim.parents, claim.name])}


@contextmanager
def giving_way(claim: Claim, on_wait: Callable[[str], None]) -> Iterator[None]:
    """While a nested query awaits a result, let the process that makes it have the machine."""
    register = _Register.open()
    if register is None or not register.parents_of(claim):
        yield
        return
    with register.holding(claim):
        yield
        claim.awaits = None
        register.wait_for_turn(claim, on_wait)  # The parent is about to resume.


def obstacles(claim: Claim, claims: Sequence[Claim]) -> list[Claim]:
    """Return the running programs that the claim has to wait for."""
    return [
        other
        for other in claims
        if other.is_running and _conflict(claim, other) and not _gives_way(other, claim, claims)
    ]


def _conflict(claim: Claim, other: Claim) -> bool:
    return (claim.is_exclusive or other.is_exclusive) and other.name not in claim.parents


def _gives_way(holder: Claim, claim: Claim, claims: Sequence[Claim]) -> bool:
    waiting = [c for c in claims if holder.name in c.parents and not c.is_running]
    if holder.is_exclusive:
        return any(nested.awaits in claim.making for nested in waiting)
    if not waiting:
        return False
    # An idle program's server still fills its GPUs. So that program goes first, unless the claim
    # has a server too, or is making what some program awaits.
    return (
        not has_helper(waiting[0].session)
        or has_helper(claim.session)
        or any(other.awaits in claim.making for other in claims)
    )


class _Register:
    """The claims of one user on one node. They are read and changed only under `_guard`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @classmethod
    def open(cls) -> _Register | None:
        return cls(Path(folder, "machine")) if (folder := cache_directory()) else None

    def parents_of(self, claim: Claim) -> list[Claim]:
        if not claim.parents:
            return []
        with self._guard():
            return [other for other in self._claims() if other.name in claim.parents]

    @contextmanager
    def holding(self, claim: Claim) -> Iterator[FileLock]:
        """The claim lapses with its lock, which a program that outlives axs still holds."""
        with ExitStack() as stack:
            with self._guard():
                lock = stack.enter_context(FileLock(self._lock_path(claim.name)))
                self._write(claim)
            yield lock

    def wait_for_turn(self, claim: Claim, on_wait: Callable[[str], None]) -> None:
        started, pause = time.monotonic(), 0.01
        while True:
            with self._guard():
                claims = [claim if c.name == claim.name else c for c in self._claims()]
                holders = obstacles(claim, claims) or self._measurements_ahead(claim, claims)
                is_new = time.monotonic() - started < _COURTESY_SECONDS
                if not (holders or (is_new and _is_behind_another(claim, claims))):
                    claim.is_running = True
                    self._write(claim)
                    return
                self._write(claim)  # This shows that it is still waiting, and not suspended.
                jobs = self._described(holders, claims)
            if jobs:
                on_wait(jobs)
            time.sleep(pause := min(1.5 * pause, _MAX_PAUSE_SECONDS))

    def _measurements_ahead(self, claim: Claim, claims: list[Claim]) -> list[Claim]:
        """A new job queues behind a waiting measurement, which might otherwise never start.

        Work that a running job may be waiting for does not queue, since that could deadlock.
        """
        if claim.parents or any(other.awaits in claim.making for other in claims):
            return []
        return [
            other
            for other in claims
            if other.is_exclusive
            and other.name < claim.name
            and not (other.is_running or other.awaits)
            and time.time() - self._path(other).stat().st_mtime < _COURTESY_SECONDS
        ]

    def _described(self, holders: list[Claim], claims: list[Claim]) -> str:
        """Name the innermost programs, each with the outermost job that it works for."""

        def named(claim: Claim) -> str:
            return f"{claim.job} in {holder_of(self._lock_path(claim.name))}"

        jobs = []
        for holder in holders:
            if not any(holder.name in other.parents for other in holders):
                outermost = [claim for claim in claims if claim.name in holder.parents][:1]
                jobs.append(", which is part of ".join(map(named, [holder, *outermost])))
        more = [f"{len(jobs) - _JOBS_SHOWN} more"] if jobs[_JOBS_SHOWN:] else []
        return "; and ".join(jobs[:_JOBS_SHOWN] + more)

    def _claims(self) -> list[Claim]:
        """Return the live claims, oldest first, and delete the others."""
        claims = []
        for lock in sorted(self._folder.glob("*.lock")):
            if is_held(str(lock)):
                with suppress(FileNotFoundError, ValueError):  # Its writer met a full disk.
                    claims.append(Claim(**json.loads(lock.with_suffix(".json").read_bytes())))
            else:
                lock.with_suffix(".json").unlink(missing_ok=True)
                lock.unlink()
        return claims

    def _write(self, claim: Claim) -> None:
        path = self._path(claim)
        try:
            path.write_text(json.dumps(asdict(claim)))
        except OSError as error:
            raise cannot_write(str(path), error) from None

    def _path(self, claim: Claim) -> Path:
        return self._folder / f"{claim.name}.json"

    def _guard(self) -> FileLock:
        return FileLock(str(self._folder / "guard"))

    def _lock_path(self, name: str) -> str:
        return str(self._folder / f"{name}.lock")


def _is_behind_another(claim: Claim, claims: Sequence[Claim]) -> bool:
    """Whether an earlier claim could start now, but not once this one has."""
    earlier = (c for c in claims if c.name < claim.name and not (c.is_running or c.awaits))
    return any(_conflict(claim, other) and not obstacles(other, claims) for other in earlier)
