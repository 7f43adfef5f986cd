"""A test that LiveCodeBench's evaluator cannot parse fails its problem, and no other."""

import json

import pytest
from support import json_lines, write

from programs.protocol import Failure
from programs.scoring import livecodebench
from programs.scoring.answers import Answer, Options

ECHO = b"```python\ndef echo(x): return x\n```"


def problem(name, value):
    tests = [{"input": "1", "output": "1"}, {"input": value, "output": value}]
    return {
        "question_id": name,
        "public_test_cases": json.dumps(tests),
        "metadata": '{"func_name": "echo"}',
    }


def score(tmp_path, problems):
    path = write(tmp_path / "test.jsonl", json_lines(problems))
    answers = [Answer(n, ECHO, each["question_id"]) for n, each in enumerate(problems)]
    return livecodebench.score(answers, Options(sandbox=False, livecodebench_path=str(path)))


def test_only_the_unparsable_problems_fail_and_they_are_named(tmp_path):
    values = {"plain": "[2]", "long": "9" * 50_000, "longer": "9" * 50_001, "python": "'a'"}
    scores = score(tmp_path, [problem(*item) for item in values.items()])
    assert scores.by_row == {0: 100, 1: 100, 2: 0, 3: 0}
    assert scores.details == {
        "sandbox_used": "none",
        "livecodebench_details": {"unparsable_problems": ["longer", "python"]},
    }


@pytest.mark.parametrize(
    "problems",
    [
        [problem("good", "1"), problem("cut", "1") | {"private_test_cases": "eJxrYJm6"}],
        [problem("good", "1"), *(problem(name, "'a'") for name in "abcd")],
        [problem("only", "'a'")],
    ],
)
def test_a_damaged_file_is_no_low_score(tmp_path, problems):
    with pytest.raises(Failure):
        score(tmp_path, problems)
