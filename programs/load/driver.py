"""Sends prompts to a server or a local system, at a fixed concurrency or a Poisson rate."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from programs.endpoint.call import Call
from programs.llm.system import Prompt
from programs.protocol import Failure

_SECONDS_BETWEEN_UPDATES = 0.25
_MAX_CONNECTION_FAILURES = 10


class Target(Protocol):
    def start(self, call: Call) -> None: ...

    def wait(self, seconds: float) -> bool:
        """Wait for about that long. Return whether every request has ended."""


@dataclass(frozen=True)
class Load:
    concurrency: int | None
    rate: float | None = None
    count: float = math.inf  # The load ends at `count` or `seconds`, whichever comes first.
    seconds: float = math.inf
    allows_failures: bool = True  # If false, the first request that fails ends it with its error.


class Driver:
    """Cycles through the prompts. Each run continues where the previous one stopped."""

    def __init__(self, target: Target, prompts: list[Prompt], lengths: range) -> None:
        self._target = target
        self._prompts = itertools.cycle(enumerate(prompts))
        self._lengths = lengths

    def run(
        self, load: Load, on_end: Callable[[int, Call], None], on_update: Callable[[], None]
    ) -> None:
        """Return once every request has ended.

        `on_end` is called with each request's row number and Call, never concurrently.
        """
        started, issued = time.monotonic(), itertools.count()
        unconnected: list[Call] = []  # The requests that could not connect since the last success.
        fatal: list[Failure] = []

        def issue(at: float) -> bool:
            if next(issued) >= load.count or at - started >= load.seconds:
                return False
            if fatal or len(unconnected) >= _MAX_CONNECTION_FAILURES:
                return False
            row, prompt = next(self._prompts)
            self._target.start(
                Call(prompt, self._lengths, lambda call: end(row, call), issued_at=at)
            )
            return True

        def end(row: int, call: Call) -> None:
            if call.failure and not load.allows_failures:
                fatal.append(call.failure)
            elif call.could_not_connect:
                unconnected.append(call)
            elif not call.failure:
                unconnected.clear()
            if load.concurrency:
                issue(time.monotonic())
            on_end(row, call)

        for _ in range(load.concurrency or 0):
            issue(time.monotonic())
        rng, due = random.Random(0), started
        # Latency is measured from when a request was due, so that sending it late cannot hide a
        # slow server.
        while load.rate and issue(due):
            due += rng.expovariate(load.rate)
            while (left := min(due, started + load.seconds) - time.monotonic()) > 0:
                on_update()
                time.sleep(min(left, _SECONDS_BETWEEN_UPDATES))
        while not self._target.wait(_SECONDS_BETWEEN_UPDATES):
            on_update()
        if fatal:
            raise fatal[0]
        if unconnected:
            raise Failure(
                f"the server became unreachable during the test: {unconnected[0].failure} See the "
                "server's log."
            )
