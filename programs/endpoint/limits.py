"""How many workers the client takes, and how many requests it can have open."""

from __future__ import annotations

import math
import os
import resource

from programs.endpoint.parameters import ClientRequest
from programs.protocol import Failure

MOST_OPEN = 20_000  # Linux has 28,232 ports to connect from.
_OTHER_FILES = 64
_MOST_WORKERS, _REQUESTS_WORTH_A_WORKER = 16, 128


def worker_count(request: ClientRequest) -> int:
    """By default one for every two cores, which leaves room for LoadGen or a local server."""
    wanted = math.ceil((request["concurrency"] or MOST_OPEN) / _REQUESTS_WORTH_A_WORKER)
    affordable = max(len(os.sched_getaffinity(0)) // 2, 1)
    return request["client_workers"] or min(wanted, affordable, _MOST_WORKERS)


def most_open(request: ClientRequest) -> int:
    """It raises this process's limit on open files, which its children inherit."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    possible = max(hard - _OTHER_FILES, 1) * worker_count(request)
    if (request["concurrency"] or 0) > possible:
        raise Failure(
            f"concurrency={request['concurrency']} takes more open files than the hard limit of "
            f"{hard} allows. Raise `ulimit -Hn`, or give more client_workers."
        )
    return request["concurrency"] or min(possible, MOST_OPEN)
