"""The benchmarks, as MLCommons defines them."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

GSM8K, OPEN_ORCA, MBXP = KINDS = ("GSM8K", "OpenOrca", "MBXP")


@dataclass(frozen=True)
class Scenario:
    loadgen_name: str  # The model's name in LoadGen's own mlperf.conf.
    limits_ms: dict[str, int]  # The official latency limits, by their keys in user.conf.


@dataclass(frozen=True)
class Task:
    name: str
    scenarios: dict[str, Scenario]
    sample_count: int
    dataset_md5s: tuple[str, ...]
    references: dict[str, float]  # A run must reach 99% of each.
    length_bounds: dict[str, tuple[float, float | None]]
    max_new_tokens: int
    min_new_tokens: int = 1
    beams: int = 1
    prompt: str = "{input}"
    max_prompt_tokens: int | None = None
    columns: tuple[str, ...] = ("output",)  # Besides the input. The last is the target.
    keeps_eos: bool = True
    measures_tokens: bool = True
    reports_tokens: bool = False  # Whether its scores include gen_tok_len and tokens_per_sample.
    counts_repeats: bool = False  # Whether gen_num includes a sample that the log holds twice.
    edge: Task | None = None  # What SingleStream runs, if it has a dataset and targets of its own.

    @property
    def target_column(self) -> str:
        return self.columns[-1]

    @property
    def is_mixed(self) -> bool:
        """Whether its rows are of several kinds, each scored in its own way."""
        return "dataset" in self.columns

    def in_scenario(self, scenario: str) -> Task:
        return self.edge if self.edge and scenario == "SingleStream" else self

    def is_published_dataset(self, path: Path) -> bool:
        with path.open("rb") as file:
            md5 = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False))
        return md5.hexdigest() in self.dataset_md5s


def _token_limits(name: str, ttft_ms: int, tpot_ms: int) -> Scenario:
    return Scenario(name, {"ttft_latency": ttft_ms, "tpot_latency": tpot_ms, "target_latency": 0})


_MIXTRAL = Task(
    name="mixtral",
    scenarios={
        "Offline": Scenario("mixtral-8x7b", {}),
        "Server": _token_limits("mixtral-8x7b", 2000, 200),
    },
    sample_count=15000,
    dataset_md5s=("ded6c711288c9bbca02929855557b8c1",),
    references={
        "rouge1": 45.5989,
        "rouge2": 23.3526,
        "rougeL": 30.4608,
        "gsm8k": 73.66,
        "mbxp": 60.16,
    },
    length_bounds={"tokens_per_sample": (130.356, 160.49)},
    max_new_tokens=1024,
    min_new_tokens=2,
    columns=("dataset", "id", "gt_output"),
    keeps_eos=False,
    reports_tokens=True,
    counts_repeats=True,
)
_LLAMA2 = Task(
    name="llama2",
    scenarios={
        "Offline": Scenario("llama2-70b", {}),
        "Server": _token_limits("llama2-70b", 2000, 200),
        "Interactive": _token_limits("llama2-70b-interactive", 450, 40),
    },
    sample_count=24576,
    dataset_md5s=("c247a315b9328365f66d2c2585b35cd4",),
    references={"rouge1": 44.4312, "rouge2": 22.0352, "rougeL": 28.6162},
    length_bounds={"tokens_per_sample": (265.005, 323.895)},
    max_new_tokens=1024,
    reports_tokens=True,
)
_LLAMA3_1 = Task(
    name="llama3_1",
    scenarios={
        "Offline": Scenario("llama3_1-8b", {}),
        "Server": _token_limits("llama3_1-8b", 2000, 100),
        "Interactive": _token_limits("llama3_1-8b-interactive", 500, 30),
        "SingleStream": Scenario("llama3_1-8b-edge", {}),
    },
    sample_count=13368,
    dataset_md5s=("c41c613c17794d117899fdcdeeadbe3c",),
    references={"rouge1": 38.7792, "rouge2": 15.9075, "rougeL": 24.4957, "rougeLsum": 35.793},
    length_bounds={"gen_len": (7350879.6, 8984408.4)},
    max_new_tokens=128,
    prompt=(
        "Summarize the following news article in 128 tokens. Please output the summary only, "
        "without any other text.\n\nArticle:\n{input}\n\nSummary:"
    ),
)
_LLAMA3_1_EDGE = replace(
    _LLAMA3_1,
    sample_count=5000,
    dataset_md5s=("b9d994f8a8431c89f57b38d33b94a00d",),
    references={"rouge1": 39.06, "rouge2": 16.1147, "rougeL": 24.6375, "rougeLsum": 36.124},
    length_bounds={"gen_len": (2746001.7, 3356224.3)},
)
_GPTJ = Task(
    name="gptj",
    scenarios={
        "Offline": Scenario("gptj", {}),
        "Server": Scenario("gptj", {"target_latency": 20000}),
        "SingleStream": Scenario("gptj", {}),
    },
    sample_count=13368,
    dataset_md5s=(),  # MLCommons publishes a script that builds it, and no file.
    references={"rouge1": 42.9865, "rouge2": 20.1235, "rougeL": 29.9881},
    length_bounds={"gen_len": (3615190.2, None)},
    max_new_tokens=128,
    min_new_tokens=30,
    beams=4,
    prompt=(
        "Below is an instruction that describes a task, paired with an input that provides further "
        "context. Write a response that appropriately completes the request.\n\n### Instruction:\n"
        "Summarize the following news article:\n\n### Input:\n{input}\n\n### Response:"
    ),
    max_prompt_tokens=1919,
    measures_tokens=False,
)
TASKS = {
    task.name: task for task in (_MIXTRAL, _LLAMA2, replace(_LLAMA3_1, edge=_LLAMA3_1_EDGE), _GPTJ)
}
