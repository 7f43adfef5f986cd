"""Converts a submitter's own `user.conf` into the equivalent `loadgen_*` parameters."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs.benchmark.round import Round
from programs.benchmark.task import Task
from programs.entries import suggestion
from programs.protocol import Failure

MAX_BYTES = 1 << 20
_DURATIONS = {"min_duration": "loadgen_min_duration_s", "max_duration": "loadgen_max_duration_s"}
_FLAGS = {
    "use_token_latencies": "loadgen_use_token_latencies",
    "coalesce_queries": "loadgen_server_coalesce_queries",
    "sample_concatenate_permutation": "loadgen_sample_concatenate_permutation",
}
_COUNTS = {
    "min_query_count": "loadgen_min_query_count",
    "max_query_count": "loadgen_max_query_count",
    "performance_sample_count_override": "loadgen_buffer_size",
}
_LIMITS = {key: f"loadgen_{key}" for key in ("ttft_latency", "tpot_latency", "target_latency")}
_PARAMETERS = {"target_qps": "loadgen_target_qps", **_DURATIONS, **_FLAGS, **_COUNTS, **_LIMITS}
_EXTENTS = ("loadgen_min_duration_s", "loadgen_query_count")
_ESSENTIAL = ("target_qps", "min_duration", "min_query_count")
_UNSET_BY_ZERO = (*_COUNTS, "max_duration")
_SCENARIOS = ("offline", "server", "singlestream", "multistream", "*")
_LINE = re.compile(r"(\S+)\.([^.\s]+)\.(\w+)\s*=\s*(\S+)")


@dataclass(frozen=True)
class _Line:
    place: str
    model: str
    scenario: str
    key: str
    value: float


def with_user_conf(settings: Any, task: Task, scenario: str, mlperf_round: Round | None) -> Any:
    """Return a run's `settings`, merged with those in the file at `user_conf_path`."""
    given = _parameters_in(Path(path := settings["user_conf_path"]), task, scenario)
    for name, value in given.items():
        if settings.get(name) not in (None, value):
            raise Failure(
                f"the query sets {name} to {settings[name]}, but {path} sets it to {value}. "
                "Give only one of them."
            )
    # A count in a query removes the minimum duration. A count in user.conf keeps it, as in LoadGen.
    is_timed = settings["loadgen_mode"] == "PerformanceOnly"
    has_extent = any(settings.get(name) is not None for name in _EXTENTS)
    if "loadgen_min_query_count" in given and mlperf_round and is_timed and not has_extent:
        given.setdefault("loadgen_min_duration_s", mlperf_round.min_duration_ms / 1000)
    return settings | given


def _parameters_in(path: Path, task: Task, scenario: str) -> dict[str, Any]:
    """Return the parameters set by the lines that LoadGen would apply to this task and scenario."""
    model = task.scenarios[scenario].loadgen_name or task.name
    scenario = "Server" if scenario == "Interactive" else scenario
    # As in LoadGen, a matching scenario outranks a matching model, and a later line wins a tie.
    own = (model.lower(), scenario.lower())
    ranks = [("*", "*"), (own[0], "*"), ("*", own[1]), own]
    every = _read(path)
    lines = [line for line in every if (line.model, line.scenario) in ranks]
    lines.sort(key=lambda line: ranks.index((line.model, line.scenario)))
    if not lines:
        raise Failure(
            f"no line of {path} applies to this run. Start the lines with {model}.{scenario}."
        )
    alike = {_letters(name) for name in (task.name, re.sub("-(interactive|edge)$", "", model))}
    for line in every:
        is_near = _letters(line.model) in alike and line.scenario in ("*", own[1])
        if is_near and line.key in _ESSENTIAL and line.key not in {taken.key for taken in lines}:
            raise Failure(
                f"{line.place}: LoadGen would ignore this line, since this run's model is {model}. "
                f"Give {model}.{scenario}.{line.key} too."
            )
    # axs always uses these values. Accept them, since submitters often copy them from mlperf.conf.
    fixed = {
        "target_latency_percentile": [99] if scenario == "Server" else [90],
        "target_duration": [0],
        "max_async_queries": [0],
        "accuracy_sample_count_override": [0, task.sample_count],
    }
    taken = {line.key: line for line in lines}.values()
    found = {_PARAMETERS[line.key]: _value(line) for line in taken if not _is_fixed(line, fixed)}
    return {name: value for name, value in found.items() if value is not None}


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _read(path: Path) -> list[_Line]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Failure(
                f"{path} is over {MAX_BYTES >> 20} MB, which is too large for a user.conf."
            )
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise Failure(f"cannot read {path} as UTF-8 text: {error}.") from None
    lines = []
    for number, whole in enumerate(text.splitlines(), 1):
        if content := whole.partition("#")[0].strip().lower():
            lines.append(_parse(content, f"{path}, line {number}"))
    return lines


def _parse(content: str, place: str) -> _Line:
    parts = _LINE.fullmatch(content)
    if not (parts and re.fullmatch(r"\+?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", parts[4], re.ASCII)):
        raise Failure(f"{place}: expected MODEL.SCENARIO.KEY = NUMBER, not {content[:80]!r}.")
    if parts[2] not in _SCENARIOS:
        hint = "For Interactive, write Server with the model name MODEL-interactive."
        hint = hint if parts[2] == "interactive" else suggestion(parts[2], _SCENARIOS)
        raise Failure(f"{place}: LoadGen has no scenario {parts[2]}. {hint}")
    return _Line(place, parts[1], parts[2], parts[3], float(parts[4]))


def _is_fixed(line: _Line, fixed: dict[str, Any]) -> bool:
    if line.key in fixed and line.value not in fixed[line.key]:
        raise Failure(f"{line.place}: axs always sets {line.key} itself. Remove the line.")
    if line.key.endswith("rng_seed"):
        raise Failure(f"{line.place}: seeds come from mlperf_round. Remove the line.")
    _require_known(line, [*_PARAMETERS, *fixed])
    return line.key in fixed


def _require_known(line: _Line, keys: Collection[str]) -> None:
    if line.key not in keys:
        raise Failure(
            f"{line.place}: axs does not support {line.key}. {suggestion(line.key, keys)}"
        )


def _value(line: _Line) -> Any:
    key, value = line.key, line.value
    if key == "target_qps" and math.isfinite(value):
        return value
    least, most = int(key in ("ttft_latency", "tpot_latency")), 1 if key in _FLAGS else 2**53
    if not (value.is_integer() and least <= value <= most):
        raise Failure(f"{line.place}: {key} must be a whole number from {least} to {most}.")
    if key in _UNSET_BY_ZERO and not value:
        return None
    return value / 1000 if key in _DURATIONS else bool(value) if key in _FLAGS else int(value)
