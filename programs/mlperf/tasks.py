"""The benchmarks and the rounds, as MLCommons defines them."""

from __future__ import annotations

from dataclasses import dataclass

GSM8K, OPEN_ORCA, MBXP = KINDS = ("GSM8K", "OpenOrca", "MBXP")


@dataclass(frozen=True)
class Task:
    name: str
    loadgen_name: str
    rounds: tuple[str, ...]  # Oldest first.
    sample_count: int
    dataset_md5s: tuple[str, ...]
    columns: tuple[str, ...]  # Besides the prompt.
    target_column: str
    min_new_tokens: int
    keeps_eos: bool
    counts_repeats: bool  # Whether gen_num includes a sample that the log holds twice.
    references: dict[str, float]  # A run must reach 99% of each.
    length_bounds: dict[str, tuple[float, float]]
    max_new_tokens: int = 1024
    ttft_ms: int = 2000
    tpot_ms: int = 200

    @property
    def is_mixed(self) -> bool:
        """Whether its rows are of several kinds, each scored in its own way."""
        return "dataset" in self.columns


TASKS = {
    "mixtral": Task(
        name="mixtral",
        loadgen_name="mixtral-8x7b",
        rounds=("v5.1", "v6.0"),
        sample_count=15000,
        dataset_md5s=("ded6c711288c9bbca02929855557b8c1",),
        columns=("dataset", "id", "gt_output"),
        target_column="gt_output",
        min_new_tokens=2,
        keeps_eos=False,
        counts_repeats=True,
        references={
            "rouge1": 45.5989,
            "rouge2": 23.3526,
            "rougeL": 30.4608,
            "gsm8k": 73.66,
            "mbxp": 60.16,
        },
        length_bounds={"tokens_per_sample": (130.356, 160.49)},
    ),
    "llama2": Task(
        name="llama2",
        loadgen_name="llama2-70b",
        rounds=("v5.1", "v6.0", "v6.1"),
        sample_count=24576,
        dataset_md5s=("c247a315b9328365f66d2c2585b35cd4",),
        columns=("output",),
        target_column="output",
        min_new_tokens=1,
        keeps_eos=True,
        counts_repeats=False,
        references={"rouge1": 44.4312, "rouge2": 22.0352, "rougeL": 28.6162},
        length_bounds={"tokens_per_sample": (265.005, 323.895)},
    ),
}

SEED_NAMES = ("qsl_rng_seed", "sample_index_rng_seed", "schedule_rng_seed")
SEEDS = {
    "v5.1": (1780908523862526354, 14771362308971278857, 18209322760996052031),
    "v6.0": (2465351861681999779, 14276810075590677512, 3936089224930324775),
    "v6.1": (2085463073848966840, 2747215439041700203, 16159082839903944936),
}
