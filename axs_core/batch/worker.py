"""Makes one point of a sweep, and writes its outcome to a file.

The job is passed in an environment variable, since a query may contain a secret.
"""

from __future__ import annotations

import json
import os
import signal
from collections.abc import Callable
from typing import Any

from axs_core.errors import AxsError
from axs_core.kernel import Kernel
from axs_core.language.query import Query
from axs_core.produce import deep
from axs_core.produce.answering import resolve_or_build
from axs_core.recipe.credentials import redact
from axs_core.reporter import Reporter
from axs_core.resolve.search import Search
from axs_core.review.figures import measured_nothing
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.store.store import Store
from axs_core.upkeep.grid import Point

JOB_VARIABLE = "AXS_POINT"
Outcome = dict[str, Any]  # The entry's `name`, an `error`, or both.


def job_environment(store: Store, point: Point, outcome_path: str, fresh: bool) -> dict[str, str]:
    job = {"query": point.query.as_list(), "fresh": fresh, "outcome": outcome_path}
    job |= {"work": store.work_path, "strict": store.reporter.strict}
    return {JOB_VARIABLE: json.dumps(job)} | deep.environment()


def read_outcome(path: str) -> Outcome | None:
    try:
        return read_object(path)
    except FileNotFoundError:
        return None


def outcome_of(find: Callable[[], Entry | None]) -> Outcome:
    try:
        entry = find()
        return {"name": entry.get_name()} if entry else {}
    except AxsError as failure:
        return {"error": redact(str(failure))}


def require_measurement(entry: Entry) -> Entry:
    """Raise if the entry measured nothing. This also computes figures held by another entry."""
    if measured_nothing(entry):
        raise AxsError(f"{entry.get_name()} measured nothing", "Fix its program, and add --fresh+.")
    return entry


def main() -> None:
    job = json.loads(os.environ.pop(JOB_VARIABLE))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # submitit has Slurm send this before the time limit. Child programs will ignore it too.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    work = Kernel(job["work"], Reporter(strict=job.get("strict", False))).work_collection()

    def make() -> Entry | None:
        entry = resolve_or_build(Search(work, Query.parse(job["query"])), fresh=job["fresh"])
        # Only compute the figures here. The requesting process reports any failure.
        outcome_of(lambda: require_measurement(entry))
        return entry

    try:
        write_object(job["outcome"], outcome_of(make))
    except KeyboardInterrupt:
        raise SystemExit("axs: interrupted; unfinished work was not cached") from None


if __name__ == "__main__":
    main()
