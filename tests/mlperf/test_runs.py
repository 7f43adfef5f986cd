"""Whole queries: real LoadGen, real models, real scoring."""

import gzip
import json
import os
import pickle
import signal
from array import array

import pandas
import pytest
from support import DEMO_ROWS, FIXTURES, demo_rows, wait_until
from web import STORAGE

BASE = "loadgen_output,task=mixtral,framework=torch"
KEYS = "rouge1 rouge2 rougeL rougeLsum gsm8k mbxp gen_len gen_num gen_tok_len tokens_per_sample"


def logged(run):
    return json.loads((run / "mlperf_log_accuracy.json").read_text())


def test_the_demo_reproduces_its_lock(axs, smol):
    query = f"{BASE},loadgen_mode=AccuracyOnly,loadgen_scenario=Offline,profile=demo"
    first = axs.run("reproduce", FIXTURES / "demo.lock.json", f"--into={axs.work}", cold=True)
    again = axs.run("--json", "byquery", query, ",", "get", "accuracy_dict")
    scores = json.loads(again.stdout)
    assert list(scores) == KEYS.split()
    assert scores["gen_num"] == 24
    assert scores["rouge1"] > 30 and scores["gsm8k"] > 0 and scores["mbxp"] >= 50
    assert scores["gen_tok_len"] == sum(entry["token_count"] for entry in logged(axs.path(query)))
    assert first.stderr.index("exactly 24 samples") < first.stderr.index("loading the model")
    assert "tokens/s" in first.stderr
    notices = [line for line in first.stderr.splitlines() if not line.startswith("  ")]
    assert [line for line in notices if len(line) > 110] == []

    assert "making" not in again.stderr
    assert "submittable" not in first.stderr + again.stderr
    assert axs.get(query, "not_submittable_because")[-1] == "it is the demo"
    assert axs.get(query, "accuracy_verdict")["passed"] is False
    assert "measures no performance" in axs.fails("byquery", query, ",", "get", "performance")

    responses = axs("byquery", query, ",", "get", "score", ",", "get_path", "responses.jsonl")
    with open(responses) as lines:
        code = [row["response"] for row in map(json.loads, lines) if "python" in row["id"]]
    assert all(text.endswith("\n```\n") and text.count("```") == 1 for text in code)


def test_the_walkthrough_as_typed_against_a_mirror(axs, server, tiny_mixtral):
    dataset = {"09292024_mixtral_15k_mintoken2_v1.pkl": pickle.dumps(pandas.DataFrame(demo_rows()))}
    checkpoint = {path.name: path.read_bytes() for path in tiny_mixtral.iterdir()}
    server.publish("mixtral-8x7b-validation-dataset", "mixtral_8x7b", dataset)
    server.publish("mixtral-8x7b-model-checkpoint", "mixtral_8x7b/instruct", checkpoint)
    axs.env["AXS_MIRRORS"] = f"{STORAGE}={server.url}"

    done = axs.run("byquery", "downloaded,preprocessed,dataset_name=mixtral", ",", "get_path")
    file = done.stdout.strip()
    assert "it is a stand-in" in done.stderr
    model = axs("byquery", "extracted,checkpoint,model_name=mixtral")
    assert axs("byname", "model_mixtral_recipe", ",", "run") == model
    folder = axs("byquery", "downloaded,checkpoint,model_name=mixtral", "---", ",", "get_path")
    assert sorted(os.listdir(folder)) == sorted(checkpoint)
    downloads = len(server.requests)

    accuracy, performance = (
        f"{BASE},loadgen_mode=AccuracyOnly",
        f"{BASE},loadgen_mode=PerformanceOnly",
    )
    counts = "total_sample_count=15,loadgen_dataset_size=15"
    run = axs.path(f"{accuracy},loadgen_scenario=Offline,dataset_path={file},{counts}")
    kinds = pandas.read_pickle(run / "dataset.pkl")["dataset"].value_counts().to_dict()
    assert kinds == {"GSM8K": 5, "OpenOrca": 5, "MBXP": 5}
    log = f"accuracy_log_path={run}/mlperf_log_accuracy.json,tokenizer_path={folder}"
    stderr = axs.fails("byquery", f"scored,task=mixtral,{log},dataset_path={file}", status=2)
    assert f"Give dataset_path={run}/dataset.pkl" in stderr

    query = f"{accuracy},loadgen_scenario=Server,total_sample_count=15,mlperf_round=v4.1"
    assert axs.get(query, "accuracy_dict")["gen_num"] == 15
    assert (axs.get(query, "model_path"), axs.get(query, "dataset_path")) == (folder, file)
    assert "3066443479025735752" in axs.path(query, "mlperf_log_detail.txt").read_text()
    offline = {entry["qsl_idx"]: entry["data"] for entry in logged(run)}
    for entry in logged(axs.path(query)):
        tokens = array("i", bytes.fromhex(entry["data"]))
        assert entry["data"] == offline[entry["qsl_idx"]]
        assert entry["token_data"] == entry["data"][:8]
        assert len(tokens) == entry["token_count"] >= 2
        assert 2 not in tokens

    query = f"{performance},loadgen_scenario=Offline,total_sample_count=10,loadgen_query_count=10"
    verdict = axs.get(query, "performance_dict")
    assert (verdict["sample_count"], verdict["validity"], verdict["submittable"]) == (
        10,
        "VALID",
        False,
    )
    assert "logs no responses" in axs.fails("byquery", query, ",", "get", "accuracy_dict")
    run = axs.path(
        f"{performance},loadgen_scenario=Offline,total_sample_count=5,loadgen_min_query_count=5"
    )
    assert "samples_per_query : 5\n" in (run / "mlperf_log_summary.txt").read_text()

    # The last one lasts 3.7 hours by its own arithmetic, so it is stopped once LoadGen is at work.
    query = f"{performance},loadgen_scenario=Server,total_sample_count=662,loadgen_target_qps=0.05"
    with axs.start("byquery", query, start_new_session=True) as child:
        lines = iter(child.stderr.readline, "")
        assert any("exactly 662 samples" in line and "13240 s" in line for line in lines)
        assert any("/662 samples" in line for line in lines)
        os.killpg(child.pid, signal.SIGINT)
        assert "interrupted" in child.communicate(timeout=10)[1]
    assert child.returncode == 130
    assert axs.probe(query) is None
    assert len(server.requests) == downloads


def test_llama2_from_its_own_download(axs, server, tiny_llama, tiny_tokenizer):
    rows = [
        {"input": row["input"], "output": "x", "tok_input": tiny_tokenizer(row["input"]).input_ids}
        for row in demo_rows()
    ]
    name = "open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz"
    files = {name: gzip.compress(pickle.dumps(pandas.DataFrame(rows))), "other.pkl": b"unwanted"}
    server.publish("llama-2-70b-open-orca-dataset", "open_orca", files)
    axs.env["AXS_MIRRORS"] = f"{STORAGE}={server.url}"
    query = (
        f"loadgen_output,task=llama2,framework=torch,model_path={tiny_llama},total_sample_count=6"
    )

    assert list(axs.get(query, "accuracy_dict")) == [
        k for k in KEYS.split() if k not in ("gsm8k", "mbxp")
    ]
    assert axs.get(query, "prompt_source") == "tok_input"
    assert all(entry["data"].endswith("02000000") for entry in logged(axs.path(query)))
    assert not server.headers_for("/open_orca/other.pkl")

    query += ",loadgen_mode=PerformanceOnly,loadgen_scenario=Server,loadgen_target_qps=20"
    performance = axs.get(query, "performance")
    assert (performance[0], performance[1]) == ("INVALID", "target_qps=20")


@pytest.mark.parametrize(
    ("mistake", "complaint"),
    [
        ("total_sample_count=5,loadgen_dataset_size=6", "contradict each other"),
        ("total_sample_cuont=5", "Did you mean total_sample_count?"),
        ("device=gpu", "device must be cpu, cuda or cuda:N"),
        ("model_path=.", "is not a checkpoint folder"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_downloaded(axs, mistake, complaint):
    assert complaint in axs.fails("byquery", f"{BASE},{mistake}", status=2, env={"AXS_OFFLINE": 1})
    assert axs.states() == []


def test_a_run_that_the_system_kills_is_reported_and_not_cached(axs, tiny_mixtral):
    query = (
        f"{BASE},model_path={tiny_mixtral},dataset_path={DEMO_ROWS},"
        "loadgen_mode=PerformanceOnly,loadgen_scenario=Server,loadgen_target_qps=0.1"
    )
    with axs.start("byquery", query) as child:
        wait_until(lambda: list(axs.work.glob("results/*/mlperf_log_detail.txt")))
        assert not list(axs.work.rglob("journal*"))
        holder = json.loads(max((axs.home / "cache/machine").glob("*.lock")).read_text())
        os.kill(holder["pid"], signal.SIGKILL)
        stderr = child.communicate(timeout=10)[1]
    assert child.returncode == 1
    assert "killed by SIGKILL" in stderr and "out of memory" in stderr
    assert axs.probe(query) is None


@pytest.mark.parametrize("scenario", [pytest.param("Offline", marks=pytest.mark.slow), "Server"])
def test_a_killed_accuracy_run_resumes_with_the_same_responses(axs, smol, scenario):
    query = f"{BASE},profile=demo,total_sample_count=6,max_new_tokens=24,batch_size=1"
    query += f",loadgen_scenario={scenario}"

    def journals():
        return [
            p for p in axs.work.glob("results/*/journal.jsonl") if p.read_text().count("\n") > 2
        ]

    with axs.start("byquery", query, start_new_session=True) as child:
        (journal,) = wait_until(journals, 120)
        os.killpg(child.pid, signal.SIGKILL)
    with journal.open("a") as file:
        file.write('{"row": 5, "tok')

    done = axs.run("--json", "byquery", query, ",", "slice", "resumed", "submittable")
    assert json.loads(done.stdout) == {"resumed": True, "submittable": False}
    assert "rows were finished before" in done.stderr
    assert "it was resumed" in axs.get(query, "not_submittable_because")[-1]
    resumed = axs.path(query)
    assert axs("byquery", query, "--fresh+", ",", "get", "resumed") is False
    responses = [
        {e["qsl_idx"]: e["data"] for e in logged(run)} for run in (resumed, axs.path(query))
    ]
    assert responses[0] == responses[1]
    assert not list(axs.work.rglob("journal*"))
