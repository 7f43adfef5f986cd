"""The two CNN/DailyMail tasks."""

import json

import pytest
from bundled import TASKS
from support import outside_data, write

from programs.benchmark.prompts import make_prompts
from programs.scoring.verdict import judge

KEYS = ["rouge1", "rouge2", "rougeL", "rougeLsum", "gen_len", "gen_num"]


def token_counts(run):
    return [len(e["data"]) // 8 for e in json.loads((run / "mlperf_log_accuracy.json").read_text())]


@pytest.mark.parametrize(
    ("task", "fewest"), [("llama3_1", 2), pytest.param("gptj", 30, marks=pytest.mark.slow)]
)
def test_real_articles_on_a_real_model(axs, smol, task, fewest):
    lines = outside_data("data/cnn-dailymail/validation.jsonl").read_text().split("\n")
    chats = sorted(
        (json.loads(line)["messages"] for line in lines if line), key=lambda m: len(m[1]["content"])
    )
    rows = [
        {"input": m[1]["content"].partition("\n")[2], "output": m[2]["content"]} for m in chats[:2]
    ]
    dataset = write(axs.home / "cnn_eval.json", rows)
    query = f"loadgen_output,task={task},framework=torch,model_path={smol},dataset_path={dataset}"
    scores = axs.get(f"{query},max_new_tokens=32", "accuracy_dict")
    assert list(scores) == KEYS
    assert scores["gen_num"] == 2 and scores["rouge1"] > 5
    assert min(token_counts(axs.path(f"{query},max_new_tokens=32"))) >= fewest


def test_gptj_on_its_own_architecture_in_single_stream(axs, tiny_model):
    query = f"loadgen_output,task=gptj,framework=torch,profile=demo,model_path={tiny_model('gptj')}"
    query += ",loadgen_scenario=SingleStream"
    assert all(30 <= count <= 128 for count in token_counts(axs.path(query)))
    verdict = axs.get(f"{query},loadgen_mode=PerformanceOnly", "performance_dict")
    assert verdict["invalid_because"] == ["early stopping needs at least 64 queries, and it ran 4"]


def test_interactive_has_its_own_limits(axs, tiny_llama):
    query = f"loadgen_output,task=llama3_1,framework=torch,profile=demo,model_path={tiny_llama}"
    query += ",loadgen_scenario=interactive,loadgen_mode=PerformanceOnly,loadgen_target_qps=10"
    assert axs.get(query, "performance_dict")["scenario"] == "Interactive"
    assert "ttft_latency=500.000 milliseconds" in axs.get(query, "performance")


def test_each_task_plans_its_own_downloads(axs):
    def needs(settings):
        plan = axs("plan", f"loadgen_output,framework=torch,{settings}")
        return [need["recipe"] for need in plan["needs"].values() if "recipe" in need]

    assert needs("task=gptj") == ["dataset_cnndm_recipe", "model_gptj_recipe"]
    assert needs("task=llama3_1,loadgen_scenario=SingleStream") == [
        "dataset_cnndm_edge_recipe",
        "model_llama3_1_recipe",
    ]


def test_prompts_are_framed_and_cut(tiny_tokenizer):
    (short,), _ = make_prompts([{"input": "News {x}."}], tiny_tokenizer, TASKS["llama3_1"])
    assert tiny_tokenizer.decode(short.tokens).endswith("\n\nArticle:\nNews {x}.\n\nSummary:")
    (long,), _ = make_prompts([{"input": "word " * 3000}], tiny_tokenizer, TASKS["gptj"])
    assert len(long.tokens) == 1919


def test_a_null_figure_cannot_pass_and_the_edge_set_has_its_own_targets():
    task = TASKS["llama3_1"]
    scores = task.references | {"gen_len": 8167644}
    assert judge(scores, task, 13368)["passed"] is True
    assert judge(scores | {"gen_len": None}, task, 13368)["passed"] is None
    assert judge(task.edge.references | {"gen_len": 3051113}, task, 5000)["passed"] is True
