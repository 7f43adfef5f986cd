"""Puts a load on a server: so many requests always open, or requests arriving at a rate."""

from __future__ import annotations

import itertools
import math
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from programs.endpoint.system import Call, Endpoint
from programs.llm.system import Prompt
from programs.protocol import Failure

_SECONDS_BETWEEN_UPDATES = 0.25
_TRIES_AT_A_DEAD_SERVER = 10


@dataclass(frozen=True)
class Load:
    concurrency: int | None
    rate: float | None
    count: float = math.inf  # It ends at whichever of these two comes first.
    seconds: float = math.inf


class Driver:
    """It takes the prompts in turn, and goes on from there in its next run."""

    def __init__(self, endpoint: Endpoint, prompts: list[Prompt], lengths: range) -> None:
        self._endpoint = endpoint
        self._prompts = itertools.cycle(enumerate(prompts))
        self._lengths = lengths

    def run(
        self, load: Load, on_end: Callable[[int, Call], None], on_update: Callable[[], None]
    ) -> None:
        """Returns once every request has ended. `on_end` gets each, with its row, one at a time."""
        started, issued = time.monotonic(), itertools.count()
        missed: list[Call] = []  # Since the last success, those that found no server.

        def issue(at: float) -> bool:
            if next(issued) >= load.count or at - started >= load.seconds:
                return False
            if len(missed) >= _TRIES_AT_A_DEAD_SERVER:
                return False
            row, prompt = next(self._prompts)
            self._endpoint.start(
                Call(prompt, self._lengths, lambda call: end(row, call), issued_at=at)
            )
            return True

        def end(row: int, call: Call) -> None:
            if call.found_no_server:
                missed.append(call)
            elif not call.failure:
                missed.clear()
            if load.concurrency:
                issue(time.monotonic())
            on_end(row, call)

        for _ in range(load.concurrency or 0):
            issue(time.monotonic())
        chance, due = random.Random(0), started
        # A request counts from when it was due, so a late one cannot hide a slow server.
        while load.rate and issue(due):
            due += chance.expovariate(load.rate)
            while (left := min(due, started + load.seconds) - time.monotonic()) > 0:
                on_update()
                time.sleep(min(left, _SECONDS_BETWEEN_UPDATES))
        while not self._endpoint.wait(_SECONDS_BETWEEN_UPDATES):
            on_update()
        if missed:
            raise Failure(f"the server went away during the test: {missed[0].failure} See its log.")
