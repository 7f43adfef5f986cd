"""What a check announces for later is planned and prepared, but not made by `byquery`."""

import json
import os

import pytest

from axs_core.api import Axs, AxsError, Executor
from axs_core.batch.slurm import SlurmRunner
from axs_core.produce import interpreter

SECRET = "s3cr3t-Value-0123"
MODEL, TESTS = (["downloaded", "toy", ["item", item]] for item in ("model", "tests"))


def announcing(*queries):
    lines = [f"later: {json.dumps(query)}" for query in queries]
    return "check: " + json.dumps(["printf", "%s\\n", "a setting", *lines])


@pytest.fixture
def api(axs, monkeypatch):
    """The job will ask for two runs. A run needs the model, and will ask for the tests."""
    monkeypatch.setitem(os.environ, "AXS_CACHE_DIR", axs.env["AXS_CACHE_DIR"])
    parameters = "parameters: {item: {}, password: {default: null}}"
    axs.recipe("fetch", f"provides: downloaded,toy\ndownload_size: 100\n{parameters}")
    needs = "needs: {model: 'downloaded,toy,item=model'}"
    axs.recipe("run", f"provides: run\nparameters: {{n: {{}}}}\n{needs}\n{announcing(TESTS)}")
    axs.recipe("job", "provides: job\n" + announcing(["run", ["n", 1]], ["run", ["n", 2]]))
    return Axs(axs.work, quiet=True)


def fetched(api):
    return sorted(entry["item"] for entry in api.all_byquery("downloaded,toy"))


def test_later_queries_are_planned_and_fetched_but_no_run_is_started(axs, api):
    plan = api.plan("job")
    assert (plan["entries_to_make"], plan["total_download_size"]) == (5, 200)
    assert plan["settings"] == ["a setting"]
    assert [row["need"] for row in api.prepare("job")] == ["run.model", "later"]
    assert fetched(api) == ["model", "tests"] and api.gc() == []
    assert axs.starts("run") == axs.starts("job") == []
    assert api.plan("job")["total_download_size"] == 0


def test_a_cached_result_is_prepared_only_if_it_is_asked_for_itself(api):
    api.byquery("run,n=1"), api.byquery("run,n=2")
    assert api.prepare("job") == [] and fetched(api) == ["model"]
    api.prepare("run,n=1")
    assert fetched(api) == ["model", "tests"]


def test_only_plan_and_prepare_look_at_a_later_query(axs, api):
    axs.recipe("job", "provides: job\n" + announcing(["run", ["n", 1], ["typo", 2]]))
    for command in (api.plan, api.prepare):
        with pytest.raises(AxsError, match="typo"):
            command("job")
    assert api.byquery("job").is_complete and fetched(api) == []


def test_a_check_is_asked_again_once_the_dependencies_exist(axs, api):
    check = [
        "sh",
        "-c",
        'if grep -q \'"model":\'; then echo "$0"; fi',
        f"later: {json.dumps(TESTS)}",
    ]
    needs = "needs: {model: 'downloaded,toy,item=model'}"
    axs.recipe("job", f"provides: job\n{needs}\ncheck: {json.dumps(check)}")
    api.prepare("job")
    assert fetched(api) == ["model", "tests"]


def test_a_partial_query_gets_the_environment_of_its_recipe_and_task(axs, api, monkeypatch):
    axs.recipe("env", "provides: env", "result['packages'] = {}")
    environment, asked = api.byquery("env"), []

    def query_for(requirements):
        asked.append(sorted(requirements))
        return interpreter.Query.parse("env")

    axs.recipe("job", "provides: job\n" + announcing(["scored", ["task", "deepseek_r1"]]))
    monkeypatch.setattr(interpreter, "environment_query", query_for)
    monkeypatch.setattr(interpreter, "find_interpreter", lambda *_: None)
    assert api.plan("job")["needs"]["later 1"]["state"] == "unknown"
    assert [row["name"] for row in api.prepare("job")] == [environment.get_name()]
    assert set(api.byname("deepseek_r1")["requirements"]) < set(asked[-1])


def test_a_secret_reaches_the_download_but_not_the_plan(axs, api, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", SECRET)
    parameters = "parameters: {item: {}, password: {}}"
    program = f"assert os.environ['AXS_SECRET_PASSWORD'] == {SECRET!r}"
    axs.recipe("fetch", f"provides: downloaded,toy\n{parameters}", program)
    axs.recipe("job", "provides: job\n" + announcing([*TESTS, ["password", SECRET]]))
    assert SECRET not in json.dumps([api.plan("job"), api.prepare("job")])
    assert fetched(api) == ["tests"]


def test_a_sweep_on_slurm_first_fetches_what_its_jobs_share(api, monkeypatch):
    monkeypatch.setattr(SlurmRunner, "run", lambda *_: [])
    api.sweep("run,n:=1:2", executor=Executor("slurm"))
    assert fetched(api) == ["model", "tests"]
