"""Runs that axs2mlperf made, read without that collection."""

import json
from array import array

import pytest
from support import json_lines, outside_data, write

from axs_core.store.listing import CORE_PATH_FORMULA, collection_data

QUERY = "loadgen_output,task=moe,framework=torch"


def old_run(axs, task, query, **data):
    parents = [["^", "byname", f"base_{task}_loadgen_experiment"]]
    asked = dict(condition.split("=") for condition in query.split(",")[1:])
    stamp = {"__query": query, "__completed": "2024.07.11_06h18m30s", "_parent_entries": parents}
    write(axs.work / "old/data_axs.json", {"tags": ["loadgen_output"], **asked, **stamp, **data})
    listed = {"core_collection": CORE_PATH_FORMULA, "old": "old"}
    write(axs.work / "data_axs.json", collection_data(listed))
    return axs.work / "old"


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_an_int64_log_is_scored_anew_and_its_count_is_not_doubled(axs, tiny_llama, tiny_tokenizer):
    rows = write(axs.home / "rows", json_lines([{"dataset": "GSM8K", "id": "a", "gt_output": "7"}]))
    tokens = tiny_tokenizer("The answer is 7").input_ids
    inputs = {"dataset_path": str(rows), "model_path": str(tiny_llama)}
    run = old_run(axs, "mixtral", QUERY, accuracy_report="{'gen_tok_len': 999}", **inputs)
    entry = {"qsl_idx": 0, "data": array("q", tokens).tobytes().hex(), "token_count": len(tokens)}
    write(run / "mlperf_log_accuracy.json", [entry])
    before = contents(run)
    scores = axs.get(QUERY, "accuracy_dict")
    assert (scores["gsm8k"], scores["gen_tok_len"]) == (100, len(tokens))
    assert contents(run) == before


def test_without_its_inputs_only_the_stored_report_is_given(axs):
    query = "loadgen_output,task=llama2,framework=torch"
    old_run(axs, "llama2", query, accuracy_report="{'rouge1': np.float64(44.1), 'gen_num': 3}")
    before = contents(axs.work)
    assert "get accuracy_report" in axs.fails("byquery", query, ",", "get", "accuracy_dict")
    assert "44.1" in axs.get(query, "accuracy_report")
    assert contents(axs.work) == before


def test_a_crashed_run_that_was_cached_gives_no_figures(axs):
    old_run(axs, "mixtral", QUERY)
    assert "did not get as far as LoadGen" in axs.fails("byquery", QUERY, ",", "get", "performance")
    assert "--dataset_path=FILE" in axs.fails("byquery", QUERY, ",", "get", "accuracy_dict")


@pytest.mark.parametrize("number", range(6))
def test_performance_equals_the_published_figures(axs, number):
    results = outside_data("data/mlperf-results")
    expected = json.loads((results / "expected.json").read_text())[number]
    log = (
        results / expected["folder"] / expected["path"] / "performance/run_1/mlperf_log_detail.txt"
    )
    write(old_run(axs, "mixtral", QUERY) / log.name, log.read_bytes())
    before = contents(axs.work)
    verdict = axs.get(QUERY, "performance_dict")
    for key in (
        "samples_per_second",
        "tokens_per_second",
        "ttft_p99_ns",
        "tpot_p99_ns",
    ):
        assert verdict[key] == (expected[key] and pytest.approx(expected[key], rel=1e-4)), key
    assert axs.get(QUERY, "performance")[0] == expected["validity"]
    assert contents(axs.work) == before
