"""Answers each point of a grid, and makes only those that are missing."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from axs_core.batch.executor import Executor
from axs_core.batch.grid import Point, expand
from axs_core.batch.local import LocalRunner
from axs_core.batch.slurm import SlurmRunner
from axs_core.batch.worker import judged, outcome_of
from axs_core.errors import AxsError
from axs_core.language.query import Query
from axs_core.resolve.credentials import public
from axs_core.resolve.kernel import Entry, Kernel
from axs_core.resolve.production import Production
from axs_core.resolve.remarks import no_answer, remark_on_answer
from axs_core.resolve.resolver import Resolution


def sweep(kernel: Kernel, query: Query, executor: Executor, fresh: bool) -> dict[str, Any]:
    points, runner = expand(kernel, query), _runner(kernel, executor)
    productions = _survey(kernel, points, fresh)
    _make_shared_needs(productions)
    missing = [point for point in points if point.state == "missing"]
    kernel._reporter.note(f"{len(missing)} of {len(points)} points are to be made")
    for count, (point, outcome) in enumerate(runner.run(missing, fresh), 1):
        point.settle(outcome)
        _judge(kernel, point)
        kernel._reporter.note(f"{point.state}: {point.label} ({count} of {len(missing)})")
    states = [point.state for point in points]
    return {
        **{state: states.count(state) for state in ("made", "cached", "failed")},
        "points": [
            {"point": p.label, "state": p.state, "name": p.name, "error": p.error} for p in points
        ],
    }


def answer_through(kernel: Kernel, query: Query, executor: Executor, fresh: bool) -> Entry:
    """`byquery`, with the making left to an executor."""
    resolution = Resolution(kernel.work_collection(), query)
    entry = None if fresh else resolution.find()
    if entry is None:
        _vet(resolution)
        point = Point(query, ",".join(query.tags))
        [(_, outcome)] = _runner(kernel, executor).run([point], fresh)
        if "error" in outcome:
            raise AxsError(outcome["error"])
        entry = _made(kernel, outcome["name"])
        remark_on_answer(entry, query, is_exact=True)
    if request := resolution.read_request():
        entry.read_with(request.reading_values)
    return entry


def _runner(kernel: Kernel, executor: Executor) -> LocalRunner | SlurmRunner:
    return (SlurmRunner if executor.is_slurm else LocalRunner)(kernel, executor)


def _survey(kernel: Kernel, points: list[Point], fresh: bool) -> dict[Point, Production]:
    """Settles the points that are cached or cannot be made. If none can, the query is at fault."""
    productions, refusals = {}, []
    for point in points:
        resolution = Resolution(kernel.work_collection(), point.query)
        try:
            if not fresh and (entry := resolution.find()):
                verdict = outcome_of(partial(judged, entry))
                point.settle({"name": entry.get_name()} | verdict, "cached")
            elif production := _vet(resolution):
                productions[point] = production
        except AxsError as refusal:
            point.settle({"error": public(str(refusal))})
            refusals.append(refusal)
    if len(refusals) == len(points):
        raise refusals[0]
    return productions


def _vet(resolution: Resolution) -> Production | None:
    """None if a classic rule makes it."""
    if not resolution.rules():
        raise no_answer(resolution.root, resolution.query, declined=[])
    request = resolution.read_request()
    return Production(request, resolution.root.get_kernel()) if request else None


def _make_shared_needs(productions: dict[Point, Production]) -> None:
    """Here and now, so that no job holds a GPU while it waits for another's download."""
    users: dict[frozenset[Any], list[tuple[Point, str]]] = defaultdict(list)
    for point, production in productions.items():
        for name, query in production.first_needs().items():
            users[frozenset(query)].append((point, name))
    for sharing in users.values():
        point, name = sharing[0]
        if len(sharing) > 1 and any(user.state == "missing" for user, _ in sharing):
            outcome = outcome_of(partial(productions[point].meet_one, name))
            for user, _ in sharing if "error" in outcome else ():
                user.settle(outcome)


def _judge(kernel: Kernel, point: Point) -> None:
    if name := point.name:
        point.settle({"name": name} | outcome_of(lambda: judged(_made(kernel, name))), point.state)


def _made(kernel: Kernel, name: str) -> Entry:
    entry = kernel.find_by_name(kernel.work_collection(), name, thorough=True)
    if entry is None or not entry.is_complete:
        raise AxsError(f"{name} was made, but is not here", "The nodes must share the collection.")
    return entry
