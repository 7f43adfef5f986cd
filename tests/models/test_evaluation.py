"""`perplexity`, `generation`, `latency_profile`, `lm_eval` and further metrics."""

import json
import math

import numpy
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import demo_rows, json_lines, write

from programs.models import generation, harness, perplexity
from programs.models.texts import read_lines
from programs.models.token_files import read_token_ids
from programs.protocol import Failure
from programs.sut.model import load_model

TASK = """
task: local_sums
dataset_path: json
dataset_kwargs: {data_files: {test: rows.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "Question: {{question}}\\nAnswer:"
doc_to_target: "{{answer.split('#### ')[-1]}}"
generation_kwargs: {until: ["\\n"], max_gen_toks: 4, do_sample: false}
metric_list: [{metric: exact_match}]
"""
METRIC = """
import datasets
import evaluate

class Longer(evaluate.Metric):
    def _info(self):
        features = {name: datasets.Value("string") for name in ("predictions", "references")}
        return evaluate.MetricInfo("", "", datasets.Features(features))

    def _compute(self, predictions, references):
        return {"longer": sum(len(p) > len(r) for p, r in zip(predictions, references))}
"""


@given(st.integers(2, 200), st.integers(2, 50), st.data())
def test_windows_score_each_token_once_and_with_context(length, window, data):
    spans = list(perplexity.windows(length, window, data.draw(st.integers(1, window - 1))))
    assert [i for _, first, end in spans for i in range(first, end)] == list(range(1, length))
    assert all(start < first < end <= start + window for start, first, end in spans)


def test_perplexity_is_that_of_transformers_own_loss(axs, tiny_llama, tiny_tokenizer):
    text = write(axs.home / "text.txt", demo_rows()[0]["input"])
    query = f"perplexity,model_path={tiny_llama},text_path={text},window=32,stride=8,max_tokens=48"
    ids = torch.tensor([tiny_tokenizer.encode(text.read_text())[:48]])
    model, total = load_model(tiny_llama, "cpu", "float32"), 0
    for start, count in ((0, 31), (8, 8), (16, 8)):
        labels = ids[:, start : start + 32].clone()
        labels[0, :-count] = -100
        total += count * model(ids[:, start : start + 32], labels=labels).loss.item()
    assert axs.get(query, "perplexity") == pytest.approx(math.exp(total / 47), rel=1e-4)
    assert len(axs.path(query, "tokens.jsonl").read_text().splitlines()) == 47

    ids[0].numpy().astype("uint16").tofile(axs.home / "ids.bin")
    batched = f"{query.replace(str(text), 'ids.bin')},batch_size=2"
    assert axs.get(batched, "perplexity") == pytest.approx(math.exp(total / 47), rel=1e-4)


def test_token_files_of_another_width_or_vocabulary_are_refused(tmp_path):
    ids = numpy.array([5, 300, 7, 9], "uint32")
    numpy.save(tmp_path / "ids.npy", ids)
    ids.tofile(bare := tmp_path / "ids.bin")
    assert read_token_ids(tmp_path / "ids.npy", None, 400, 3) == [5, 300, 7]
    assert read_token_ids(bare, None, 70_000, None) == read_token_ids(bare, "int32", 400, None)
    with pytest.raises(Failure, match="wider than uint16"):
        read_token_ids(bare, None, 400, None)
    with pytest.raises(Failure, match="from 5 to 300, but the model's vocabulary has 100"):
        read_token_ids(tmp_path / "ids.npy", None, 100, None)


def test_calibration_error_by_hand():
    guesses = [(0.9, True), (0.9, False), (0.1, False), (1.0, True)]
    assert perplexity.calibration_error(guesses) == pytest.approx((0.8 + 0.1) / 4)


def test_repetition_by_hand():
    expected = {"tokens": 8, "distinct_1": 2 / 8, "distinct_2": 2 / 7, "repeated_4grams": 3 / 5}
    assert generation.repetition([1, 2] * 4) == pytest.approx(expected)


def test_a_response_depends_on_its_own_prompt_and_seed(axs, tiny_llama):
    prompts = write(axs.home / "prompts.txt", "\ufeffOnce upon\r\n\r\na time\r\n")
    query = f"generation,model_path={tiny_llama},prompts_path={prompts},samples=2,max_new_tokens=6"
    rows = list(map(json.loads, axs.path(query, "generations.jsonl").read_text().splitlines()))
    greedy, sampled = ([r["response"] for r in rows if r["temperature"] == t] for t in (0, 0.8))
    assert (len(set(greedy)), len(set(sampled))) == (2, 4)

    request = json.loads(axs.path(query, "request.json").read_text())
    setting = generation.settings_of(request)[1]
    for seed in (0, 1):
        sampler = generation.Sampler(request | {"seed": seed}, ["a time"])
        assert (sampler.tokenizer.decode(sampler.respond(0, 1, setting)) == sampled[3]) == (
            seed == 0
        )


def test_a_profile_of_the_torch_system_is_plotted(axs, tiny_llama):
    query = f"latency_profile,model_path={tiny_llama},input_lengths:=8:600,output_lengths:=2:40"
    cells = {(c["input_length"], c["output_length"]): c for c in axs.get(query, "cells")}
    assert list(cells) == [(8, 2), (8, 40), (600, 2), (600, 40)]
    for cell in cells.values():
        latency = cell["latency_ms"]
        assert 0 < cell["ttft_ms"]["q1"] < latency["q1"] <= latency["median"] <= latency["q3"]
    axs("report", "latency_profile", "profile.html")
    assert (axs.home / "profile.html").read_text().count('class="line"') == 4


def test_a_profile_of_an_endpoint_asks_for_exact_lengths(axs, completions, tiny_llama):
    query = f"latency_profile,framework=openai,endpoint_url={completions.url},repeats=3"
    query += f",tokenizer_path={tiny_llama},input_lengths=9,output_lengths=50"
    assert len(axs.get(query, "cells")) == 1
    timed = [body for body in completions.bodies if body["max_tokens"] == 50]
    assert [len(body["prompt"]) for body in timed] == [9] * 4
    assert len({tuple(body["prompt"]) for body in timed}) == 4
    completions.refuses = {"ignore_eos": 400}
    assert "must honour ignore_eos" in axs.fails("byquery", query, "--fresh+")


@pytest.mark.parametrize(
    ("query", "complaint"),
    [
        ("latency_profile", "make 3584, but the model's context is 2048"),
        ("latency_profile,output_lengths=1", "whole numbers from 2 up"),
        ("perplexity,text_path=a.txt,window=4096", "the model's context is 2048"),
        ("perplexity,text_path=a.txt,window=8,stride=8", "stride must be below"),
        ("generation,prompts_path=a.txt,top_p:=0.5:2", "top_p takes numbers above 0 and up to 1"),
        ("generation,prompts_path=a.txt,text_key=q", "line 1 is not a JSON object"),
        ("quantized,hf_model=a/b", "name one model"),
    ],
)
def test_a_mistake_is_refused_beforehand(axs, tiny_llama, query, complaint):
    write(axs.home / "a.txt", "text")
    assert complaint in axs.fails("plan", f"{query},model_path={tiny_llama}", status=2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_prompts_read_alike_however_they_were_saved(tmp_path, encoding):
    path = write(tmp_path / "p.jsonl", '{"Text": "é"}\r\n\r\n{"text": "b"}'.encode(encoding))
    assert read_lines(path, "text") == ["é", "b"]


def test_the_harness_runs_a_local_task(axs, tiny_llama):
    rows = [{"question": f"What is {n} and 9?", "answer": f"Add. #### {n + 9}"} for n in range(5)]
    write(axs.home / "tasks/rows.jsonl", json_lines(rows))
    write(axs.home / "tasks/sums.yaml", TASK)
    axs.env |= {"AXS_OFFLINE": "1", "HF_DATASETS_CACHE": str(axs.home / "datasets")}
    query = f"lm_eval,model_path={tiny_llama},include_path=tasks,limit=3"
    done = axs.run("--json", "byquery", f"{query},tasks=local_sums", ",", "own_data")
    result = json.loads(done.stdout)
    assert result["sample_counts"] == {"local_sums": 3} and "only the first 3 rows" in done.stderr
    assert result["scores"]["local_sums"]["exact_match"] == 0
    assert "Did you mean local_sums?" in axs.fails(
        "byquery", f"{query},tasks:=local_sums:local_sum", status=2
    )
    assert "sandbox-" in axs.fails("byquery", f"{query},tasks=humaneval", status=2)


@pytest.mark.parametrize(
    ("results", "count"), [({}, 1), ({"a": {"acc,none": math.nan}}, 1), ({"a": {"acc,none": 1}}, 0)]
)
def test_a_task_that_scored_nothing_is_an_error(results, count):
    with pytest.raises(Failure, match="scored nothing for a"):
        harness.scores_of({"results": results, "n-samples": {"a": {"effective": count}}}, ["a"])


def test_a_further_metric_by_path_and_by_name(axs, completions, server, tiny_llama):
    rows = [{"input": "a", "output": reference} for reference in ("short", "long " * 20)]
    query = f"loadgen_output,task=llama2,framework=openai,endpoint_url={completions.url}"
    query += (
        f",tokenizer_path={tiny_llama},dataset_path={write(axs.home / 'r.jsonl', json_lines(rows))}"
    )
    axs.env |= {"HF_HOME": str(axs.home / "hf"), "HF_ENDPOINT": server.url}
    script = write(axs.home / "longer/longer.py", METRIC)
    assert axs("byquery", query, ",", "metric", script.parent) == {"longer": 1}

    server.files["/spaces/evaluate-metric/hosted/resolve/main/hosted.py"] = METRIC.encode()
    assert axs("byquery", query, ",", "metric", "hosted") == {"longer": 1}
