"""Answers each point of a grid, and makes only those that are missing."""

from __future__ import annotations

from collections import Counter, defaultdict
from functools import partial

from axs_core.batch.executor import Executor
from axs_core.batch.local import LocalRunner
from axs_core.batch.slurm import SlurmRunner
from axs_core.batch.worker import outcome_of, require_measurement
from axs_core.errors import AxsError
from axs_core.language.query import Condition, Query
from axs_core.produce import deep
from axs_core.produce.builder import Builder, can_answer
from axs_core.produce.chain import in_use
from axs_core.produce.policy import Remake
from axs_core.produce.preparation import Preparation
from axs_core.produce.recipe_run import RecipeRun
from axs_core.recipe.credentials import redact
from axs_core.resolve.inspection import Inspection
from axs_core.resolve.matching import redacted
from axs_core.resolve.notices import announce_answer, no_answer
from axs_core.resolve.resolver import check_filter
from axs_core.resolve.search import Search
from axs_core.resolve.value_tests import without_value_tests
from axs_core.store.entry import Entry
from axs_core.store.store import Store
from axs_core.upkeep.grid import Point, expand
from axs_core.upkeep.rows import SweepSummary


def sweep(store: Store, query: Query, executor: Executor, fresh: bool) -> SweepSummary:
    points, runner = expand(store, query), _runner(store, executor)
    with in_use(store):  # Keep `gc` from deleting dependencies before their first point starts.
        later: list[Query] = []
        builder = Builder(store, later=later if executor.is_slurm else None)
        _make_shared_needs(_plan_points(store, query, points, fresh, builder))
        _prepare_shared(store, later)
        missing = [point for point in points if point.state == "missing"]
        store.reporter.note(f"{len(missing)} of {len(points)} points are to be made")
        for count, (point, outcome) in enumerate(runner.run(missing, fresh), 1):
            point.settle(outcome)
            _check_measurement(store, point)
            store.reporter.note(f"{point.state}: {point.label} ({count} of {len(missing)})")
    states = [point.state for point in points]
    return {
        "made": states.count("made"),
        "cached": states.count("cached"),
        "failed": states.count("failed"),
        "points": [
            {"point": p.label, "state": p.state, "name": p.name, "error": p.error} for p in points
        ],
    }


def answer_through(store: Store, query: Query, executor: Executor, fresh: bool) -> Entry:
    """Do what `byquery` does, but have an executor make the result."""
    search, builder = deep.labelled(Search(store.work_collection(), query)), Builder(store)
    if fresh or (entry := builder.ready(search)) is None:
        if fresh:
            _plan(search, builder)
        else:
            builder.allowance.admit(builder.plan(search), str(search.query))
        point = Point(search.query, ",".join(search.query.tags), search.request)
        with in_use(store):
            [(_, outcome)] = _runner(store, executor).run([point], fresh)
        if "error" in outcome:
            raise AxsError(outcome["error"])
        entry = _made(store, outcome["name"])
        announce_answer(entry, search, Inspection())
    if search.request:
        entry.read_with(search.request.reading_values)
    return entry


def _runner(store: Store, executor: Executor) -> LocalRunner | SlurmRunner:
    return (SlurmRunner if executor.is_slurm else LocalRunner)(store, executor)


def _plan_points(
    store: Store, grid: Query, points: list[Point], fresh: bool, builder: Builder
) -> dict[Point, RecipeRun]:
    """Settle the points that are cached or cannot be made. Raise if every point is refused."""
    productions, inspection = {}, Inspection()
    refusals: dict[Point, AxsError] = {}
    remakes: dict[Point, list[Remake]] = {}
    for point in points:
        try:
            search = deep.labelled(Search(store.work_collection(), point.query))
            entry = None if fresh else inspection.answer(search)  # `expand` has checked the index.
            if entry and can_answer(entry, search, inspection):
                check_filter(search, entry)
                announce_answer(entry, search, inspection)
                verdict = outcome_of(partial(require_measurement, entry))
                point.settle({"name": entry.get_name()} | verdict, "cached")
                continue
            if entry:
                remakes[point] = builder.plan(search)
            if production := _plan(search, builder):
                productions[point] = production
        except AxsError as refusal:
            refusals[point] = refusal
    try:  # Each point's process would only count its own time.
        wanted = [one for point, some in remakes.items() if point not in refusals for one in some]
        builder.allowance.admit(wanted, str(redacted(grid)))
    except AxsError as refusal:
        refusals = dict.fromkeys(remakes, refusal) | refusals
    if len(refusals) == len(points):
        raise refusals[points[0]]
    for point, cause in refusals.items():
        point.settle({"error": redact(str(cause))})
    return {point: made for point, made in productions.items() if point not in refusals}


def _plan(search: Search, builder: Builder) -> RecipeRun | None:
    """Plan the search, and return its production. Return None if a classic rule makes it."""
    if not search.rules():
        raise no_answer(search.root, search.query, declined=[])
    request = without_value_tests(search)[0].request
    return builder.planned_run(request) if request else None


def _make_shared_needs(productions: dict[Point, RecipeRun]) -> None:
    """Make shared dependencies first and locally, so no job holds a GPU waiting for a download."""
    users: dict[frozenset[Condition], list[tuple[Point, str]]] = defaultdict(list)
    for point, production in productions.items():
        for name, query in production.first_needs().items():
            users[frozenset(query)].append((point, name))
    for sharing in users.values():
        point, name = sharing[0]
        if len(sharing) > 1 and any(user.state == "missing" for user, _ in sharing):
            outcome = outcome_of(partial(productions[point].meet_one, name))
            for user, _ in sharing if "error" in outcome else ():
                user.settle(outcome)


def _prepare_shared(store: Store, later: list[Query]) -> None:
    """Do the same for what several jobs will ask for later. A job may do without it."""
    uses = Counter(map(frozenset, later))
    for query in {frozenset(q): q for q in later if uses[frozenset(q)] > 1}.values():
        try:
            Preparation(store).prepare_later([query])
        except AxsError as failure:
            store.reporter.warn(f"the jobs will have to fetch this themselves: {failure.message}")


def _check_measurement(store: Store, point: Point) -> None:
    if name := point.name:
        point.settle(
            {"name": name} | outcome_of(lambda: require_measurement(_made(store, name))),
            point.state,
        )


def _made(store: Store, name: str) -> Entry:
    entry = store.find_entry(name)
    if entry is None or not entry.is_complete:
        raise AxsError(
            f"{name} was made, but is not visible on this node",
            "All nodes must share the work collection.",
        )
    return entry
