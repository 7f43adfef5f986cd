import hashlib
import json

import pytest

from programs.llm.system import Prompt
from programs.mlperf.journal import Journaled


class Answering:
    def __init__(self, answer):
        self._answer = answer

    def submit(self, prompt, on_first_token, on_finish):
        on_finish(self._answer)


def answer_of(answer, tokens, conditions):
    prompt, received = Prompt(tokens), []
    Journaled(Answering(answer), [prompt], conditions).submit(prompt, list, received.extend)
    return received


@pytest.mark.parametrize(
    ("tokens", "conditions", "expected"), [([1], "cpu", [7]), ([2], "cpu", [8]), ([1], "cuda", [8])]
)
def test_a_journal_answers_only_for_the_same_prompts_and_conditions(
    tmp_path, monkeypatch, tokens, conditions, expected
):
    monkeypatch.chdir(tmp_path)
    answer_of([7], [1], "cpu")
    assert answer_of([8], tokens, conditions) == expected


def test_a_journal_of_format_1_is_resumed_up_to_its_broken_last_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fingerprint = hashlib.sha256(b'["cpu", [[1, 2], [3]]]').hexdigest()
    header = json.dumps({"format": 1, "fingerprint": fingerprint})
    (tmp_path / "journal.jsonl").write_text(
        f'{header}\n{{"row": 1, "tokens": [7]}}\n{{"row": 0, "t'
    )
    journal = Journaled(Answering([8]), [Prompt([1, 2]), Prompt([3])], "cpu")
    assert {row: list(tokens) for row, tokens in journal.restored.items()} == {1: [7]}
