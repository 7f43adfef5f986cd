import json
import os
import signal

import pytest
from cluster import running_cluster
from support import wait_until, write

SLURM = "--executor=slurm"


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture(autouse=True)
def on_the_cluster(axs, cluster):
    axs.env |= cluster.env


def test_byquery_runs_a_job_and_stores_no_secret(axs, cluster):
    query, options = "measured,size=4,token=hunter2hunter2", ["--partition=main", "--time=5"]
    read = ["slice", "double", "job", "key", "cpus"]
    made = axs("byquery", query, SLURM, *options, "--cpus=3", ",", *read)
    assert (made["double"], made["key"], made["cpus"]) == (8, 14, "3")
    assert "TimeLimit=00:05:00" in cluster("scontrol", "show", "job", made["job"])
    assert not [p for p in axs.work.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]
    assert "submitted" not in axs.run("byquery", query, SLURM).stderr
    assert "Slurm refused the job" in axs.fails(
        "byquery", "measured,size=5", SLURM, "--partition=no"
    )
    assert "Slurm refused the job" in axs.fails("byquery", "measured,size=5", SLURM, "--gpus=8")


def test_asking_again_attaches_to_the_jobs(axs, cluster):
    words = ["--json", "sweep", "measured,size:=1:2:3", SLURM, "--cpus=2"]
    env = {"GATE": axs.home / "gate", "CRASH": 3}
    with axs.start(*words, env=env) as first:
        wait_until(lambda: len(axs.starts("measure")) == 2 and cluster.jobs("PENDING"))
        first.send_signal(signal.SIGINT)
        assert "the jobs keep running" in first.communicate()[1]
    with axs.start(*words, env=env) as second:
        lines = (line for line in iter(second.stderr.readline, "") if " job " in line)
        assert all("attached to job" in next(lines) for _ in range(3))
        write(axs.home / "gate", "")
        summary = json.loads(second.communicate()[0])
    assert (second.returncode, summary["made"], len(axs.starts("measure"))) == (1, 2, 3)
    assert "killed by SIGSEGV" in summary["points"][2]["error"]


def test_cancelled_killed_and_timed_out_jobs_are_noticed(axs, cluster):
    words = ["--json", "sweep", "measured,size:=1:2:3", SLURM, "--time=5"]
    with axs.start(*words, env={"GATE": "/never"}) as child:
        programs = wait_until(lambda: len(axs.starts("measure")) == 3 and axs.starts("measure"))
        jobs = {}
        for pid in programs:
            with open(f"/proc/{pid}/environ") as file:
                jobs[file.read().partition("SLURM_JOB_ID=")[2].partition("\0")[0]] = pid
        cancelled, killed, timed_out = jobs
        cluster("scancel", cancelled)
        os.killpg(os.getpgid(jobs[killed]), signal.SIGKILL)
        cluster("scontrol", "update", f"JobId={timed_out}", "EndTime=now+1")
        errors = [
            point["error"] for point in json.loads(child.communicate(timeout=120)[0])["points"]
        ]
    assert child.returncode == 1
    for job, state in zip(jobs, ("CANCELLED", "FAILED", "TIMEOUT"), strict=True):
        assert any(f"job {job} ended as {state}" in error for error in errors), errors
    assert "complete" not in axs.states("measured")


def test_gc_keeps_what_a_queued_job_needs_after_its_sweep_has_gone(axs, cluster):
    words = ["sweep", "measured,size:=1:2", SLURM]
    cluster("scontrol", "update", "PartitionName=main", "State=DOWN")
    try:
        with axs.start(*words) as sweep:
            wait_until(lambda: len(cluster.jobs("PENDING")) == 2)
            sweep.terminate()
        assert axs("gc", "--yes+") == []
    finally:
        cluster("scontrol", "update", "PartitionName=main", "State=UP")
    axs(*words)
    assert len(axs.starts("base")) == 1
