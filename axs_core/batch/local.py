"""Runs points on this machine, several at once."""

from __future__ import annotations

import os
import queue
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextvars import copy_context

from axs_core.batch.executor import Executor
from axs_core.batch.worker import Outcome, job_environment, read_outcome
from axs_core.errors import AxsError, UsageError
from axs_core.produce.hardware import this_hardware
from axs_core.produce.program import Program, stop_all
from axs_core.produce.session import session
from axs_core.recipe.credentials import Scrubber
from axs_core.store.store import Store
from axs_core.upkeep.grid import Point


class LocalRunner:
    def __init__(self, store: Store, executor: Executor) -> None:
        self._store = store
        jobs, shares = executor.jobs, _shares_of_gpus(executor.gpus)
        self._jobs = min(jobs or len(shares), len(shares)) if shares else jobs or 1
        if jobs and jobs > self._jobs:
            store.reporter.note(
                f"there are only enough GPUs to run {self._jobs} at once; "
                "--gpus=0 stops assigning GPUs to jobs"
            )
        self._slots: queue.SimpleQueue[dict[str, str]] = queue.SimpleQueue()
        for slot in [{"CUDA_VISIBLE_DEVICES": share} for share in shares] or [{}] * self._jobs:
            self._slots.put(slot)

    def run(self, points: list[Point], fresh: bool) -> Iterator[tuple[Point, Outcome]]:
        threads = ThreadPoolExecutor(self._jobs)
        with session() as shared:
            try:
                running = {
                    threads.submit(copy_context().run, self._make, p, fresh, shared): p
                    for p in points
                }
                for done in as_completed(running):
                    yield running[done], done.result()
            except BaseException:
                threads.shutdown(wait=False, cancel_futures=True)
                stop_all()
                raise
        threads.shutdown()

    def _make(self, point: Point, fresh: bool, shared: dict[str, str]) -> Outcome:
        slot = self._slots.get()
        try:
            with tempfile.TemporaryDirectory() as scratch, open(os.devnull, "w") as log:
                path = os.path.join(scratch, "outcome.json")
                environment = (
                    os.environ | shared | slot | job_environment(self._store, point, path, fresh)
                )
                argv = [sys.executable, "-P", "-m", "axs_core.batch.worker"]
                worker = Program(point.label, argv, os.getcwd(), environment, Scrubber())
                worker.run(log, [], self._store.reporter)
                return read_outcome(path) or {
                    "error": "the worker process ended without reporting an outcome"
                }
        except AxsError as failure:
            return {"error": failure.message}
        finally:
            self._slots.put(slot)


def _shares_of_gpus(each: int | None) -> list[str]:
    """Return each job's GPU ids. By default each job gets one GPU, if there are several."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    everything = ",".join(map(str, range(len(this_hardware()["gpus"]))))
    ids = [gpu.strip() for gpu in (everything if visible is None else visible).split(",") if gpu]
    each = int(len(ids) > 1) if each is None else each
    if each > len(ids):
        raise UsageError(
            f"--gpus={each} is more than the {len(ids)} available here", "Try --executor=slurm."
        )
    return (
        [",".join(ids[i : i + each]) for i in range(0, len(ids) - each + 1, each)] if each else []
    )
