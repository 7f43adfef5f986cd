"""Runs MLCommons' unedited scoring scripts, to confirm fixtures/official_scores.json.

It needs checkouts: $AXS_TEST_INFERENCE with its submodules, $AXS_TEST_MXEVAL, and
$AXS_TEST_EVALUATE for huggingface/evaluate. With $AXS_TEST_RECORD set, it rewrites the figures.
"""

import ast
import json
import os
import re
import shutil
import subprocess
import sys

import awkward
import pandas
import pytest
from support import FIXTURES, NLTK_DATA, outside_checkout, write

OFFICIAL = FIXTURES / "official_scores.json"
LOG, DATASET = "--mlperf-accuracy-file=log.json", "--dataset-file=rows.pkl"
USUAL = f"{LOG} {DATASET} --checkpoint-path=tokenizer --dtype=int32"
COMMANDS = {
    "mixtral": f"mixtral-8x7b/evaluate-accuracy.py {USUAL} --n_workers=2",
    "llama2": f"llama2-70b/evaluate-accuracy.py {USUAL}",
    "llama3_1": f"llama3.1-8b/evaluation.py {LOG} --dataset-file=rows.json --dtype=int32"
    " --model-name=tokenizer",
    "gptj": f"gpt-j/evaluation.py {LOG} --dataset-file=rows.json --dtype=int64",
    "llama3_1_405b": f"llama3.1-405b/evaluate-accuracy.py {USUAL}",
    "deepseek_r1": f"deepseek-r1/eval_accuracy.py --input-file=log.json {DATASET}",
    "gpt_oss": "gpt-oss-120b/eval_mlperf_accuracy.py --mlperf-log=log.json"
    " --reference-data=rows.pkl --tokenizer=tokenizer --save-outputs=out",
}
# In place of the hub, from which LiveCodeBench loads its problems.
DATASETS = """
import json, os
def load_dataset(*_, **__):
    return [json.loads(line) for line in open(os.environ["PROBLEMS"])]
"""
# Several scripts would download punkt, which they are given instead.
NO_DOWNLOADS = "import nltk; nltk.download = lambda *_, **__: True"


def lay_out(task, folder, tokenizer):
    """Puts the inputs in the script's folder, along with what it would fetch by name."""
    rows = getattr(awkward, task)()
    awkward.save(rows, folder, tokenizer, "q" if task == "gptj" else "i")
    rows = [{"instruction": "x", "input": "x", "tok_input": [1]} | row for row in rows]
    pandas.DataFrame(rows).astype(object).to_pickle(folder / "rows.pkl")
    write(folder / "rows.json", rows)
    for model in ("deepseek-ai/DeepSeek-R1", "EleutherAI/gpt-j-6B"):
        shutil.copytree(folder / "tokenizer", folder / model)
    if task in ("deepseek_r1", "gpt_oss"):
        write(folder / "stand_ins/datasets.py", DATASETS)
        write(folder / "stand_ins/anthropic.py", "HUMAN_PROMPT = AI_PROMPT = ''")  # Only imported.
    else:
        write(folder / "stand_ins/sitecustomize.py", NO_DOWNLOADS)
    if task in ("mixtral", "llama2", "llama3_1", "gptj"):
        shutil.copytree(outside_checkout("AXS_TEST_EVALUATE") / "metrics/rouge", folder / "rouge")
    if task == "mixtral":
        shutil.copytree(outside_checkout("AXS_TEST_MXEVAL") / "mxeval", folder / "stand_ins/mxeval")
        write(folder / "stand_ins/npx", '#!/bin/sh\nexec "$@"\n').chmod(0o755)


def verdicts_of(task, folder):
    """On each row, or on each MBXP program, where the script gives them."""
    if task == "deepseek_r1":
        return pandas.read_pickle(folder / "log_evaluated.pkl")["prompt_accuracy"]
    if task == "gpt_oss":
        return pandas.read_pickle(folder / "out").sort_values("seq_id")["is_correct"]
    if task == "mixtral":
        programs = json.loads((folder / "evaluated_test.json").read_text())
        return [programs[row["id"]]["passed"] for row in awkward.mixtral() if row["id"] in programs]
    return []


@pytest.mark.parametrize("task", COMMANDS)
def test_the_fixture_is_what_the_official_scripts_give(tmp_path, request, task):
    script, *options = COMMANDS[task].split()
    script = outside_checkout("AXS_TEST_INFERENCE") / "language" / script
    lay_out(task, tmp_path, request.getfixturevalue("tiny_tokenizer"))
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "stand_ins"),
        "PATH": f"{tmp_path}/stand_ins:{os.environ['PATH']}",
        "PROBLEMS": str(tmp_path / "problems.jsonl"),
        "NLTK_DATA": str(NLTK_DATA),
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_OFFLINE": "1",
    }
    command = [sys.executable, "-B", script, *options]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    if task == "gpt_oss":
        last = "{" + re.findall("'exact_match'.*", printed)[-1] + "}"
    else:
        last = re.findall(r"^\{.*\}$", printed, re.MULTILINE)[-1]
    found = {
        "scores": ast.literal_eval(re.sub(r"np\.\w+\((.*?)\)", r"\1", last)),
        "verdicts": "".join("01"[bool(verdict)] for verdict in verdicts_of(task, tmp_path)),
    }
    if os.environ.get("AXS_TEST_RECORD"):
        known = json.loads(OFFICIAL.read_text())
        write(OFFICIAL, json.dumps(known | {task: found}, indent=4) + "\n")
    assert found == json.loads(OFFICIAL.read_text())[task]
