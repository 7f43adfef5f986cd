"""Runs points as Slurm jobs, in a work collection that the nodes share.

A job is named after the result that it makes, so the queue shows whether there is one to attach to.
Only `squeue` is used, since many clusters have no accounting database for `sacct` to read.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from axs_core.batch import worker
from axs_core.batch.executor import Executor
from axs_core.errors import AxsError, UsageError
from axs_core.produce.chain import classic_request_hash, lock_path
from axs_core.produce.planner import cached_needs
from axs_core.produce.workspace import JOB_NEEDS_FILE, JOB_OUTCOME_FILE, JOBS_FOLDER
from axs_core.store.digests import text_digest
from axs_core.store.files import write_object
from axs_core.store.locks import FileLock
from axs_core.store.store import Store
from axs_core.upkeep.grid import Point

_ENDED = {
    *("COMPLETED", "COMPLETING", "CANCELLED", "TIMEOUT", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY"),
    *("PREEMPTED", "BOOT_FAIL", "DEADLINE"),
}
# A shared file system may show the outcome late, and a killed job may be stuck in COMPLETING.
_GRACE_SECONDS = {"COMPLETED": 60, "COMPLETING": 30}
_SQUEUE_RETRY_SECONDS = 600
_MAX_PAUSE_SECONDS = 15
# Some versions of srun, from 22.05 on, do not inherit the job's --cpus-per-task.
_PASS_CPUS_TO_SRUN = (
    '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK'
)


@dataclass
class _Job:
    point: Point
    folder: str
    id: str
    status: str = ""
    ended_at: float | None = None


class SlurmRunner:
    def __init__(self, store: Store, executor: Executor) -> None:
        self._store = store
        self._options = executor

    def run(self, points: list[Point], fresh: bool) -> Iterator[tuple[Point, worker.Outcome]]:
        if points and not (shutil.which("sbatch") and shutil.which("squeue")):
            raise AxsError("sbatch and squeue are not on PATH", "Run axs on a node of the cluster.")
        waiting, jobs, pause = list(points), list[_Job](), 0.5
        try:
            while waiting or jobs:
                while waiting and len(jobs) < (self._options.jobs or len(points)):
                    point = waiting.pop(0)
                    try:
                        jobs.append(self._attach_or_submit(point, fresh))
                    except UsageError as refusal:
                        yield point, {"error": str(refusal)}
                time.sleep(pause)
                pause = min(1.2 * pause, _MAX_PAUSE_SECONDS)
                queue = self._read_queue(retry_seconds=_SQUEUE_RETRY_SECONDS) if jobs else {}
                for job in list(jobs):
                    if outcome := self._outcome(job, *queue.get(job.id, ["", ""])):
                        jobs.remove(job)
                        with suppress(FileNotFoundError):
                            os.unlink(os.path.join(job.folder, JOB_NEEDS_FILE))
                        yield job.point, outcome
        finally:
            if jobs:
                ids = " ".join(job.id for job in jobs)
                self._store.reporter.warn(
                    f"the jobs keep running: repeat the command to attach to them, or scancel {ids}"
                )

    def _attach_or_submit(self, point: Point, fresh: bool) -> _Job:
        store = self._store
        request = point.request
        identity = request.request_hash() if request else classic_request_hash(point.query)
        name = f"axs-{text_digest(store.work_path + identity)[:16]}"
        folder = os.path.join(store.work_path, JOBS_FOLDER, name)
        with FileLock(lock_path(store, name)):
            queue = self._read_queue(f"--name={name}")
            if live := [job for job, (state, _) in queue.items() if state not in _ENDED]:
                store.reporter.note(
                    f"{point.label}: attached to job {live[0]}, which keeps its own options"
                )
                return _Job(point, folder, live[0])
            with suppress(FileNotFoundError):
                os.unlink(_outcome_path(folder))
            needs = [entry.get_name() for entry in cached_needs(request)] if request else []
            write_object(os.path.join(folder, JOB_NEEDS_FILE), {"names": needs})  # For `gc`.
            variables = worker.job_environment(store, point, _outcome_path(folder), fresh)
            try:
                job = _Job(point, folder, self._submit(name, folder, variables))
            except UsageError:
                os.unlink(os.path.join(folder, JOB_NEEDS_FILE))
                raise
        store.reporter.note(f"{point.label}: submitted job {job.id}")
        return job

    def _submit(self, name: str, folder: str, variables: dict[str, str]) -> str:
        import submitit

        options = self._options
        executor = submitit.SlurmExecutor(folder)
        executor.update_parameters(
            job_name=name,
            partition=options.partition,
            time=options.time,
            gpus_per_node=options.gpus or None,
            cpus_per_task=options.cpus,
            setup=[_PASS_CPUS_TO_SRUN],
            mem=options.memory,
            wckey=None,
            stderr_to_stdout=True,
            additional_parameters={"export": "ALL"},
        )
        try:
            with _submission_environment(variables):
                return str(executor.submit(worker.main).job_id)
        except submitit.core.utils.FailedJobError as error:
            raise UsageError(f"Slurm refused the job: {' '.join(str(error).split())}") from None

    def _outcome(self, job: _Job, state: str, reason: str) -> worker.Outcome | None:
        status = f"{state} ({reason})" if state == "PENDING" and reason != "None" else state
        if status != job.status and state and state not in _ENDED:
            self._store.reporter.note(f"{job.point.label}: job {job.id} is {status}")
        job.status = status
        outcome = worker.read_outcome(_outcome_path(job.folder))
        if outcome and "error" not in outcome:
            return outcome
        if state and state not in _ENDED:
            job.ended_at = None  # It may have been requeued.
            return None
        job.ended_at = job.ended_at or time.monotonic()
        if outcome and state in ("COMPLETED", ""):
            return outcome
        if time.monotonic() - job.ended_at < _GRACE_SECONDS.get(state, 0):
            return None
        ending = f"ended as {state}" if state else "left the queue with no outcome"
        log = os.path.join(job.folder, f"{job.id}_0_log.out")
        hint = "Retry with a longer --time." if state == "TIMEOUT" else "Run it again to retry."
        return {"error": f"job {job.id} {ending}\n{hint} Its log, if it started, is {log}"}

    def _read_queue(self, *filters: str, retry_seconds: float = 0) -> dict[str, list[str]]:
        """Return each job's state and reason. It can retry, as a busy controller may not answer."""
        command = [
            "squeue",
            "--noheader",
            "--all",
            "--states=all",
            "--format=%i|%j|%T|%r",
            *filters,
        ]
        environment = {k: v for k, v in os.environ.items() if not k.startswith("SQUEUE_")}
        deadline = time.monotonic() + retry_seconds
        while True:
            done = subprocess.run(command, capture_output=True, text=True, env=environment)
            if done.returncode == 0:
                rows = (line.split("|", 3) for line in done.stdout.splitlines() if "|axs-" in line)
                return {row[0]: row[2:] for row in rows}
            if time.monotonic() >= deadline:
                raise AxsError(f"squeue failed: {done.stderr.strip()}", "Is the cluster up?")
            time.sleep(_MAX_PAUSE_SECONDS)


@contextmanager
def _submission_environment(variables: dict[str, str]) -> Iterator[None]:
    """Add the job's variables, and hide those of any Slurm job that this process runs in."""
    saved = dict(os.environ)
    for name in saved if "SLURM_JOB_ID" in saved else ():
        if re.match(r"SLURM_(?!CONF|JWT)|SRUN_CPUS_PER_TASK", name):
            del os.environ[name]
    os.environ.update(variables)
    try:
        yield
    finally:
        del os.environ[worker.JOB_VARIABLE]
        os.environ.update(saved)


def _outcome_path(folder: str) -> str:
    return os.path.join(folder, JOB_OUTCOME_FILE)
