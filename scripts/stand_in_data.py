"""Stand-ins for MLPerf's datasets: their formats, numbers of rows and typical lengths.

The text is random words. Each row also gets the response that stand_in_server.py gives to it, and
that response is good enough to meet the task's targets.
"""

from __future__ import annotations

import hashlib
import json
import pickle
import re
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, cycle
from pathlib import Path
from typing import Any

import numpy
import pandas
from transformers import AutoTokenizer

from scripts.stand_in_server import Responses, key_of

STORAGE = "https://inference.mlcommons-storage.org"
Row = dict[str, Any]

_CNN_FRAME = (
    "Summarize the following news article in 128 tokens. Please output the summary only, without "
    "any other text.\n\nArticle:\n{}\n\nSummary:"
)
# A right answer and its test. C++ and TypeScript get few rows, since compiling takes seconds.
_MBXP = {
    "python": ("def add(a, b):\n    return a + b", "def check(f):\n    assert f(1, 2) == 3"),
    "javascript": ("function add(a, b) { return a + b; }", "if (add(1, 2) != 3) throw 1;"),
    "php": ("<?php function add($a, $b) { return $a + $b; }", "if (add(1, 2) != 3) exit(1);"),
    "ruby": ("def add(a, b)\n  a + b\nend", "\nraise unless add(1, 2) == 3"),
    "cpp": ("int add(int a, int b) { return a + b; }", "int main() { return add(1, 2) - 3; }"),
    "typescript": (
        "function add(a: number, b: number) { return a + b; }",
        'import * as assert from "assert"; assert.equal(add(1, 2), 3);',
    ),
}
_PROGRAM = "\n```python\nprint(2 * int(input()))\n```"


@dataclass(frozen=True)
class Lengths:
    mean: float
    most: int


class StandIns:
    """Writes a mirror of MLCommons' storage, LiveCodeBench's tests and the responses."""

    def __init__(self, folder: Path, tokenizer_path: str) -> None:
        self._folder = folder
        self._tokenizer = tokenizer = AutoTokenizer.from_pretrained(tokenizer_path)
        self._random = numpy.random.default_rng(0)
        texts = tokenizer.batch_decode([[token] for token in range(len(tokenizer))])
        words = [token for token, text in enumerate(texts) if re.fullmatch(" [a-z]{2,8}", text)]
        weights = 1 / numpy.arange(10, len(words) + 10)  # As in Zipf's law.
        prose = self._random.choice(words, 2_000_000, p=weights / weights.sum())
        prose[::18] = self._encode(".")[0]
        self._responses = Responses(prose.tolist(), texts, tokenizer.eos_token_id, {})

    def write(self, task: str) -> None:
        getattr(self, f"_{task}")()
        (self._folder / "responses.pkl").write_bytes(pickle.dumps(self._responses))

    def _gpt_oss(self) -> None:
        def rows(kinds: dict[str, int], prompts: Lengths, responses: Lengths) -> list[Row]:
            return self._reasoning_rows(kinds, prompts, responses, "input_tokens", "{}")

        kinds = {"aime25": 240, "gpqa_diamond": 990, "livecodebench_v6": 3165}
        timed = Lengths(1278, 10_240)
        files = {
            "acc_eval_ref": rows(kinds, Lengths(700, 3000), Lengths(10_000, 32_768)),
            "acc_eval_compliance_gpqa": rows({"gpqa_diamond": 990}, Lengths(400, 3000), timed),
            "perf_eval_ref": rows({"gpqa_diamond": 6396}, Lengths(5000, 15_330), timed),
        }
        self._publish("gpt-oss-data", {f"{name}.parquet": data for name, data in files.items()})

    def _deepseek_r1(self) -> None:
        kinds = {"aime1983": 932, "math500": 499, "gpqa": 198, "mmlu_pro": 2410}
        frame = self._tokenizer.apply_chat_template(
            [{"role": "user", "content": "{}"}], tokenize=False, add_generation_prompt=True
        )
        lengths = Lengths(800, 3140), Lengths(3886, 20_000)
        rows = self._reasoning_rows(kinds | {"livecodebench": 349}, *lengths, "tok_input", frame)
        name = "mlperf_deepseek_r1_dataset_4388_fp8_eval.pkl"
        self._publish("deepseek-r1-datasets-fp8-eval", {name: rows})

    def _llama3_1_405b(self) -> None:
        rows = []
        kinds = cycle(["rouge", "rouge", "niah_em", "qa_em"])
        for prompt, length in self._lengths(8313, Lengths(9400, 20_000), Lengths(684, 2000)):
            needle = str(uuid.UUID(bytes=self._random.bytes(16)))
            ending = "" if (kind := next(kinds)) == "rouge" else f" Answer: {needle}"
            text, ids, summary = self._exchange(prompt, length, ending)
            target = summary() if kind == "rouge" else needle
            rows.append({"input": text, "tok_input": ids, "gt_output": target, "metric": kind})
        name = "mlperf_llama3.1_405b_dataset_8313_processed_fp16_eval.pkl"
        self._publish("llama3-1-405b-dataset-8313", {name: rows})

    def _llama3_1(self) -> None:
        rows = self._summary_rows(13_368, Lengths(830, 2500), Lengths(122, 128), _CNN_FRAME)
        self._publish("llama3-1-8b-cnn-eval", {"cnn_eval.json": rows})

    def _llama2(self) -> None:
        rows = self._summary_rows(24_576, Lengths(230, 1024), Lengths(294, 1024), "{}")
        name = "open_orca_gpt4_tokenized_llama.sampled_24576.pkl.gz"
        self._publish("llama-2-70b-open-orca-dataset", {name: rows})

    def _mixtral(self) -> None:
        rows = []
        languages = cycle([*list(_MBXP)[:4] * 25, "cpp", "typescript"])
        lengths = self._lengths(15_000, Lengths(600, 2048), Lengths(203, 1024))
        for number, (prompt, length) in enumerate(lengths):
            kind, name = ("GSM8K", "OpenOrca", "MBXP")[number // 5000], str(number)
            ending, target = (" The answer is 18.", "18") if kind == "GSM8K" else ("", "")
            if kind == "MBXP":
                code, target = _MBXP[language := next(languages)]
                name, ending, length = f"{language}_add", f"{code}\n```\n", 0
            text, ids, summary = self._exchange(prompt, length, ending)
            row = {"dataset": kind, "id": name, "input": text, "tok_input": ids}
            rows.append(row | {"gt_output": target or summary()})
        name = "09292024_mixtral_15k_mintoken2_v1.pkl"
        self._publish("mixtral-8x7b-validation-dataset", {name: rows})

    def _summary_rows(self, rows: int, prompts: Lengths, ends: Lengths, frame: str) -> list[Row]:
        exchanges = (self._exchange(*n, "", frame) for n in self._lengths(rows, prompts, ends))
        return [{"input": text, "tok_input": ids, "output": out()} for text, ids, out in exchanges]

    def _reasoning_rows(
        self, kinds: dict[str, int], prompts: Lengths, responses: Lengths, column: str, frame: str
    ) -> list[Row]:
        rows: list[Row] = []
        problems = count()
        lengths = self._lengths(sum(kinds.values()), prompts, responses)
        for kind in (kind for kind, share in kinds.items() for _ in range(share)):
            if kind.startswith("livecodebench"):
                ending, target = _PROGRAM, str(next(problems) % 1055)
            elif kind == "math500":  # Equal, but spelt differently, so that the grader is asked.
                ending, target = f" \\boxed{{{len(rows)}.5}}", f"\\frac{{{2 * len(rows) + 1}}}{{2}}"
            else:
                ending, target = (" \\boxed{42}", "42") if "aime" in kind else (" Answer: B", "B")
            text, ids, _ = self._exchange(*next(lengths), ending, frame)
            rows.append({"text_input": text, column: ids, "ground_truth": target, "dataset": kind})
        tests = json.dumps([{"input": f"{n}\n", "output": f"{2 * n}\n"} for n in range(20)])
        lines = (json.dumps({"question_id": n, "public_test_cases": tests}) for n in range(1055))
        (self._folder / "livecodebench.jsonl").write_text("\n".join(lines))
        return rows

    def _exchange(
        self, prompt_length: int, response_length: int, ending: str, frame: str = "{}"
    ) -> tuple[str, list[int], Callable[[], str]]:
        """Return a prompt's text and ids, and a way to get a summary like its response."""
        prose, tail = self._responses.prose, self._encode(ending)
        start, reply = map(int, self._random.integers(len(prose) - 40_000, size=2))
        # Rows that end alike would get the same response.
        words = prose[start : start + prompt_length] + self._encode(f" {reply}")
        before, after = map(self._encode, frame.split("{}"))
        ids = [*before, *words, *after]
        end = reply + max(response_length - len(tail) - 1, 0)
        self._responses.by_prompt[key_of(ids)] = reply, end, tail
        shift = (end - reply) // 4
        return self._text(words), ids, lambda: self._text(prose[reply + shift : end + shift])

    def _lengths(self, rows: int, *kinds: Lengths) -> Iterator[tuple[int, int]]:
        """Log-normal lengths, which have the given mean after they are cut off at the most."""
        columns = []
        for kind in kinds:
            lengths = self._random.lognormal(sigma=0.8, size=rows)
            for _ in range(100):
                lengths *= kind.mean / lengths.clip(16, kind.most).mean()
            columns.append(lengths.clip(16, kind.most).round().astype(int).tolist())
        return zip(*columns, strict=True)

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))

    def _text(self, ids: list[int]) -> str:
        return "".join(map(self._responses.texts.__getitem__, ids))

    def _publish(self, listing: str, files: dict[str, list[Row]]) -> None:
        mirror, checksums = self._folder / "mirror", ""
        (mirror / "metadata").mkdir(parents=True, exist_ok=True)
        for name, rows in files.items():
            path, frame = mirror / name, pandas.DataFrame(rows, dtype=object)
            if path.suffix == ".json":
                frame.to_json(path, orient="records")
            else:
                (frame.to_parquet if path.suffix == ".parquet" else frame.to_pickle)(path)
            with path.open("rb") as file:
                checksums += f"{hashlib.file_digest(file, 'md5').hexdigest()}  {name}\n"
        (mirror / f"metadata/{listing}.uri").write_text(STORAGE)
        (mirror / f"metadata/{listing}.md5").write_text(checksums)
