"""Who has the machine, when programs ask axs for things."""

import fcntl
import json
from datetime import UTC, datetime

import pytest
from support import wait_until

from axs_core.produce.machine import Claim, obstacles

STEP = """\
provides: step
exclusive: timed+
parameters: {n: {}, timed: {type: bool, default: false}}
"""
STEP_PROGRAM = """
begin = time.time()
open(os.environ["GATES"] + "/in-" + request["n"], "w").close()
wait_for(os.environ["GATES"] + "/out-" + request["n"])
result["span"] = [begin, time.time()]
"""
JOB = "provides: job\nexclusive: whole+\nparameters: {asks: {type: list}, whole: {type: bool}}"
JOB_PROGRAM = """
import subprocess
open(os.environ["GATES"] + "/in-job", "w").close()
wait_for(os.environ["GATES"] + "/out-job")
for query in request["asks"]:
    subprocess.run([os.environ["AXS_PYTHON"], "-m", "axs_core", "byquery", query], check=True)
"""


class Stage:
    """Each program announces that it has started, and then waits to be let out."""

    def __init__(self, axs):
        self.axs = axs
        axs.env["GATES"] = str(axs.home)
        axs.recipe("step", STEP, STEP_PROGRAM)
        axs.recipe("job", JOB, JOB_PROGRAM)

    def job(self, *asks, whole=False):
        return self.axs.start("byquery", json.dumps(["job", ["asks", asks], ["whole", whole]]))

    def has_started(self, name):
        return (self.axs.home / f"in-{name}").exists()

    def release(self, *names):
        for name in names:
            (self.axs.home / f"out-{name}").touch()


@pytest.fixture
def stage(axs):
    return Stage(axs)


def reason_for_waiting(process):
    return next(line for line in process.stderr if "waiting for" in line)


def test_a_job_holds_the_machine_only_for_its_measurement(axs, stage):
    stage.release("job", "beside", "outsider", "late")
    with stage.job("step,n=score", "step,n=run,timed+") as job:
        wait_until(lambda: stage.has_started("score"))
        axs.name("step,n=beside", timeout=20)
        with axs.start("byquery", "step,n=outsider,timed+") as outsider:
            reason = reason_for_waiting(outsider)
            assert "(step,n=score)" in reason and f"process {axs.starts('job')[0]} " in reason
            assert not stage.has_started("outsider")
            stage.release("score")
            assert outsider.wait(20) == 0  # It gets its turn between the job's steps.
        wait_until(lambda: stage.has_started("run"))
        with axs.start("byquery", "step,n=late") as late:
            assert f"process {axs.starts('step')[-1]} " in reason_for_waiting(late)
            assert not stage.has_started("late")
            stage.release("run")
            assert late.wait(20) == job.wait(20) == 0


def test_new_jobs_do_not_overtake_a_waiting_measurement_nor_does_its_wait_count(axs, stage):
    stage.release("run", "late")
    with axs.start("byquery", "step,n=first") as first:
        wait_until(lambda: stage.has_started("first"))
        with axs.start("byquery", "step,n=run,timed+") as run:
            reason_for_waiting(run)
            with axs.start("byquery", "step,n=late") as late:
                assert "n=run" in reason_for_waiting(late)
                stage.release("first")
                assert first.wait(20) == run.wait(20) == late.wait(20) == 0
    run, late = (axs("why", f"step,n={n}") for n in ("run,timed+", "late"))
    ended = datetime.fromtimestamp(axs.get("step,n=first", "span")[1], UTC)
    assert ended < datetime.fromisoformat(run["started"]) and run["started"] < late["started"]


@pytest.mark.parametrize("whole", [False, True])
def test_a_job_may_ask_for_the_result_that_is_waiting_for_it(axs, stage, whole):
    stage.release("run", "own")
    with stage.job("step,n=run,timed+", "step,n=own,timed+", whole=whole) as job:
        wait_until(lambda: stage.has_started("job"))
        with axs.start("byquery", "step,n=run,timed+") as outsider:
            reason_for_waiting(outsider)
            stage.release("job")
            assert outsider.wait(20) == job.wait(20) == 0
    assert len(axs.starts("step")) == 2


def job_waiting_to_measure(session=""):
    job = Claim("job", [], is_running=True, parents=[])
    return job, Claim("run", [], is_exclusive=True, parents=[job.name], session=str(session))


def test_of_two_waiting_jobs_the_one_with_a_server_goes_first(tmp_path):
    (first, its_run), (second, other_run) = map(job_waiting_to_measure, (tmp_path, ""))
    claims = [first, its_run, second, other_run]
    assert obstacles(its_run, claims) == obstacles(other_run, claims) == []
    with open(tmp_path / "server.helper", "w") as helper:
        fcntl.flock(helper, fcntl.LOCK_EX)
        assert (obstacles(its_run, claims), obstacles(other_run, claims)) == ([], [first])
        other_run.session = its_run.session
        assert obstacles(other_run, claims) == []


def test_an_exclusive_job_gives_way_only_to_what_it_awaits():
    job = Claim("search", [], is_exclusive=True, is_running=True, parents=[])
    nested = Claim("trial", [], awaits="wanted", parents=[job.name])
    wanted, other = (Claim(name, [name], parents=[]) for name in ("wanted", "other"))
    claims = [job, nested, wanted, other]
    assert (obstacles(wanted, claims), obstacles(other, claims)) == ([], [job])
