"""Decides whether an interrupted download is tried again, and how long it waits first.

It also serves the Hugging Face hub's client, in an environment that has no urllib3.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

from programs.protocol import Failure, say

TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)
_MIN_OUTAGE_SECONDS, _MAX_OUTAGE_SECONDS = 8, 3600
_OUTAGE_PER_SECOND_OF_PROGRESS = 10
_MAX_PAUSE_SECONDS = 60
_MAX_REQUESTED_PAUSES = 10
_RATE_LIMIT_SECONDS = 15  # For a 429 that names no time.


class OutageLimit:
    """How long an outage may last. It grows while bytes arrive, for any file of one download.

    So a wrong address fails in seconds, and a night's download survives a restart of the server.
    """

    def __init__(self) -> None:
        self._began_at: float | None = None
        self.seconds: float = _MIN_OUTAGE_SECONDS

    def note_progress(self) -> None:
        now = time.monotonic()
        self._began_at = self._began_at or now
        allowed = _OUTAGE_PER_SECOND_OF_PROGRESS * (now - self._began_at)
        self.seconds = min(max(allowed, _MIN_OUTAGE_SECONDS), _MAX_OUTAGE_SECONDS)


@dataclass
class _Outage:
    began_at: float
    backoff: float = 0.1
    requested_pauses: list[float] = field(default_factory=list)  # Not counted against the limit.


class Retries:
    """The attempts at one file. An outage lasts until an attempt gets further than all before."""

    def __init__(self, name: str, limit: OutageLimit, size: int = 0) -> None:
        self._name, self._limit, self._furthest = name, limit, size
        self._outage: _Outage | None = None

    def note_size(self, size: int) -> None:
        if size > self._furthest:
            self._furthest, self._outage = size, None
            self._limit.note_progress()

    def wait(self, cause: str, requested: float | None = None) -> None:
        """Pause before the next attempt, or give up. `requested` is the server's own pause."""
        outage = self._outage = self._outage or _Outage(time.monotonic())
        elapsed = time.monotonic() - outage.began_at
        if requested is not None and elapsed + requested > _MAX_OUTAGE_SECONDS:
            raise self._failure(cause, f"The server asks for a pause of {requested:.0f} s.")
        if requested is not None and len(outage.requested_pauses) < _MAX_REQUESTED_PAUSES:
            outage.requested_pauses.append(requested)
        elif elapsed - sum(outage.requested_pauses) < self._limit.seconds:
            outage.backoff = min(4 * outage.backoff, _MAX_PAUSE_SECONDS)
        else:
            raise self._failure(cause, "Check the network, or set a mirror in AXS_MIRRORS.")
        pause = max(outage.backoff, requested or 0)
        say(f"{self._name}: {cause}; trying again in {pause:g} s")
        time.sleep(pause)

    def _failure(self, cause: str, advice: str) -> Failure:
        return Failure(
            f"could not download {self._name}: {cause}. {advice} Repeat the command to resume."
        )


def requested_pause(status: int, headers: Mapping[str, str]) -> float | None:
    """The seconds that a response asks a client to wait. Retry-After is a number or a date."""
    text = headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    if (then := _timestamp(text)) is not None:
        # Use the server's clock if it is given, since ours may differ.
        return max(then - (_timestamp(headers.get("Date", "")) or time.time()), 0)
    return _RATE_LIMIT_SECONDS if status == 429 else None


def _timestamp(http_date: str) -> float | None:
    try:
        return mktime_tz(date) if (date := parsedate_tz(http_date)) else None
    except (ValueError, OverflowError):
        return None
