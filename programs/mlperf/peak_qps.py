"""Searches for the highest valid rate. Each trial is a cached run, and each rate follows from the
trials before it, so a search that was cut short retraces its steps at no cost.
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from typing import Any

from programs.asking import Conditions, axs, values_of
from programs.benchmark.round import round_of
from programs.benchmark.task_reader import task_of
from programs.figures import SPEED_TOLERANCE, figure
from programs.mlperf.forwarding import ask_for_run, check_conditions, run_conditions
from programs.mlperf.performance import QUERIES_FOR_EARLY_STOPPING
from programs.mlperf.requests import Workload
from programs.protocol import (
    Failure,
    caveat,
    read_request,
    read_request_to_check,
    say,
    write_result,
)

_PROBE_SAMPLES = 128
_OFFLINE_MARGIN = 1.05


class SearchRequest(Workload):
    loadgen_scenario: str
    start_qps: float | None
    precision: float
    max_trials: int


@dataclass(frozen=True)
class Trial:
    qps: float | None
    run: str
    verdict: dict[str, Any]

    @property
    def is_client_limited(self) -> bool:
        return bool(self.verdict.get("client_limited"))

    @property
    def is_valid(self) -> bool:
        return bool(self.verdict["validity"] == "VALID")


def main() -> None:
    if sys.argv[1:] == ["check"]:
        request: SearchRequest = read_request_to_check()
        if "Offline" not in (task := task_of(request)).scenarios:
            raise task.entry.error(
                "the search starts with an Offline run. Add that to `scenarios`."
            )
        rows = check_conditions(_base(request), request).rows
        print(f"up to {request['max_trials']} {request['loadgen_scenario']} runs, each cached")
        if rows:
            print(f"the dataset has {rows} rows")
        return
    request = read_request()
    search = Search(request)
    best = search.offline() if request["loadgen_scenario"] == "Offline" else search.server()
    run = axs("--quiet", "byname", best.run, ",", "own_data")
    qps = best.verdict["samples_per_second"] if best.qps is None else best.qps
    mlperf_round = round_of(request)
    result = {
        "qps": qps,
        "run_name": best.run,
        "sut_name": run["sut_name"],
        "mlperf_round": mlperf_round and mlperf_round.name,
        "submittable": not run["not_submittable_because"],
        "not_submittable_because": run["not_submittable_because"],
        "client_limited": search.trials[-1].is_client_limited,
        **({"hardware": run["hardware"]} if "hardware" in run else {}),
        "performance_dict": best.verdict,
        "figures": figure("qps", qps, tolerance=SPEED_TOLERANCE, hardware_bound=True)
        + run["figures"],
        "trials": [
            {"qps": t.qps, "validity": t.verdict["validity"], "run_name": t.run}
            for t in search.trials
        ],
    }
    write_result(result, list(map(caveat, search.warnings)), dependencies=search.runs)


class Search:
    def __init__(self, request: SearchRequest) -> None:
        self._request = request
        self._conditions = _base(request)
        self.trials: list[Trial] = []
        self.runs: dict[str, str] = {}
        self.warnings: list[str] = []

    def offline(self) -> Trial:
        """There, the rate only sizes the query, which must keep the system busy long enough."""
        qps = self._request["start_qps"]
        while not (trial := self._try(qps)).is_valid:
            self._require_cause(trial, "minimum duration")
            if len(self.trials) == self._request["max_trials"]:
                raise Failure("every trial ended before the minimum duration. Raise start_qps.")
            qps = rounded_rate(_OFFLINE_MARGIN * trial.verdict["samples_per_second"])
        return Trial(None, trial.run, trial.verdict)

    def server(self) -> Trial:
        qps: float | None = self._first_rate()
        while qps and len(self.trials) < self._request["max_trials"]:
            if (trial := self._try(qps)).is_client_limited:
                return self._best_below(trial)
            if not trial.is_valid:
                self._require_cause(trial, "limit")
            qps = next_rate(
                {t.qps: t.is_valid for t in self.trials if t.qps}, self._request["precision"]
            )
        if not (valid := [trial for trial in self.trials if trial.is_valid]):
            last = self.trials[-1]
            raise Failure(
                f"no rate was valid. At {last.qps:g} a second: "
                f"{'; '.join(last.verdict['invalid_because'])}. Try a lower start_qps."
            )
        if qps:
            self.warnings.append("the search reached max_trials, so a higher rate may be valid")
        return max(valid, key=lambda trial: trial.qps or 0)

    def _best_below(self, limited: Trial) -> Trial:
        """Further trials would measure axs, and not the server."""
        causes = "; ".join(c for c in limited.verdict["invalid_because"] if "client" in c)
        message = (
            f"the search stopped at {limited.qps:g} a second, where axs's client was the limit: "
            f"{causes or 'its concurrency held requests back'}"
        )
        if not (valid := [trial for trial in self.trials[:-1] if trial.is_valid]):
            raise Failure(f"{message}. No lower rate was valid; try a lower start_qps.")
        self.warnings.append(f"{message}. The server may take more")
        return max(valid, key=lambda trial: trial.qps or 0)

    def _first_rate(self) -> float:
        """Half of what a short Offline run manages. That run also tells the dataset's size."""
        kept = {k: v for k, v in self._conditions.items() if not k.startswith("loadgen_")}
        short = {"loadgen_mode": "PerformanceOnly", "loadgen_query_count": _PROBE_SAMPLES}
        self.runs["probe"] = name = ask_for_run(kept | short, self._request)
        probe = values_of(name, "performance_dict", "dataset_rows")
        fewest = QUERIES_FOR_EARLY_STOPPING["Server"]
        if (self._request["total_sample_count"] or probe["dataset_rows"]) < fewest:
            self._conditions.setdefault("loadgen_min_query_count", fewest)
        return self._request["start_qps"] or rounded_rate(
            probe["performance_dict"]["samples_per_second"] / 2
        )

    def _try(self, qps: float | None) -> Trial:
        name = ask_for_run(self._conditions | {"loadgen_target_qps": qps}, self._request)
        trial = Trial(qps, name, values_of(name, "performance_dict")["performance_dict"])
        self.trials.append(trial)
        self.runs[f"trial_{len(self.trials)}"] = name
        say(f"trial {len(self.trials)}, at {qps or 1:g} a second: {trial.verdict['validity']}")
        return trial

    def _require_cause(self, trial: Trial, curable: str) -> None:
        causes = trial.verdict["invalid_because"]
        if not any(curable in cause for cause in causes):
            raise Failure(f"another rate would not make {trial.run} valid: {'; '.join(causes)}.")


def next_rate(verdicts: dict[float, bool], precision: float) -> float | None:
    """Double or halve until both verdicts are seen, then bisect. None once that is close enough."""
    low = max((qps for qps, is_valid in verdicts.items() if is_valid), default=0)
    high = min((qps for qps, is_valid in verdicts.items() if not is_valid), default=0)
    if not (low and high):
        return rounded_rate(2 * low or high / 2)
    middle = rounded_rate(math.sqrt(low * high))
    return middle if high > low * (1 + precision) and middle not in verdicts else None


def _base(request: SearchRequest) -> Conditions:
    timed = {"loadgen_mode": "PerformanceOnly", "loadgen_scenario": request["loadgen_scenario"]}
    return run_conditions(request) | timed


def rounded_rate(qps: float) -> float:
    return float(f"{qps:.3g}")
