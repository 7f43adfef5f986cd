"""Reads a result of MLCommons' endpoints client, and presents it as a LoadGen log."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import yaml

from programs.mlperf.detail_log import DetailLog
from programs.mlperf.performance import RATE_KEYS
from programs.protocol import Failure
from programs.submission.description import read_fields

SUMMARY = ("performance", "result_summary.json")
SCORES = ("accuracy", "accuracy_results.json")
_SCENARIOS = {"max_throughput": "Offline", "poisson": "Server"}  # By the client's load pattern.
_PERCENTILE_KEYS = {
    "latency": "result_{}.00_percentile_latency_ns",
    "ttft": "result_first_token_{}.00_percentile_latency_ns",
    "tpot": "result_time_per_output_token_{}.00_percentile_ns",
}


def as_detail_log(summary_path: Path, config_path: Path | None) -> DetailLog:
    """The client gives no verdict, so a run counts as VALID if it completed every request."""
    summary = read_fields(summary_path)
    try:
        values = _values(summary, _settings(config_path))
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Failure(
            f"{summary_path} is not a summary from the endpoints client: {error!r}."
        ) from None
    return DetailLog(values)


def read_scores(path: Path, name: str | None) -> dict[str, float]:
    """`name` is the name of the task's score, for a scorer that gives only a number."""
    results = read_fields(path)
    try:
        parts = [p for p in results["accuracy_scores"] if p.get("dataset_type") != "performance"]
        if not parts or any(p["score"] is None or p.get("complete") is False for p in parts):
            return {}
        if len(parts) > 1:  # Each dataset has its own scale and weight, so they are not merged.
            scores = {f"{p['dataset_name']}.{k}": v for p in parts for k, v in _named(p, "score")}
        else:
            scores = dict(_named(parts[0], name or "score"))
            if lengths := parts[0].get("output_sequence_lengths"):
                scores.setdefault("tokens_per_sample", lengths["avg"])
        count = sum(part.get("total_samples") or 0 for part in parts)
        return scores | ({"num-samples": count} if count else {})
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise Failure(
            f"{path} does not hold scores from the endpoints client: {error!r}."
        ) from None


def _named(part: dict[str, Any], name: str) -> list[tuple[str, float]]:
    scores = part["score"] if isinstance(part["score"], dict) else {name: part["score"]}
    return [(k, v if isinstance(v, int) else float(v)) for k, v in scores.items()]


def _settings(path: Path | None) -> dict[str, Any]:
    try:
        return dict(yaml.safe_load(path.read_bytes())["settings"]) if path else {}
    except (yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        raise Failure(f"cannot read the settings in {path}: {error}.") from None


def _values(summary: dict[str, Any], settings: dict[str, Any]) -> dict[str, object]:
    run = {**settings, **settings.get("runtime", {}), **(summary.get("run_config") or {})}
    pattern = run["load_pattern"]
    scenario = _SCENARIOS.get(pattern["type"], "SingleStream")
    if scenario == "SingleStream" and pattern.get("target_concurrency") not in (None, 1):
        raise ValueError("its fixed concurrency matches none of MLPerf's scenarios")
    completed, failed = summary["n_samples_completed"], summary["n_samples_failed"]
    rates = [summary["qps"], *([] if summary["tps"] is None else [summary["tps"]])]
    if not all(0 < number < math.inf for number in (completed, *rates)):
        raise ValueError("its completed samples, qps and tps must be above 0")
    is_complete = summary.get("complete", True) and completed == summary["n_samples_issued"]
    values = {
        "loadgen_version": f"endpoints {summary.get('version')}",
        "effective_scenario": scenario,
        "effective_target_qps": pattern.get("target_qps"),
        "effective_min_duration_ms": run.get("min_duration_ms"),
        "effective_sample_index_rng_seed": run.get("dataloader_random_seed"),
        "effective_schedule_rng_seed": run.get("scheduler_random_seed"),
        "requested_min_query_count": run.get("n_samples_to_issue"),
        "generated_query_count": completed,
        "generated_samples_per_query": 1,
        "result_validity": "VALID" if is_complete and not failed else "INVALID",
        "result_invalid_reason": f"{failed} requests failed" if failed else "it was cut short",
    }
    samples_key, tokens_key, *_ = RATE_KEYS[scenario]
    values |= {samples_key: float(summary["qps"]), tokens_key: summary["tps"]}
    for name, key in _PERCENTILE_KEYS.items():
        series = summary.get(name) or {}
        # The official checker uses the early-stopping estimates, if the client gives them.
        ranks = series.get("percentiles", {}) | {
            rank: time
            for rank, time in (series.get("early_stopping_percentiles") or {}).items()
            if time
        }
        values |= {key.format(n): ranks[f"{n}.0"] for n in (50, 90, 99) if f"{n}.0" in ranks}
    return values
