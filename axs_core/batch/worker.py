"""Makes one point, and leaves its outcome in a file.

Its order comes in the environment, since a query may hold a secret.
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
from axs_core.produce.producer import answer
from axs_core.recipe.credentials import redact
from axs_core.reporter import Reporter
from axs_core.resolve.search import Search
from axs_core.review.figures import measured_nothing
from axs_core.store.entry import Entry
from axs_core.store.files import read_object, write_object
from axs_core.store.store import Store
from axs_core.upkeep.grid import Point

ORDER_VARIABLE = "AXS_POINT"
Outcome = dict[str, Any]  # The entry's `name`, an `error`, or both.


def order_for(store: Store, point: Point, outcome_path: str, fresh: bool) -> dict[str, str]:
    order = {"query": point.query.as_list(), "fresh": fresh, "outcome": outcome_path}
    order |= {"work": store.work_path, "strict": store.reporter.strict}
    return {ORDER_VARIABLE: json.dumps(order)} | deep.environment()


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


def judged(entry: Entry) -> Entry:
    """Reading its figures also has them worked out, if they are another entry's."""
    if measured_nothing(entry):
        raise AxsError(
            f"{entry.get_name()} measured nothing", "Mend its program, and add --fresh+."
        )
    return entry


def main() -> None:
    order = json.loads(os.environ.pop(ORDER_VARIABLE))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # submitit has Slurm send this before the time limit. Programs inherit our deafness to it.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    work = Kernel(order["work"], Reporter(strict=order.get("strict", False))).work_collection()

    def make() -> Entry | None:
        entry = answer(Search(work, Query.parse(order["query"])), fresh=order["fresh"])
        outcome_of(lambda: judged(entry))  # The one who asked passes the verdict.
        return entry

    try:
        write_object(order["outcome"], outcome_of(make))
    except KeyboardInterrupt:
        raise SystemExit("axs: interrupted; unfinished work was not cached") from None


if __name__ == "__main__":
    main()
