"""Latency by input length and output length, one request at a time."""

from __future__ import annotations

import itertools
import queue
import random
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from programs import imports
from programs.endpoint.check import check_endpoint
from programs.endpoint.parameters import ClientRequest
from programs.figures import LATENCY_TOLERANCE, Figure, figure
from programs.inputs import path_at_hand
from programs.llm.system import Prompt, System
from programs.llm.tokenizers import load_tokenizer, word_ids
from programs.models.check import check_model, context_of, require_one_model
from programs.protocol import (
    Failure,
    Need,
    ProgressMeter,
    caveat,
    read_request,
    read_request_to_check,
    write_result,
)
from programs.sut.system_entry import system_of
from programs.sut.user_system import open_user_system

Cell = tuple[int, int]
# Generates an exact number of tokens. Returns the seconds to the first and to the last token.
Generate = Callable[[list[int], int], tuple[float, float]]

_CHARTS = {"latency_ms": "Latency", "ttft_ms": None, "tpot_ms": "Time per output token"}


class ProfileRequest(TypedDict):
    framework: str
    model: Need
    model_path: str | None
    hf_model: str | None
    input_lengths: list[Any]
    output_lengths: list[Any]
    warmup_runs: int
    repeats: int
    sut_name: str | None


class TorchProfileRequest(ProfileRequest):
    device: str | None
    dtype: str


def main() -> None:
    if sys.argv[1:] == ["check"]:
        _check(read_request_to_check())
        return
    request = read_request()
    folder = Path(request["model"]["path"])
    start: Callable[..., AbstractContextManager[Generate]] = _on_users_system
    if request["framework"] == "openai":
        imports.for_text_alone()
        start = _on_endpoint
    elif request["framework"] == "torch":
        imports.for_running(folder)
        start = _on_torch
    cells, tokenizer = cells_of(request, context_of(folder)), load_tokenizer(folder)
    result: dict[str, Any] = {"sut_name": request["sut_name"] or socket.gethostname()}
    with start(request, cells, tokenizer, result) as generate:
        rows = profile(
            generate, cells, word_ids(tokenizer), request["warmup_runs"], request["repeats"]
        )
    if result.pop("is_buffered", False):
        rows = [row | {"tpot_ms": None} for row in rows]
    warnings = result.pop("warnings", [])
    figures = [listed for row in rows for listed in _figures(row)]
    write_result(result | {"cells": rows, "figures": figures}, warnings)


def cells_of(request: ProfileRequest, context: float) -> list[Cell]:
    axes = []
    for name, lengths, least in (
        ("input_lengths", request["input_lengths"], 1),
        ("output_lengths", request["output_lengths"], 2),
    ):
        if not lengths or not all(type(n) is int and n >= least for n in lengths):
            raise Failure(f"{name} takes whole numbers from {least} up, as {name}:=16:512.")
        axes.append(sorted(set(lengths)))
    if (longest := axes[0][-1] + axes[1][-1]) > context:
        raise Failure(
            f"{axes[0][-1]} input and {axes[1][-1]} output tokens make {longest}, but the model's "
            f"context is {context}. Give smaller input_lengths or output_lengths."
        )
    return list(itertools.product(axes[0], axes[1]))


def profile(
    generate: Generate, cells: list[Cell], words: list[int], warmup_runs: int, repeats: int
) -> list[dict[str, Any]]:
    """The largest cell runs first, so that an undeclared length limit fails the run at once."""
    rng, rows, done = random.Random(0), [], 0
    meter = ProgressMeter(sum(out for _, out in cells) * (warmup_runs + repeats), "tokens")
    for length, count in reversed(cells):
        runs = []
        for _ in range(warmup_runs + repeats):
            runs.append(_time(generate, rng.choices(words, k=length), count))
            meter.update(done := done + count)
        times = {name: _quartiles([run[name] for run in runs[warmup_runs:]]) for name in _CHARTS}
        rate = round(1000 * count / times["latency_ms"]["median"], 2)
        rows.append(
            {"input_length": length, "output_length": count, **times, "tokens_per_second": rate}
        )
    return rows[::-1]


def _time(generate: Generate, prompt: list[int], count: int) -> dict[str, float]:
    first, whole = (1000 * seconds for seconds in generate(prompt, count))
    return {"latency_ms": whole, "ttft_ms": first, "tpot_ms": (whole - first) / (count - 1)}


def _generate_on(system: System, ids: list[int], count: int) -> tuple[float, float]:
    moments: queue.SimpleQueue[float] = queue.SimpleQueue()

    def note(_: list[int]) -> None:
        moments.put(time.perf_counter())

    started = time.perf_counter()
    system.submit(Prompt(ids, lambda tokens: len(tokens) >= count), note, note)
    while not system.is_idle:
        system.step()
    return moments.get() - started, moments.get() - started


def _quartiles(times: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(times, n=4, method="inclusive")
    return {name: round(cut, 3) for name, cut in zip(("q1", "median", "q3"), cuts, strict=True)}


def _figures(row: dict[str, Any]) -> Iterator[Figure]:
    for name, chart in _CHARTS.items():
        yield from figure(
            f"{name} {row['input_length']}+{row['output_length']}",
            row[name] and row[name]["median"],
            "lower",
            tolerance=LATENCY_TOLERANCE,
            hardware_bound=True,
            chart=chart and f"{chart} (ms, median)",
            x=row["output_length"],
            x_name="tokens out",
            series=f"{row['input_length']} tokens in",
        )


def _check(request: Any) -> None:
    if request["framework"] == "openai":
        check_endpoint(request)
        if any(request[name] is not None for name in ("temperature", "top_p", "seed")):
            raise Failure(
                "a latency profile always decodes greedily. Leave temperature, top_p and seed out."
            )
        if sum(bool(request[name]) for name in ("model_path", "hf_model", "tokenizer_path")) != 1:
            raise Failure(
                "name the server's model, with one of model_path, hf_model and tokenizer_path."
            )
    elif request["framework"] == "torch":
        check_model(request)
    else:
        require_one_model(request)
        system_of(request).check(path_at_hand(request, "model", "model_path"))
    folder = path_at_hand(request, "model", "model_path", "tokenizer_path")
    cells = cells_of(request, context_of(folder) if folder else float("inf"))
    runs = request["warmup_runs"] + request["repeats"]
    print(
        f"{len(cells)} cells, {runs} runs of each: {runs * sum(out for _, out in cells)} tokens out"
    )


@contextmanager
def _on_torch(
    request: TorchProfileRequest, cells: list[Cell], tokenizer: Any, result: dict[str, Any]
) -> Iterator[Generate]:
    from programs.sut.model import choose_device, explaining_lack_of_memory
    from programs.sut.start import Limits, slow_run_warnings, start_system

    result["device"] = device = choose_device(request["device"])
    length, most = cells[-1]
    limits = Limits(min_new_tokens=most, max_new_tokens=most, longest_prompt=length, batch_size=1)
    path = Path(request["model"]["path"])
    result["warnings"] = slow_run_warnings(path, request["device"], request["dtype"], limits)

    with explaining_lack_of_memory():
        system = start_system(path, device, request["dtype"], limits, tokenizer.eos_token_id)
        yield partial(_generate_on, system)


@contextmanager
def _on_endpoint(
    request: ClientRequest, cells: list[Cell], tokenizer: Any, result: dict[str, Any]
) -> Iterator[Generate]:
    from programs.endpoint.start import open_endpoint, server_of

    def generate(ids: list[int], count: int) -> tuple[float, float]:
        call = endpoint.complete(Prompt(ids), range(count, count + 1))
        return call.ttft, call.latency

    server = server_of(request, sum(cells[-1]))
    with open_endpoint(request, server, tokenizer, range(cells[-1][1] + 1)) as endpoint:
        yield generate
    endpoint.accounts.require_agreeing_counts()
    result |= server.values
    if endpoint.is_buffered:
        message = "most responses arrived all at once, so TTFT is the latency and tpot_ms is null"
        result |= {"is_buffered": True, "warnings": [caveat(message)]}
    elif endpoint.bundled:
        message = "several tokens arrived at once, which raises the TTFT and lowers the TPOT"
        result["warnings"] = [caveat(message)]


@contextmanager
def _on_users_system(
    request: ProfileRequest, cells: list[Cell], tokenizer: Any, result: dict[str, Any]
) -> Iterator[Generate]:
    def generate(ids: list[int], count: int) -> tuple[float, float]:
        system.lengths = range(count, count + 1)
        return _generate_on(system, ids, count)

    most = cells[-1][1]
    with open_user_system(system_of(request), request, tokenizer, range(most, most + 1)) as system:
        yield generate
    result["warnings"] = list(map(caveat, system.warnings(is_timed=True)))
    result |= {"is_buffered": True} if system.is_unstreamed else {}
