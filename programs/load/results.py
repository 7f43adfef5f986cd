"""Records a load test's requests and computes its figures, which docs/load-tests.md defines."""

from __future__ import annotations

import json
import time
from array import array
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import IO, TypedDict

from programs.endpoint.call import Call
from programs.endpoint.watch import percentile
from programs.figures import LATENCY_TOLERANCE, SPEED_TOLERANCE, Figure, figure, validity_figure

_NAMES = {"ttft": "Time to first token", "tpot": "Time per output token", "latency": "Latency"}
_RECENT = 200


class Measurements(TypedDict):
    tokens_per_second: float
    samples_per_second: float
    tokens_per_second_per_user: float | None
    ttft_p50_ns: int | None
    ttft_p90_ns: int | None
    ttft_p99_ns: int | None
    tpot_p50_ns: int | None
    tpot_p90_ns: int | None
    tpot_p99_ns: int | None
    latency_p50_ns: int | None
    latency_p90_ns: int | None
    latency_p99_ns: int | None
    goodput: float
    request_count: int
    failed_requests: int
    duration_s: float


class LoadVerdict(Measurements):
    """A load test's `performance_dict`."""

    client_limited: bool
    validity: str
    invalid_because: list[str]


class Results:
    """`limits` maps "ttft", "tpot" and "latency" to their goodput limits, in seconds."""

    def __init__(self, file: IO[str], limits: dict[str, float]) -> None:
        self._file = file
        self._limits = limits
        self._times = {name: array("d") for name in _NAMES}
        self._started = self._ended = time.monotonic()
        self._tokens = self._good = 0
        self.failures: Counter[str] = Counter()
        self.count = self.missed_by_our_delay = 0

    @property
    def succeeded(self) -> int:
        return len(self._times["latency"])

    def add(self, row: int, call: Call) -> None:
        self.count += 1
        record: dict[str, object] = {"row": row, "issued_ns": _ns(call.issued_at - self._started)}
        if call.failure:
            self.failures[str(call.failure) if len(self.failures) < 100 else "others"] += 1
            self._file.write(json.dumps(record | {"error": str(call.failure)}) + "\n")
            return
        count = call.output_count or len(call.tokens or ())
        times = call.times(count)
        for name, seconds in times.items():
            self._times[name].append(seconds)
        is_good = all(times.get(name, 0) <= limit for name, limit in self._limits.items())
        delays = {"ttft": call.first_delay, "latency": call.last_delay}
        delays["tpot"] = call.last_delay / max(count - 1, 1)
        self.missed_by_our_delay += not is_good and all(
            times.get(name, 0) - delays[name] <= limit for name, limit in self._limits.items()
        )
        self._tokens += count
        self._good += is_good
        self._ended = max(self._ended, call.last_at)
        record |= {f"{name}_ns": _ns(times[name]) if name in times else None for name in _NAMES}
        record["input_tokens"] = call.input_count or len(call.prompt.tokens)
        record |= {"output_tokens": count, "is_good": is_good, "error": None}
        self._file.write(json.dumps(record) + "\n")

    def progress(self) -> str:
        parts = [f"{self._tokens / (time.monotonic() - self._started):,.0f} tokens/s"]
        for name in ("ttft", "tpot"):
            if recent := self._times[name][-_RECENT:]:
                parts.append(f"{name.upper()} {1000 * percentile(recent, 50):.1f} ms")
        failed = self.count - self.succeeded
        return ", ".join([*parts, f"{failed} failed"] if failed > 0 else parts)

    def performance_dict(self) -> Measurements:
        seconds = self._ended - self._started
        tpot = self._percentile_ns("tpot", 90)
        return {
            "tokens_per_second": round(self._tokens / seconds, 2),
            "samples_per_second": round(self.succeeded / seconds, 4),
            "tokens_per_second_per_user": round(1e9 / tpot, 2) if tpot else None,
            "ttft_p50_ns": self._percentile_ns("ttft", 50),
            "ttft_p90_ns": self._percentile_ns("ttft", 90),
            "ttft_p99_ns": self._percentile_ns("ttft", 99),
            "tpot_p50_ns": self._percentile_ns("tpot", 50),
            "tpot_p90_ns": self._percentile_ns("tpot", 90),
            "tpot_p99_ns": self._percentile_ns("tpot", 99),
            "latency_p50_ns": self._percentile_ns("latency", 50),
            "latency_p90_ns": self._percentile_ns("latency", 90),
            "latency_p99_ns": self._percentile_ns("latency", 99),
            "goodput": round(self._good / seconds, 4),
            "request_count": self.count,
            "failed_requests": self.failures.total(),
            "duration_s": round(seconds, 3),
        }

    def _percentile_ns(self, name: str, rank: int) -> int | None:
        return _ns(percentile(self._times[name], rank)) if self._times[name] else None


def figures_of(performance: LoadVerdict, axis: str, load: float) -> list[Figure]:
    """`axis` is the parameter that sets the load. A report joins tests that differ only in it."""
    is_drawn = performance["validity"] == "VALID"  # An INVALID test appears only in tables.
    per_user = performance["tokens_per_second_per_user"]
    timed = partial(figure, hardware_bound=True)
    figures = [
        *validity_figure(performance["validity"]),
        *timed(
            "tokens_per_second",
            performance["tokens_per_second"],
            "higher",
            tolerance=SPEED_TOLERANCE,
            chart="Throughput against per-user speed" if is_drawn and per_user else None,
            along=axis,
            x=per_user,
            x_name="tokens/s for each user (1 / p90 TPOT)",
            y_name="tokens/s, all users",
        ),
        *timed("tokens_per_second_per_user", per_user, "higher"),
        *timed(
            "samples_per_second",
            performance["samples_per_second"],
            "higher",
            tolerance=SPEED_TOLERANCE,
        ),
        *timed("goodput", performance["goodput"], "higher"),
        *figure("failed_requests", performance["failed_requests"], "lower", tolerance=0),
    ]
    by_name: Mapping[str, object] = performance
    for name, title in _NAMES.items():
        for rank in (50, 99):
            if isinstance(nanoseconds := by_name[f"{name}_p{rank}_ns"], int | float):
                figures += timed(
                    f"{name}_p{rank}_ms",
                    round(nanoseconds / 1e6, 3),
                    "lower",
                    tolerance=LATENCY_TOLERANCE if rank == 50 else None,  # Tails are too noisy.
                    chart=f"{title} against {axis}" if is_drawn else None,
                    series=f"p{rank}",
                    along=axis,
                    x=load,
                    x_name=axis,
                    y_name="ms",
                )
    return figures


def _ns(seconds: float) -> int:
    return round(seconds * 1e9)
