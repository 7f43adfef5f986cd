"""MLPerf Inference's rounds, as its submission checker knows them."""

from __future__ import annotations

from dataclasses import dataclass

from programs.protocol import Failure

SEED_NAMES = ("qsl_rng_seed", "sample_index_rng_seed", "schedule_rng_seed")
Benchmarks = dict[str, tuple[str, ...]]  # The names of each task. The first is the usual one.


@dataclass(frozen=True)
class Round:
    name: str
    seeds: tuple[int, int, int]
    benchmarks: Benchmarks
    # Where a submission keeps each kind of file.
    code_folder: str = "src"
    measurements_folder: str = "results"
    compliance_folder: str = "results"
    min_duration_ms: int = 600_000


_MIXTRAL: Benchmarks = {"mixtral": ("mixtral-8x7b",)}
_LLAMA2: Benchmarks = {"llama2": ("llama2-70b-99", "llama2-70b-99.9")}
_LLAMA3_1: Benchmarks = {"llama3_1": ("llama3.1-8b",)}
_OLD_LAYOUT = ("code", "measurements", "compliance")
_OLDEST_FIRST = (
    Round(
        "v5.0",
        (6023615788873153749, 15036839855038426416, 9933818062894767841),
        _MIXTRAL | _LLAMA2 | {"gptj": ("gptj-99", "gptj-99.9")},
        *_OLD_LAYOUT,
    ),
    Round(
        "v5.1",
        (1780908523862526354, 14771362308971278857, 18209322760996052031),
        _MIXTRAL | _LLAMA2 | _LLAMA3_1,
        *_OLD_LAYOUT,
    ),
    Round(
        "v6.0",
        (2465351861681999779, 14276810075590677512, 3936089224930324775),
        _MIXTRAL | _LLAMA2 | _LLAMA3_1,
    ),
    Round(
        "v6.1",
        (2085463073848966840, 2747215439041700203, 16159082839903944936),
        _LLAMA3_1 | {"llama2": ("llama2-70b-99.9",)},
    ),
)
ROUNDS = {known.name: known for known in _OLDEST_FIRST}


def round_for(task: str, name: str | None) -> Round:
    """By default, the newest that has the task."""
    having = [known.name for known in _OLDEST_FIRST if task in known.benchmarks]
    if name and name not in having:
        raise Failure(f"round {name} has no {task}. The newest that has is {having[-1]}.")
    return ROUNDS[name or having[-1]]


def share_of_reference(benchmark: str) -> float:
    """How much of each reference score a closed result must reach."""
    return 0.999 if benchmark.endswith("-99.9") else 0.99
