"""What version 0.1.0 stored: a collection with runs and a score, locks, an export and a cache."""

import json
import tarfile

import pytest
from support import FIXTURES, Axs, write

RUN = (
    "loadgen_output,task=llama2,framework=torch,profile=demo,model_path=work/inputs/model,"
    "total_sample_count=3,max_new_tokens=4,sut_name=example"
)


@pytest.fixture(autouse=True)
def stored(axs):
    with tarfile.open(FIXTURES / "release_0.1.0.tar.gz") as archive:
        archive.extractall(axs.home, filter="data")


def test_nothing_is_stale_or_damaged_and_no_run_is_made_again(axs):
    assert {row["state"] for row in axs("list", "loadgen_output")} == {"complete"}
    assert axs("stale", "total") == []
    assert False not in [row["ok"] for row in axs("verify")]
    assert axs.get("total", "counts") == {"all": 7}
    assert axs.get(RUN, "accuracy_dict")["gen_tok_len"] == 12
    assert axs.states("scored")[1:] == ["superseded"]  # Only its score is made again.
    assert "submittable" not in axs.run("byquery", RUN).stderr
    assert axs.get(f"{RUN},loadgen_mode=PerformanceOnly", "performance_dict")["sample_count"] == 3
    assert (len(axs("list", "loadgen_output")), len(axs("list", "total"))) == (2, 2)


def test_its_runs_have_the_keys_of_axs2mlperf(axs):
    names = ["model_name", "mlperf_model_name", "dataset_name", "program_name"]
    values = axs("byquery", RUN, ",", "slice", *names)
    assert [*values.values()] == [
        "model",
        "llama2-70b-99.9",
        "demo_dataset_llama2",
        "loadgen_torch",
    ]
    begin, end = (axs.get(RUN, f"experiment_{when}_timestamp") for when in ("begin", "end"))
    assert "2026.12.24T00:00:00" < begin <= end
    assert axs.get(RUN, "dataset_path").endswith("demo_dataset_llama2/rows.jsonl")
    assert len(axs("list", "loadgen_output,dataset_path!.")) == 2


@pytest.mark.parametrize("lock", ["total", "run"])
def test_its_locks_reproduce(axs, lock):
    path = axs.work / f"{lock}.lock.json"
    content = json.loads(path.read_text())
    for name in ("rougeLsum", "gen_len"):  # These need NLTK's data, which tests do not have.
        content["figures"].pop(name, None)
    assert axs("reproduce", write(path, content))["reproduced"]


def test_its_export_and_team_cache_open(axs):
    for name, command in {"a": ["import", "export.tar"], "b": ["pull", "total", "team"]}.items():
        other = Axs(axs.home)
        other.env["AXS_WORK_COLLECTION"] = str(axs.home / name)
        other(*command)
        assert other.get("total,db!.", "counts") == {"all": 7}
        assert False not in [row["ok"] for row in other("verify")]


def test_an_offline_run_of_two_passes_is_stale_for_its_sorting(axs):
    with tarfile.open(FIXTURES / "release_0.1.0_two_passes.tar.gz") as archive:
        archive.extractall(axs.home, filter="data")
    said = axs.run("byquery", f"{RUN},loadgen_mode=PerformanceOnly,loadgen_query_count=6").stderr
    assert "is stale: version 0.1.0 sorted its samples beyond one pass" in said
    assert axs.states("loadgen_output") == ["complete", "complete", "stale"]
