"""DeepSeek-R1, gpt-oss and Llama 3.1 405B: inputs, prompts, and parts that cannot be scored."""

import base64
import io
import json
import os
import pickle
import zlib

import awkward
import pandas
import pytest
from bundled import TASKS, run_request
from support import json_lines, write
from web import STORAGE

from programs.benchmark.prompts import make_prompts
from programs.mlperf.settings import make_plan
from programs.protocol import Failure
from programs.scoring.livecodebench_problems import problem_of

RIGHT = f"```python\n{awkward.READING[0]}\n```"
# A grader of the same shape as PRM800K's, which is fetched and so is not here.
GRADER = """
def grade_answer(given, truth):
    return "sqrt" in given or "x" in given or eval(given) == eval(truth)
"""


@pytest.mark.parametrize(
    ("settings", "dataset", "samples", "most"),
    [
        ("task=deepseek_r1", "deepseek_r1", 4388, 20000),
        ("task=llama3_1_405b", "llama3_1_405b", 8313, 2000),
        ("task=gpt_oss", "gpt_oss", 4395, 32768),
        ("task=gpt_oss,loadgen_mode=PerformanceOnly", "gpt_oss_performance", 6396, 10240),
        ("task=gpt_oss,loadgen_compliance_test=TEST09", "gpt_oss_performance", 6396, 10240),
        ("task=gpt_oss,loadgen_compliance_test=TEST07", "gpt_oss_test07", 990, 10240),
        ("task=llama3_1,category=edge,loadgen_mode=PerformanceOnly", "cnndm_edge", 5000, 128),
    ],
)
def test_each_kind_of_run_has_its_official_dataset_and_length(
    axs, settings, dataset, samples, most
):
    settings += ",loadgen_mode=PerformanceOnly" if "TEST" in settings else ""
    plan = axs("plan", f"loadgen_output,framework=torch,{settings}")
    assert plan["needs"]["dataset"]["query"].endswith(f"dataset_name={dataset}")
    assert f"exactly {samples} samples" in plan["settings"][0]
    assert "not submittable" not in str(plan["settings"])
    given = {"loadgen_mode": "AccuracyOnly", "loadgen_scenario": "Offline"}
    given |= dict(pair.split("=") for pair in settings.split(","))
    assert make_plan(run_request(**given), samples).max_new_tokens == most


def test_gpt_oss_from_a_mirror_is_sampled_on_its_own_ids(axs, server, completions, tiny_tokenizer):
    def parquet(rows):
        pandas.DataFrame(rows).to_parquet(file := io.BytesIO())
        return file.getvalue()

    ids = [tiny_tokenizer.encode(f"<|start|>user<|message|>Q{n}<|end|>") for n in range(3)]
    scored = [{"dataset": "aime25", "ground_truth": t, "input_tokens": ids[0]} for t in ("18", "7")]
    scored.append({"dataset": "gpqa_diamond", "ground_truth": "A", "input_tokens": ids[1]})
    files = {
        "acc/acc_eval_ref.parquet": scored,
        "perf/perf_eval_ref.parquet": [{"tok_input": ids[2]}],
    }
    server.publish("gpt-oss-data", "data", {name: parquet(rows) for name, rows in files.items()})
    axs.env["AXS_MIRRORS"] = f"{STORAGE}={server.url}"
    tiny_tokenizer.save_pretrained(axs.home / "tokenizer")
    query = "loadgen_output,task=gpt_oss,framework=openai,tokenizer_path=tokenizer"
    query += f",endpoint_url={completions.url}"
    completions.answer = "Answer: 18"

    assert axs.get(query, "accuracy_dict") == {"exact_match": round(100 / 8 / (2 / 8 + 1 / 5), 3)}
    assert axs.get(query, "accuracy_parts") == {"gpqa": 0, "aime": 50}
    sent = completions.bodies[-3:]
    assert sorted(body["prompt"] for body in sent) == [ids[0], ids[0], ids[1]]
    assert {(b["temperature"], b["top_p"], b["top_k"], b["max_tokens"]) for b in sent} == {
        (1, 1, -1, 32768)
    }
    assert len({body["seed"] for body in sent}) == 3  # Or a question's repeats would be one answer.
    axs.name(f"{query},loadgen_mode=PerformanceOnly")
    assert (completions.prompts[-1], completions.bodies[-1]["max_tokens"]) == (ids[2], 10240)


def test_a_checkpoint_is_taken_from_its_folder_of_the_list(axs, server, tiny_llama):
    files = {f"gpt-oss-120b/{path.name}": path.read_bytes() for path in tiny_llama.iterdir()}
    others = {"LICENSE.txt": b"text", "gpt-oss-120b/metal/model.bin": b"the same again"}
    server.publish("gpt-oss-model", "model", files | others)
    env = {"AXS_MIRRORS": f"{STORAGE}={server.url}"}
    folder = axs.path("downloaded,checkpoint,model_name=gpt_oss", env=env)
    assert sorted(os.listdir(folder)) == sorted(os.listdir(tiny_llama))


def test_deepseeks_ids_are_taken_only_if_they_are_its_text_in_the_template(tiny_tokenizer):
    tokenizer = type(tiny_tokenizer)(tokenizer_object=tiny_tokenizer.backend_tokenizer)
    tokenizer.chat_template = "[user]{{ messages[0].content }}[think]"
    templated = tokenizer.encode("[user]Why?[think]")
    spelt_out = [
        token for character in "[user]Why?[think]" for token in tokenizer.encode(character)
    ]
    for ids, taken in [(spelt_out, spelt_out), (tokenizer.encode("Why?"), templated)]:
        rows = [{"text_input": "Why?", "tok_input": ids, "dataset": "gpqa"}]
        (prompt,), _ = make_prompts(rows, tokenizer, TASKS["deepseek_r1"])
        assert (prompt.tokens, prompt.messages) == (taken, [{"role": "user", "content": "Why?"}])
    foreign = [{"input_tokens": [5, 6], "dataset": "gpqa"}]
    with pytest.raises(Failure, match="is not from this model's tokenizer"):
        make_prompts(foreign, tokenizer, TASKS["gpt_oss"])


def test_a_part_that_cannot_be_scored_is_null_until_it_can(axs, tiny_tokenizer):
    pairs = {
        "gpqa": ("A", "Answer: A"),
        "math500": ("6", r"\boxed{2*3}"),
        "livecodebench": ("sum", RIGHT),
    }
    rows = [{"dataset": k, "ground_truth": a, "response": text} for k, (a, text) in pairs.items()]
    inputs, _, problems = awkward.save(rows, axs.home, tiny_tokenizer).rpartition(",")
    query = f"scored,task=deepseek_r1,{inputs}"
    axs.env["AXS_OFFLINE"] = "1"
    done = axs.run("--json", "byquery", query, ",", "slice", "accuracy_dict", "accuracy_parts")
    result = json.loads(done.stdout)
    assert result["accuracy_dict"]["exact_match"] is None
    assert result["accuracy_parts"] == {"gpqa": 100, "math500": None, "livecodebench": None}
    assert "or give a copy as livecodebench_path=" in done.stderr

    write(axs.home / "grading/grader.py", GRADER)
    write(axs.home / "grading/math_normalize.py", "")
    entry = {
        "tags": ["downloaded"],
        "grader_name": "prm800k",
        "file_name": str(axs.home / "grading"),
    }
    axs.entry("our_grader", entry)
    assert axs.get(query, "accuracy_parts") == {"gpqa": 100, "math500": 100, "livecodebench": None}
    assert axs.get(f"{query},{problems}", "accuracy_dict")["exact_match"] == 100
    write(axs.home / "problems.jsonl", json_lines(awkward.problems()[1:]))
    assert "lacks 1 problems, such as 'sum'" in axs.run("byquery", f"{query},{problems}").stderr


def test_the_pickle_in_a_problem_cannot_run_code(tmp_path):
    class Writing:
        def __reduce__(self):
            return open, (str(tmp_path / "written"), "w")

    packed = base64.b64encode(zlib.compress(pickle.dumps(Writing()))).decode()
    with pytest.raises(Failure, match=r"asks to run _?io\.open"):
        problem_of({"private_test_cases": packed}, "row 0")
    assert not (tmp_path / "written").exists()


@pytest.mark.parametrize("task", ["deepseek_r1", "gpt_oss", "llama3_1_405b"])
def test_the_demo_runs_on_our_engine(axs, smol, task):
    query = f"loadgen_output,task={task},framework=torch,profile=demo,max_new_tokens=6"
    scores = axs.get(f"{query},model_path={smol}", "accuracy_dict")
    assert 0 <= scores["exact_match"] < 100 and scores.get("tokens_per_sample", 6) > 2


def test_a_function_that_is_not_named_is_no_wrong_answer():
    with pytest.raises(Failure, match="has no func_name"):
        problem_of(awkward.problems()[1] | {"metadata": None}, "row 0")
