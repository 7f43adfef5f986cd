"""Sends a task's prompts to a server at a fixed concurrency or rate, without LoadGen."""

from __future__ import annotations

import math
import socket
import sys
from pathlib import Path
from typing import cast

from programs import imports
from programs.benchmark.prompts import make_prompts, synthetic_prompts
from programs.benchmark.task_reader import task_of
from programs.endpoint.parameters import ClientRequest
from programs.llm.system import Prompt
from programs.llm.tokenizers import Tokenizer, load_tokenizer
from programs.load.driver import Driver, Load
from programs.mlperf.check import check_run, server_lines
from programs.mlperf.requests import RunSettings
from programs.mlperf.workload import open_dataset, plan_and_rows
from programs.protocol import (
    Failure,
    Need,
    ProgressMeter,
    caveat,
    read_request,
    read_request_to_check,
    say,
    write_result,
)

REQUESTS_FILE = "requests.jsonl"
_DEFAULT_SECONDS, _WARMUP_AT_A_RATE = 60, 8
_TOLERATED_FAILURES = 0.01
_SYNTHETIC_PROMPTS, _SYNTHETIC_TOKENS = 4096, 4_000_000  # Above these limits, prompts are reused.


class LoadTestRequest(ClientRequest):
    dataset: Need | None
    input_length: int | None
    total_sample_count: int | None
    request_rate: float | None
    request_count: int | None
    duration_s: float | None
    warmup_requests: int | None
    ttft_limit_ms: float | None
    tpot_limit_ms: float | None
    latency_limit_ms: float | None
    sut_name: str | None


def main() -> None:
    if sys.argv[1:] == ["check"]:
        _check(read_request_to_check())
        return
    from programs.endpoint.findings import findings_of  # The check runs without these packages.
    from programs.endpoint.start import open_endpoint, server_of
    from programs.load.results import LoadVerdict, Results, figures_of

    imports.for_text_alone()
    request: LoadTestRequest = read_request()
    tokenizer = load_tokenizer(Path(request["model"]["path"]))
    prompts, lengths, warnings = _workload(request, tokenizer)
    concurrency, rate = request["concurrency"], request["request_rate"]
    server = server_of(request, max(len(prompt.tokens) for prompt in prompts) + lengths[-1])
    count, seconds, warmup = _extent(request)
    limits_ms = {
        "ttft": request["ttft_limit_ms"],
        "tpot": request["tpot_limit_ms"],
        "latency": request["latency_limit_ms"],
    }
    say(_describe(request))
    samples = prompts[0].sampling is not None
    with (
        open_endpoint(request, server, tokenizer, lengths, samples) as endpoint,
        open(REQUESTS_FILE, "w", encoding="utf-8") as file,
    ):
        endpoint.is_timed = True
        endpoint.prepare(prompts)
        driver, meter = Driver(endpoint, prompts, lengths), ProgressMeter(None, "requests")
        driver.run(
            Load(concurrency or _WARMUP_AT_A_RATE, count=warmup),
            lambda *_: None,
            lambda: meter.update(0, "warming up"),
        )
        endpoint.reset_statistics()
        results = Results(file, {name: ms / 1000 for name, ms in limits_ms.items() if ms})
        meter = ProgressMeter(count if count < math.inf else None, "requests")
        driver.run(
            Load(concurrency, rate, count, seconds),
            results.add,
            lambda: meter.update(results.count, results.progress),
        )
        endpoint.finish()

    main_error = next(iter(results.failures.most_common(1)), ("", 0))[0]
    if not results.succeeded:
        raise Failure(f"all {results.count} requests failed: {main_error}")
    endpoint.accounts.require_agreeing_counts()
    found = findings_of(endpoint, request, prompts, reports_latency=True)
    if failed := results.failures.total():
        is_tolerable = failed <= _TOLERATED_FAILURES * results.count
        (warnings if is_tolerable else found.invalid_because).append(
            f"{failed} of {results.count} requests failed, and are not in the rates: {main_error}"
        )
    performance: LoadVerdict = {
        **results.performance_dict(),
        "client_limited": found.is_client_limited,
        "validity": "INVALID" if found.invalid_because else "VALID",
        "invalid_because": found.invalid_because,
    }
    warnings += [f"this run is INVALID: {cause}" for cause in found.invalid_because]
    if missed := results.missed_by_our_delay:
        warnings.append(f"{missed} requests missed a limit by less than axs's own delay")
    result = {
        **server.values,
        **found.values,
        "sut_name": request["sut_name"] or socket.gethostname(),
        "performance_dict": performance,
        "figures": figures_of(
            performance, "request_rate" if rate else "concurrency", rate or concurrency or 0
        ),
    }
    caveats = list(map(caveat, warnings + found.warnings))
    write_result(result, caveats, dependencies=server.dependencies, packages=server.packages)


def _extent(request: LoadTestRequest) -> tuple[float, float, int]:
    """Return the request limit, the time limit in seconds, and the number of warm-up requests."""
    count, seconds, concurrency = (
        request["request_count"],
        request["duration_s"],
        request["concurrency"],
    )
    if not (count or seconds):
        count, seconds = (
            (max(4 * concurrency, 20), None) if concurrency else (None, _DEFAULT_SECONDS)
        )
    warmup = request["warmup_requests"]
    default_warmup = concurrency or _WARMUP_AT_A_RATE
    return count or math.inf, seconds or math.inf, default_warmup if warmup is None else warmup


def _describe(request: LoadTestRequest) -> str:
    count, seconds, warmup = _extent(request)
    rate, ends = request["request_rate"], [f"{count:.0f} requests", f"{seconds:g} s"]
    load = f"{rate:g} requests a second" if rate else f"{request['concurrency']} requests open"
    until = " or ".join(end for end in ends if not end.startswith("inf"))
    return f"{load}, for {until}, after {warmup} to warm up"


def _as_run(request: LoadTestRequest) -> RunSettings:
    """Return the settings of a LoadGen performance run that would read the same rows."""
    count, _, warmup = _extent(request)
    rows = count + warmup
    if length := request["input_length"]:
        rows = min(rows, max(_SYNTHETIC_TOKENS // length, 100), _SYNTHETIC_PROMPTS)
    is_counted = rows < math.inf and not request["total_sample_count"]
    settings = {
        "loadgen_mode": "PerformanceOnly",
        "loadgen_scenario": next(iter(task_of(request).scenarios)),
        "loadgen_query_count": int(rows) if is_counted else None,
    }
    return cast("RunSettings", dict.fromkeys(RunSettings.__annotations__) | request | settings)


def _workload(
    request: LoadTestRequest, tokenizer: Tokenizer
) -> tuple[list[Prompt], range, list[str]]:
    settings, need = _as_run(request), request["dataset"]
    dataset = need and open_dataset(settings, Path(need["path"]))
    plan, rows = plan_and_rows(settings, dataset)
    if length := request["input_length"]:
        prompts = synthetic_prompts(len(rows), length, tokenizer, plan.task)
    else:
        prompts = make_prompts(rows, tokenizer, plan.task)[0]
    return prompts, plan.response_lengths, dataset.warnings() if dataset else []


def _check(request: LoadTestRequest) -> None:
    concurrency = request["concurrency"]
    if bool(concurrency) == bool(request["request_rate"]):
        raise Failure("give either concurrency=N, to keep N requests open, or request_rate=R.")
    if (request["request_count"] or math.inf) < (concurrency or 0):
        raise Failure(
            f"request_count is below concurrency={concurrency}, so the test would never reach "
            "that concurrency. Raise request_count."
        )
    check_run(_as_run(request))
    print(_describe(request), *server_lines(request), sep="\n")
