import json
import signal

import pytest
from support import is_alive, wait_until, write

from axs_core.api import Axs, Executor


def counts(summary):
    return summary["made"], summary["cached"], summary["failed"]


def test_a_crash_harms_no_other_point_and_only_it_is_run_again(axs):
    query = "measured,size:=1:2:3,note:=3.10:b,sizes:=4:5"
    done = axs.run("--json", "sweep", query, "--jobs=3", status=1, env={"CRASH": 2})
    summary = json.loads(done.stdout)
    assert counts(summary) == (4, 0, 2) and "2 of 6 points failed" in done.stderr
    assert summary["points"][2]["point"] == "size=2,note=3.10"
    assert "killed by SIGSEGV" in summary["points"][2]["error"]
    assert len(axs.starts("base")) == 1

    assert "2 made, 4 cached, 0 failed" in axs.run("sweep", query).stdout
    assert len(axs.starts("measure")) == 8
    axs("report", "measured,size:=1:3,sizes:=4:5", "grid.csv")
    assert len((axs.home / "grid.csv").read_text().splitlines()) == 5
    assert axs("byquery", "measured,size=3,note=3.10,sizes:=4:5", "---", ",", "get", "double") == 6


def test_a_point_that_measured_nothing_fails_each_time(axs):
    for expected in ((1, 0, 1), (0, 1, 1)):
        summary = json.loads(axs.run("--json", "sweep", "measured,size:=0:1", status=1).stdout)
        assert counts(summary) == expected
        assert "measured nothing" in summary["points"][0]["error"]


def test_a_shared_need_that_fails_is_tried_once(axs):
    done = axs.run("--json", "sweep", "measured,size:=1:2:3", status=1, env={"BASE": 0})
    assert counts(json.loads(done.stdout)) == (0, 0, 3)
    assert (len(axs.starts("base")), axs.starts("measure")) == (1, [])


def test_a_bad_value_fails_its_own_point(axs):
    done = axs.run("--json", "sweep", "measured,size:=1:x", status=1)
    assert counts(json.loads(done.stdout)) == (1, 0, 1)


@pytest.mark.parametrize(("options", "shares"), [([], "0 1 2 3"), (["--gpus=2"], "0,1 2,3")])
def test_points_run_at_once_on_gpus_of_their_own(axs, options, shares):
    env = {"CUDA_VISIBLE_DEVICES": "0,1,2,3", "GATE": axs.home / "gate"}
    with axs.start("sweep", "measured,size:=1:2:3:4", *options, env=env) as child:
        wait_until(lambda: len(axs.starts("measure")) == len(shares.split()))
        write(axs.home / "gate", "")
        child.communicate()
    assert child.returncode == 0
    assert {row["values"]["gpus"] for row in axs("list", "measured", "--show=gpus")} == {
        *shares.split()
    }


def test_an_interrupt_stops_every_point(axs):
    with axs.start("sweep", "measured,size:=1:2:3", "--jobs=2", env={"GATE": "/never"}) as child:
        wait_until(lambda: len(axs.starts("measure")) == 2)
        child.send_signal(signal.SIGTERM)
        child.communicate(timeout=20)
    assert child.returncode == 143
    assert len(axs.starts("measure")) == 2 and not any(map(is_alive, axs.starts("measure")))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["measured,size:=1:2,nite=a"], "Did you mean note?"),
        (["measured,size=1,token:=a:b"], "token does not change the result"),
        (["measured,size:=1::2"], "has an empty value"),
        (["measured,size:=1:2", "--jobs=0"], "--jobs must be a whole number above 0"),
        (["measured,size:=1:2", "--job=2"], "Did you mean --jobs?"),
        (["measured,size:=1:2", "--partition=main"], "Add --executor=slurm"),
        (["measured,size:=1:2", "--executor=slurn"], "Did you mean slurm?"),
        (["measured,size=1", "--executor=slurm", "--time=1h"], "--time must be minutes"),
        (["measured,size=1", "--executor=slurm", "--partition=a\nrm x"], "a partition's name"),
        (
            ["measured,size=1," + ",".join(f"label.{k}:=1:2:3:4:5" for k in "abcdef")],
            "15625 points",
        ),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(axs, words, complaint):
    assert complaint in axs.fails("sweep", *words, status=2)
    assert axs.starts("base") == []


def test_from_python(axs):
    api = Axs(axs.work, quiet=True)
    assert counts(api.sweep("measured", size=[1, 2], executor=Executor(jobs=2))) == (2, 0, 0)
    assert api.byquery("measured", size=3, executor=Executor())["double"] == 6
    assert len(api.export("measured,size:=1:3", axs.home / "two.tar", dependencies=False)) == 2


def test_stale_points_are_made_again_only_if_all_of_them_are_quick(axs):
    def write_recipe(factor):
        yaml = "provides: job\nparameters: {n: {type: int}}"
        axs.recipe("job", yaml, f"result['k'] = request['n'] * {factor}")

    write_recipe(1)
    for point in axs("sweep", "job,n:=1:2")["points"]:
        path = axs.work / "results" / point["name"] / "data_axs.json"
        data = json.loads(path.read_text())
        times = {"started": "2020-01-01T00:00:00+00:00", "finished": "2020-01-01T00:06:00+00:00"}
        path.write_text(json.dumps(data | {"__provenance": data["__provenance"] | times}))
    write_recipe(10)
    axs.fails("sweep", "job,n:=1:2")
    assert len(axs.starts("job")) == 2
    assert axs("sweep", "job,n=2")["made"] == 1
    assert axs.get("job,n=2", "k") == 20
