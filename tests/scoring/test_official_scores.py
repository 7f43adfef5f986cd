"""The scores of DeepSeek-R1, gpt-oss and Llama 3.1 405B against those of MLCommons' scripts.

Their figures are kept as a fixture. With $AXS_TEST_INFERENCE, a checkout with its submodules, the
scripts are run to confirm it; with $AXS_TEST_RECORD too, it is written anew.
"""

import ast
import json
import os
import re
import subprocess
import sys

import awkward
import pandas
import pytest
from support import FIXTURES, outside_checkout, outside_data, write

OFFICIAL = FIXTURES / "official_scores.json"
# In place of the hub, from which LiveCodeBench loads its problems.
DATASETS = """
import json, os
def load_dataset(*_, **__):
    return [json.loads(line) for line in open(os.environ["PROBLEMS"])]
"""
# The 405B's script would download punkt, which it is given instead.
WITHOUT_DOWNLOADS = """
import nltk, runpy, sys
nltk.download = lambda *_: True
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def official(task):
    return json.loads(OFFICIAL.read_text())[task]


def scored(axs, tokenizer, task, rows, more="", **options):
    query = f"scored,task={task},{awkward.save(rows, axs.home, tokenizer)}{more}"
    scores = axs.get(query, "accuracy_dict", **options)
    lines = axs.path(query, "responses.jsonl", **options).read_text().splitlines()
    return scores, "".join("01"[bool(json.loads(line)["correct"])] for line in lines)


def disagreements(rows, ours, theirs):
    return [row for row, a, b in zip(rows, ours, theirs, strict=False) if a != b]


def test_deepseek_without_its_grader(axs, tiny_tokenizer):
    rows = [row for row in awkward.deepseek_r1() if row["dataset"] != "math500"]
    scores, verdicts = scored(axs, tiny_tokenizer, "deepseek_r1", rows)
    expected = official("deepseek_r1")["verdicts"][: len(rows)]
    assert disagreements(rows, verdicts, expected) == [] and len(rows) >= 300
    assert list(scores) == list(official("deepseek_r1")["scores"])
    assert scores["exact_match"] == 100 * expected.count("1") / len(rows)


def test_deepseek_with_its_grader(axs, tiny_tokenizer):
    grader = outside_checkout("AXS_TEST_INFERENCE") / "language/deepseek-r1/submodules/prm800k"
    mirror = (
        "https://raw.githubusercontent.com/openai/prm800k/7ecc794703b2877f63226f2477a49b34f9b25163"
    )
    rows, env = awkward.deepseek_r1(), {"AXS_MIRRORS": f"{mirror}={grader.as_uri()}"}
    scores, verdicts = scored(axs, tiny_tokenizer, "deepseek_r1", rows, env=env)
    assert disagreements(rows, verdicts, official("deepseek_r1")["verdicts"]) == []
    assert scores == official("deepseek_r1")["scores"]


def test_gpt_oss(axs, tiny_tokenizer):
    scores, verdicts = scored(axs, tiny_tokenizer, "gpt_oss", rows := awkward.gpt_oss())
    assert disagreements(rows, verdicts, official("gpt_oss")["verdicts"]) == []
    assert (scores, verdicts) == (official("gpt_oss")["scores"], official("gpt_oss")["verdicts"])


def test_405b(axs, tiny_tokenizer):
    env = {"NLTK_DATA": outside_data("data/nltk_data")}
    scores = scored(axs, tiny_tokenizer, "llama3_1_405b", awkward.llama3_1_405b(), env=env)[0]
    assert scores == pytest.approx(official("llama3_1_405b")["scores"], rel=1e-14)


def test_405b_without_punkt_says_which_scores_are_approximate(axs, tiny_tokenizer):
    rows, env = awkward.llama3_1_405b(), {"HOME": axs.home}
    scores = scored(axs, tiny_tokenizer, "llama3_1_405b", rows, env=env)[0]
    assert axs.get("scored", "approximate", env=env) == ["exact_match", "gen_len"]
    for name, value in official("llama3_1_405b")["scores"].items():
        share = 0.02 if name in ("gen_len", "exact_match") else 1e-14
        assert scores[name] == pytest.approx(value, rel=share)


@pytest.mark.parametrize("task", ["deepseek_r1", "gpt_oss", "llama3_1_405b"])
def test_the_fixture_is_what_the_official_scripts_give(tmp_path, tiny_tokenizer, task):
    scripts, rows = outside_checkout("AXS_TEST_INFERENCE") / "language", getattr(awkward, task)()
    awkward.save(rows, tmp_path, tiny_tokenizer)
    pandas.DataFrame(rows).astype(object).to_pickle(tmp_path / "rows.pkl")
    write(tmp_path / "stand_ins/datasets.py", DATASETS)
    write(tmp_path / "stand_ins/anthropic.py", "HUMAN_PROMPT = AI_PROMPT = ''")  # Only imported.
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "stand_ins"),
        "PROBLEMS": str(tmp_path / "problems.jsonl"),
        "NLTK_DATA": str(outside_data("data/nltk_data")),
        "HF_HUB_OFFLINE": "1",
    }

    def run(*words):
        command = [sys.executable, "-B", *map(str, words)]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    if task == "deepseek_r1":
        (tmp_path / "deepseek-ai").mkdir()
        (tmp_path / "deepseek-ai/DeepSeek-R1").symlink_to(tmp_path / "tokenizer")
        script = scripts / "deepseek-r1/eval_accuracy.py"
        printed = run(script, "--input-file=log.json", "--dataset-file=rows.pkl")
        verdicts = pandas.read_pickle(tmp_path / "log_evaluated.pkl")["prompt_accuracy"]
    elif task == "gpt_oss":
        options = ["--mlperf-log=log.json", "--reference-data=rows.pkl", "--tokenizer=tokenizer"]
        printed = run(
            scripts / "gpt-oss-120b/eval_mlperf_accuracy.py", *options, "--save-outputs=out"
        )
        printed = "{" + re.findall("'exact_match'.*", printed)[-1] + "}"
        verdicts = pandas.read_pickle(tmp_path / "out").sort_values("seq_id")["is_correct"]
    else:
        options = ["--mlperf-accuracy-file=log.json", "--dataset-file=rows.pkl", "--dtype=int32"]
        script = scripts / "llama3.1-405b/evaluate-accuracy.py"
        printed = run("-c", WITHOUT_DOWNLOADS, script, *options, "--checkpoint-path=tokenizer")
        verdicts = []
    scores = ast.literal_eval(re.sub(r"np\.\w+\((.*?)\)", r"\1", printed.strip().splitlines()[-1]))
    found = {"scores": scores, "verdicts": "".join("01"[bool(verdict)] for verdict in verdicts)}
    if os.environ.get("AXS_TEST_RECORD"):
        known = json.loads(OFFICIAL.read_text()) if OFFICIAL.exists() else {}
        write(OFFICIAL, json.dumps(known | {task: found}, indent=4) + "\n")
    assert found == official(task)
