"""Latency by input length and output length, one request at a time."""

from __future__ import annotations

import itertools
import json
import random
import re
import socket
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from programs import imports
from programs.endpoint.check import check_endpoint
from programs.figures import LATENCY_TOLERANCE, Figure, figure
from programs.inputs import path_at_hand
from programs.mlperf.prompts import OnTokens, Prompt, load_tokenizer
from programs.models.check import check_model, context_of
from programs.protocol import Failure, ProgressMeter, Request, read_request, write_result

Cell = tuple[int, int]
# Given a prompt and a count, it returns once exactly that many tokens have been generated.
Generate = Callable[[list[int], int, OnTokens], None]

_CHARTS = {"latency_ms": "Latency", "ttft_ms": None, "tpot_ms": "Time per output token"}


def main() -> None:
    if sys.argv[1:] == ["check"]:
        _check(json.load(sys.stdin))
        return
    request = read_request()
    folder = Path(request["model"]["path"])
    if is_remote := request["framework"] == "openai":
        imports.for_text_alone()
    else:
        imports.for_running(folder)
    cells, tokenizer = cells_of(request, context_of(folder)), load_tokenizer(folder)
    result = {"sut_name": request["sut_name"] or socket.gethostname()}
    with (_on_endpoint if is_remote else _on_torch)(request, cells, tokenizer, result) as generate:
        rows = profile(
            generate, cells, _words(tokenizer), request["warmup_runs"], request["repeats"]
        )
    write_result(result | {"cells": rows, "figures": [f for row in rows for f in _figures(row)]})


def cells_of(request: Request, context: float) -> list[Cell]:
    axes = []
    for name, least in (("input_lengths", 1), ("output_lengths", 2)):
        if not request[name] or not all(type(n) is int and n >= least for n in request[name]):
            raise Failure(f"{name} takes whole numbers from {least} up, as {name}:=16:512.")
        axes.append(sorted(set(request[name])))
    if (longest := axes[0][-1] + axes[1][-1]) > context:
        raise Failure(
            f"{axes[0][-1]} tokens in and {axes[1][-1]} out make {longest}, and the model's "
            f"context is {context}. Give smaller input_lengths or output_lengths."
        )
    return list(itertools.product(axes[0], axes[1]))


def profile(
    generate: Generate, cells: list[Cell], words: list[int], warmup_runs: int, repeats: int
) -> list[dict[str, Any]]:
    """The largest cell goes first, so that a limit which nothing told of shows at once."""
    chance, rows, done = random.Random(0), [], 0
    meter = ProgressMeter(sum(out for _, out in cells) * (warmup_runs + repeats), "tokens")
    for length, count in reversed(cells):
        runs = []
        for _ in range(warmup_runs + repeats):
            runs.append(_time(generate, chance.choices(words, k=length), count))
            meter.update(done := done + count)
        times = {name: _quartiles([run[name] for run in runs[warmup_runs:]]) for name in _CHARTS}
        rate = round(1000 * count / times["latency_ms"]["median"], 2)
        rows.append(
            {"input_length": length, "output_length": count, **times, "tokens_per_second": rate}
        )
    return rows[::-1]


def _time(generate: Generate, prompt: list[int], count: int) -> dict[str, float]:
    moments = [time.perf_counter()]
    generate(prompt, count, lambda _: moments.append(time.perf_counter()))
    whole, first = (1000 * (moment - moments[0]) for moment in (time.perf_counter(), moments[1]))
    return {"latency_ms": whole, "ttft_ms": first, "tpot_ms": (whole - first) / (count - 1)}


def _quartiles(times: list[float]) -> dict[str, float]:
    cuts = statistics.quantiles(times, n=4, method="inclusive")
    return {name: round(cut, 3) for name, cut in zip(("q1", "median", "q3"), cuts, strict=True)}


def _figures(row: dict[str, Any]) -> Iterator[Figure]:
    for name, chart in _CHARTS.items():
        yield from figure(
            f"{name} {row['input_length']}+{row['output_length']}",
            row[name]["median"],
            tolerance=LATENCY_TOLERANCE,
            hardware_bound=True,
            chart=chart and f"{chart} (ms, median)",
            x=row["output_length"],
            x_name="tokens out",
            series=f"{row['input_length']} tokens in",
        )


def _words(tokenizer: Any) -> list[int]:
    """Whole words, which keep their number if a server tokenises them again."""
    ids = [i for i in range(min(len(tokenizer), 5000)) if i not in tokenizer.all_special_ids]
    tokens = tokenizer.convert_ids_to_tokens(ids)
    return [
        i for i, t in zip(ids, tokens, strict=True) if re.fullmatch("[Ġ▁][a-z]+", t or "")
    ] or ids


def _check(request: Request) -> None:
    if request["framework"] == "openai":
        check_endpoint(request)
        if sum(bool(request[name]) for name in ("model_path", "hf_model", "tokenizer_path")) != 1:
            raise Failure(
                "name the server's model, with one of model_path, hf_model and tokenizer_path."
            )
    else:
        check_model(request)
    folder = path_at_hand(request, "model", "model_path", "tokenizer_path")
    cells = cells_of(request, context_of(folder) if folder else float("inf"))
    runs = request["warmup_runs"] + request["repeats"]
    print(
        f"{len(cells)} cells, {runs} runs of each: {runs * sum(out for _, out in cells)} tokens out"
    )


@contextmanager
def _on_torch(
    request: Request, cells: list[Cell], tokenizer: Any, result: dict[str, Any]
) -> Iterator[Generate]:
    from programs.sut.model import choose_device, explaining_lack_of_memory
    from programs.sut.start import Limits, start_system

    result["device"] = device = choose_device(request["device"])
    length, most = cells[-1]
    limits = Limits(min_new_tokens=most, max_new_tokens=most, longest_prompt=length, batch_size=1)

    def generate(ids: list[int], count: int, on_first_token: OnTokens) -> None:
        system.submit(
            Prompt(ids, lambda tokens: len(tokens) >= count), on_first_token, lambda _: None
        )
        while not system.is_idle:
            system.step()

    with explaining_lack_of_memory():
        path = Path(request["model"]["path"])
        system = start_system(path, device, request["dtype"], limits, tokenizer.eos_token_id)
        yield generate


@contextmanager
def _on_endpoint(
    request: Request, cells: list[Cell], tokenizer: Any, result: dict[str, Any]
) -> Iterator[Generate]:
    from programs.endpoint.start import open_endpoint

    def generate(ids: list[int], count: int, on_first_token: OnTokens) -> None:
        endpoint.counts.clear()
        tokens = endpoint.complete(Prompt(ids), range(count, count + 1), on_first_token)
        if (made := endpoint.counts["theirs"] or len(tokens)) != count:
            raise Failure(f"the server gave {made} tokens for {count}. It must honour ignore_eos.")

    with open_endpoint(request, tokenizer, range(cells[-1][1] + 1)) as endpoint:
        result["served_model"] = endpoint.dialect.model
        yield generate
