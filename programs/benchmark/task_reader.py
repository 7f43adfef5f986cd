"""Builds a Task from its entry, and applies the rules that relate one key to another."""

from __future__ import annotations

import re
from dataclasses import fields, replace
from functools import partial
from typing import get_args

from programs.benchmark.task import (
    PLACEHOLDER,
    Bounds,
    Columns,
    MetricUse,
    Scenario,
    StopText,
    Task,
)
from programs.benchmark.task_keys import (
    BoundKeys,
    CategoryKeys,
    ColumnKeys,
    ComplianceKeys,
    DatasetKeys,
    MetricKeys,
    PerformanceKeys,
    ScenarioKeys,
    ScenarioName,
    StopKeys,
    TaskKeys,
    TaskOptions,
    TestName,
)
from programs.entries import Count, Value, suggestion
from programs.llm.system import Sampling
from programs.protocol import Request

# A Python format field or a Jinja expression.
_FORMAT_FIELD = r"\{ *[A-Za-z_]\w*([.\[:!][^\s{}]*)? *\}"
# Each latency limit's key in an entry, and in user.conf.
_LIMITS = {"ttft_ms": "ttft_latency", "tpot_ms": "tpot_latency", "latency_ms": "target_latency"}


def task_of(request: Request) -> Task:
    entry = Value.named_by(request, "task")
    assert entry is not None
    return read_task(entry)


def read_task(entry: Value) -> Task:
    for item in entry.at("metrics").items():
        if isinstance(item.raw, dict) and any(key.endswith(".py") for key in item.raw):
            raise item.error('write a function as "FILE.py:NAME", with no space after the colon.')
    keys = entry.read(TaskKeys)
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", keys.task_name):
        raise entry.at("task_name").error(
            "a task's name may contain only letters, digits, _, . and -."
        )
    columns, kinds, sampling = _columns(keys.columns), keys.kinds, keys.sampling
    if bool(kinds) != bool(columns.kind):
        place = entry.at("kinds" if kinds else "columns")
        raise place.error("`kinds` and `columns.kind` go together. Give both, or neither.")
    metrics = tuple(map(partial(_metric, kinds), keys.metrics, entry.at("metrics").items()))
    # Built-in metrics need a target. A user's metric needs one only if the task names it.
    names_target = "target" in map(str.lower, entry.at("columns").mapping())
    needs_target = any(names_target or not use.is_users for use in metrics)
    length = ["gen_len"] if any(use.name.lower() == "rouge" for use in metrics) else []
    usual_counts = (*length, "gen_num", "gen_tok_len", "tokens_per_sample")
    task = Task(
        **{option.name: getattr(keys, option.name) for option in fields(TaskOptions)},
        name=keys.task_name,
        entry=entry,
        names_a_tokenizer=keys.model is not None or keys.tokenizer is not None,
        quantized_weights=keys.quantized_weights or {},
        architecture=keys.architecture or {},
        columns=columns,
        requires_target=needs_target if keys.requires_target is None else keys.requires_target,
        uses_chat_template=keys.chat_template,
        is_harmony=keys.harmony,
        sampling=Sampling(**vars(sampling)) if sampling and sampling.temperature else None,
        stops=tuple(map(partial(_stop, kinds), keys.stop, entry.at("stop").items())),
        scenarios=_scenarios(keys, entry, keys.measures_tokens),
        metrics=metrics,
        better=keys.better or {},
        stated_directions=entry.at("better").mapping(),
        counts=usual_counts if keys.counts is None else keys.counts,
        decimals={"tokens_per_sample": 1} if keys.decimals is None else keys.decimals,
        repeats=keys.repeats or {},
    )
    task = _with_targets(task, keys, entry)
    _refuse_contradictions(task, entry)
    edge = _edge(task, keys.edge, entry.at("edge")) if keys.edge else None
    if keys.performance:
        task = replace(task, performance=_performance(task, keys.performance))
    return replace(task, edge=edge, compliance=_compliance(task, keys, entry))


def _edge(task: Task, keys: CategoryKeys, edge: Value) -> Task:
    task = replace(task, sample_count=keys.sample_count, dataset_md5s=keys.dataset_md5s)
    task = _with_targets(task, keys, edge)
    if edge.at("scenarios").is_given:
        task = replace(task, scenarios=_scenarios(keys, edge, task.measures_tokens))
    return replace(task, compliance=_compliance(task, keys, edge))


def _performance(task: Task, keys: PerformanceKeys) -> Task:
    if (most := keys.max_new_tokens or task.max_new_tokens) < task.min_new_tokens:
        place = task.entry.at("performance").at("max_new_tokens")
        raise place.error("performance.max_new_tokens is below min_new_tokens. Raise it.")
    task = _on_own_dataset(replace(task, max_new_tokens=most), keys)
    if keys.dataset is not None and not any(stop.kind for stop in task.stops):
        # A performance run scores no rows, so its dataset needs no kind column.
        return replace(task, kinds=(), columns=replace(task.columns, kind=None))
    return task


def _compliance(task: Task, category: CategoryKeys, place: Value) -> dict[str, Task]:
    """Each test is a performance run. TEST07 is scored, so it uses the accuracy run's rows."""
    timed, listed, tests = task.performance or task, category.compliance, {}
    for name in (name for name in get_args(TestName) if name in listed):
        test = place.at("compliance").at(name)
        if name == "TEST06":
            if test.mapping():
                raise test.error("TEST06 takes no settings. Remove them.")
            tests[name] = timed
            continue
        if not isinstance(listed, dict) or not (keys := listed[name]).targets:
            raise test.error(f"{name} needs `targets`, which decide whether it passes.")
        if name == "TEST09" and list(keys.targets) != ["tokens_per_sample"]:
            raise test.at("targets").error("TEST09 takes one target, which is tokens_per_sample.")
        base = replace(task, max_new_tokens=timed.max_new_tokens) if name == "TEST07" else timed
        tests[name] = _with_targets(_on_own_dataset(base, keys), keys, test)
    return tests


def _on_own_dataset(task: Task, keys: DatasetKeys) -> Task:
    if (keys.dataset, keys.sample_count, keys.dataset_md5s) == (None, None, None):
        return task
    return replace(task, sample_count=keys.sample_count, dataset_md5s=keys.dataset_md5s)


def _with_targets(task: Task, keys: ComplianceKeys, place: Value) -> Task:
    stated = place.at("targets").mapping()
    return replace(
        task,
        references=(keys.references or {}) if isinstance(keys, CategoryKeys) else {},
        targets={name: _bounds(v, stated[name]) for name, v in (keys.targets or {}).items()},
        stated_targets=place.at("references").mapping() | stated,
    )


def _refuse_contradictions(task: Task, entry: Value) -> None:
    if not task.prompt_columns:
        raise entry.at("prompt").error(
            'prompt is a template, but this one uses no column of the dataset. Write "Question: '
            '{COLUMN}", or name the column as columns: {prompt: COLUMN}.'
        )
    if unsupported := re.search(_FORMAT_FIELD, PLACEHOLDER.sub("", task.prompt)):
        raise entry.at("prompt").error(
            f"{unsupported[0]} would not be filled in. Write a plain {{COLUMN}}, or double the "
            "braces to keep them as text."
        )
    if task.columns.system in task.columns.named and not task.uses_chat_template:
        raise entry.at("columns").error(
            "a system message needs `chat_template: true`. Add that to the task."
        )
    if task.min_new_tokens > task.max_new_tokens:
        raise entry.at("min_new_tokens").error("min_new_tokens is above max_new_tokens. Lower it.")
    if task.beams > 1 and (task.sampling or task.stops):
        raise entry.at("beams").error(
            "beam search cannot be combined with `sampling` or `stop`. Remove `beams`, or remove "
            "those keys."
        )
    if task.repeats and not task.kinds:
        raise entry.at("repeats").error(
            "`repeats` gives a count for each kind of row, so the task needs `kinds` too."
        )
    for source in entry.at("sources").items():
        source.path()


def _bounds(target: float | BoundKeys, place: Value) -> Bounds:
    low, high = (target.min, target.max) if isinstance(target, BoundKeys) else (target, None)
    if (low is None and high is None) or (low is not None and high is not None and low > high):
        raise place.error("no score could meet this target. Write {min: LOW, max: HIGH}.")
    return low, high


def _columns(keys: ColumnKeys) -> Columns:
    def name(text: str | None, default: str = "") -> str:
        return default if text is None else text.strip().lower()

    return Columns(
        prompt=tuple(map(name, keys.prompt)) or ("prompt",),
        target=name(keys.target, "output"),
        system=name(keys.system, "system"),
        tokens=tuple(map(name, keys.tokens)),
        kind=name(keys.kind) or None,
        id=name(keys.id, "id"),
        named=tuple(name(text) for text in (keys.system, keys.id) if text is not None),
    )


def _require_kind(kind: str | None, place: Value, kinds: tuple[str, ...]) -> None:
    if kind is not None and kind not in kinds:
        advice = suggestion(kind, kinds) if kinds else "List it under `kinds`."
        raise place.at("kind").error(f"the task has no kind {kind}. {advice}")


def _metric(kinds: tuple[str, ...], keys: str | MetricKeys, place: Value) -> MetricUse:
    if isinstance(keys, str):
        return MetricUse(keys, None, place)
    _require_kind(keys.kind, place, kinds)
    return MetricUse(keys.name, keys.kind, place.at("name"), keys.into)


def _stop(kinds: tuple[str, ...], stop: str | StopKeys, place: Value) -> StopText:
    keys = StopKeys(stop) if isinstance(stop, str) else stop
    _require_kind(keys.kind, place, kinds)
    if not keys.text or "\\n" in keys.text:
        raise place.error(
            'a stop must be non-empty text. To put a line break in it, use double quotes: "\\n".'
        )
    return StopText(keys.text, keys.kind, keys.column.lower() or None, list(keys.ids), keys.scored)


def _scenarios(category: CategoryKeys, place: Value, measures_tokens: bool) -> dict[str, Scenario]:
    listed, scenarios = category.scenarios or ("Offline", "Server", "SingleStream"), {}
    for name in (name for name in get_args(ScenarioName) if name in listed):
        keys = listed[name] if isinstance(listed, dict) else ScenarioKeys()
        limits = [*_LIMITS] if measures_tokens else ["latency_ms"]
        limits = limits if name in ("Server", "Interactive") else []
        scenario = place.at("scenarios").at(name)
        scenario.fields(["loadgen_name", "allows_speculation", *limits])
        if limits and not measures_tokens:
            scenario.at("latency_ms").read_as(Count)  # Otherwise the scenario would have no limit.
        limits_ms = {_LIMITS[key]: getattr(keys, key) for key in limits}
        scenarios[name] = Scenario(keys.loadgen_name, limits_ms, keys.allows_speculation)
    return scenarios
