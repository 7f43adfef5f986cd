"""Our scores for each MLPerf task against those of MLCommons' scripts, on the rows in `awkward`.

The scripts' figures are kept in a fixture, so these tests need nothing from outside.
test_official_scripts.py confirms and records that fixture.
"""

import json
import os

import awkward
import pytest
from support import FIXTURES, NLTK_DATA, outside_checkout

from programs.scoring import mbxp
from programs.scoring.answers import Options

OFFICIAL = FIXTURES / "official_scores.json"


def official(task):
    return json.loads(OFFICIAL.read_text())[task]


def scored(axs, tokenizer, task, rows, id_type="i", env=None):
    """The scores, and a 0 or 1 for each row that says whether its response was right."""
    axs.env |= env or {"NLTK_DATA": str(NLTK_DATA)}
    query = f"scored,task={task},{awkward.save(rows, axs.home, tokenizer, id_type)}"
    scores = axs.get(query, "accuracy_dict")
    lines = axs.path(query, "responses.jsonl").read_text().splitlines()
    return scores, "".join("01"[bool(json.loads(line)["correct"])] for line in lines)


def disagreements(rows, ours, theirs):
    return [row for row, a, b in zip(rows, ours, theirs, strict=False) if a != b]


def test_mixtral(axs, tiny_tokenizer):
    if problems := mbxp.probe(list(awkward.PROGRAMS), Options()):
        pytest.skip(" ".join(problems.values()))
    scores, verdicts = scored(axs, tiny_tokenizer, "mixtral", rows := awkward.mixtral())
    first = [row["dataset"] for row in rows].index("MBXP")
    assert disagreements(rows[first:], verdicts[first:], official("mixtral")["verdicts"]) == []
    assert list(scores.items()) == list(official("mixtral")["scores"].items())
    assert axs.get("scored", "mbxp_details")["php_passed_without_running"] == 1


@pytest.mark.parametrize("task", ["llama2", "llama3_1", "gptj"])
def test_the_rouge_tasks(axs, tiny_tokenizer, task):
    scores = scored(axs, tiny_tokenizer, task, awkward.llama2(), "q" if task == "gptj" else "i")[0]
    # Two of the scripts print their ROUGE scores as text.
    assert list(scores.items()) == [(k, float(v)) for k, v in official(task)["scores"].items()]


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
    scores = scored(axs, tiny_tokenizer, "llama3_1_405b", awkward.llama3_1_405b())[0]
    assert scores == pytest.approx(official("llama3_1_405b")["scores"], rel=1e-14)


def test_405b_without_punkt_gives_only_the_scores_that_do_not_need_it(axs, tiny_tokenizer):
    env = {"HOME": str(axs.home), "NLTK_DATA": "", "AXS_OFFLINE": "1"}
    scores = scored(axs, tiny_tokenizer, "llama3_1_405b", awkward.llama3_1_405b(), env=env)[0]
    if scores["gen_len"] and os.path.exists("/usr/share/nltk_data"):
        pytest.skip("punkt is installed system-wide")
    expected = official("llama3_1_405b")["scores"]
    for name in ("gen_len", "exact_match"):
        assert scores.pop(name) is None and expected.pop(name)
    assert scores == pytest.approx(expected, rel=1e-14)
