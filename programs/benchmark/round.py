"""A round of MLPerf Inference, from its entry. docs/extending.md describes each field."""

from __future__ import annotations

import re
from dataclasses import dataclass

from programs.entries import KEYS_OF_ANY_ENTRY, Value
from programs.protocol import Failure, Request

SEED_NAMES = ("qsl_rng_seed", "sample_index_rng_seed", "schedule_rng_seed")
FOLDER_NAME = re.compile(r"[A-Za-z0-9][\w.+-]{0,99}", re.ASCII)
_KEYS = (
    *(*KEYS_OF_ANY_ENTRY, "round_name", "seeds", "benchmarks", "min_duration_s"),
    *("submissions", "layout", "checker"),
)
_LAYOUT = {"code": "src", "measurements": "results", "compliance": "results"}


@dataclass(frozen=True)
class Round:
    name: str
    seeds: tuple[int, ...]
    benchmarks: dict[str, list[str]]  # The checker's names for each task, the usual one first.
    min_duration_ms: int
    takes_submissions: bool
    layout: dict[str, str]  # Where a submission keeps each kind of file.
    checker: Value

    def names_for(self, task: str) -> list[str]:
        return self.benchmarks.get(task.lower(), [])

    def names_in_category(self, task: str, is_edge: bool) -> list[str]:
        """A task with only one name uses that name in both categories."""
        names = self.names_for(task)
        return [name for name in names if name.endswith("-edge") == is_edge] or names


def round_of(request: Request) -> Round | None:
    """Return the request's round, or None if no round includes its task."""
    if (entry := Value.named_by(request, "mlperf_round")) is None:
        return None
    found = read_round(entry)
    if not found.names_for(task := request["task"]):
        raise Failure(
            f"round {found.name} has no {task} benchmark. Leave mlperf_round out to use the newest "
            f"round that has it, or add it to `benchmarks` in {entry.file}."
        )
    return found


def read_round(entry: Value) -> Round:
    fields = entry.fields(_KEYS)
    layout = fields["layout"].fields(_LAYOUT)
    return Round(
        name=fields["round_name"].text(),
        seeds=_seeds(fields["seeds"]),
        benchmarks=_benchmarks(fields["benchmarks"]),
        min_duration_ms=round(1000 * fields["min_duration_s"].number(default=600, least=0)),
        takes_submissions=fields["submissions"].flag(True),
        layout={kind: _folder(layout[kind], usual) for kind, usual in _LAYOUT.items()},
        checker=fields["checker"],
    )


def share_of_reference(benchmark: str) -> float:
    """The fraction of each reference score that a closed-division result must reach."""
    return 0.999 if benchmark.endswith("-99.9") else 0.99


def _seeds(seeds: Value) -> tuple[int, ...]:
    keys = [name.removesuffix("_rng_seed") for name in SEED_NAMES]
    given = list(seeds.fields(keys).values()) if isinstance(seeds.raw, dict) else seeds.items()
    if len(given) != len(keys) or any(seed.whole(0) >= 2**64 for seed in given):
        raise seeds.error(f"seeds must give three whole numbers below 2^64: {', '.join(keys)}.")
    return tuple(seed.whole(0) for seed in given)


def _benchmarks(benchmarks: Value) -> dict[str, list[str]]:
    if isinstance(benchmarks.raw, list):
        return {task.text().lower(): [_folder(task)] for task in benchmarks.items()}
    if not isinstance(benchmarks.raw, dict):
        raise benchmarks.error("benchmarks must list the round's tasks, as [TASK] or {TASK: NAME}.")
    return {
        task.lower(): list(map(_folder, names.items() or [names]))
        for task, names in benchmarks.mapping().items()
    }


def _folder(value: Value, default: str | None = None) -> str:
    if not FOLDER_NAME.fullmatch(name := value.text(default)):
        raise value.error(
            f"{name!r} is used as a folder name in a submission, so it may contain only letters, "
            "digits and the characters . _ + -"
        )
    return name
