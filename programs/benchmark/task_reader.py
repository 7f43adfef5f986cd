"""Reads a task's entry into a Task, reporting each mistake with its file and line."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, cast

from programs.benchmark.task import (
    COMPLIANCE_TESTS,
    COUNTS,
    PLACEHOLDER,
    REPEATED_SAMPLES,
    Bounds,
    Columns,
    MetricUse,
    ReferenceProgram,
    Scenario,
    StopText,
    Task,
)
from programs.entries import KEYS_OF_ANY_ENTRY, Value, suggestion
from programs.figures import DIRECTIONS, Direction
from programs.llm.system import Sampling
from programs.protocol import Request

Fields = dict[str, Value]

_DATASET_KEYS = ("dataset", "sample_count", "dataset_md5s")
_EDGE_KEYS = (*_DATASET_KEYS, "references", "targets", "scenarios", "compliance")
KEYS = (
    *(*KEYS_OF_ANY_ENTRY, *_EDGE_KEYS, "task_name", "published_as", "reference_program", "edge"),
    *("performance", "demo_dataset", "columns", "kinds", "kind_is_substring", "requires_target"),
    *("model", "tokenizer", "prompt", "chat_template", "harmony", "repeats_bos"),
    *("max_prompt_tokens", "min_new_tokens", "max_new_tokens", "beams", "sampling", "stop"),
    *("keeps_end_token", "measures_tokens", "metrics", "counts", "decimals", "repeats", "better"),
    *("demo_max_new_tokens", "repeated_samples", "weight_count", "allows_sampling"),
    *("cleans_up_spaces", "quantized_weights", "architecture", "requirements", "sources"),
)
_SCENARIOS = ("Offline", "Server", "Interactive", "SingleStream")
# A Python format field or a Jinja expression.
_FORMAT_FIELD = r"\{ *[A-Za-z_]\w*([.\[:!][^\s{}]*)? *\}"
_USUAL_SCENARIOS = ("Offline", "Server", "SingleStream")
# Each limit's key in an entry and in user.conf, and its default, which is Llama 2's.
_LIMITS = (
    ("ttft_ms", "ttft_latency", 2000),
    ("tpot_ms", "tpot_latency", 200),
    ("latency_ms", "target_latency", 0),
)


def task_of(request: Request) -> Task:
    entry = Value.named_by(request, "task")
    assert entry is not None
    return read_task(entry)


def read_task(entry: Value) -> Task:
    fields = entry.fields(KEYS)
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]*", name := fields["task_name"].text()):
        raise fields["task_name"].error(
            "a task's name may contain only letters, digits, _, . and -."
        )
    columns = _columns(fields["columns"])
    kinds = tuple(item.text() for item in fields["kinds"].items())
    if bool(kinds) != bool(columns.kind):
        place = fields["kinds"] if kinds else fields["columns"]
        raise place.error("`kinds` and `columns.kind` go together. Give both, or neither.")
    metrics = tuple(_metric(item, kinds) for item in fields["metrics"].items())
    measures_tokens = fields["measures_tokens"].flag(True)
    directions = fields["better"].mapping()
    task = Task(
        name=name,
        entry=entry,
        published_as=fields["published_as"].optional_text(),
        reference_program=_reference_program(fields["reference_program"]),
        names_a_tokenizer=fields["model"].is_given or fields["tokenizer"].is_given,
        weight_count=fields["weight_count"].optional_whole(1),
        quantized_weights=_whole_numbers(fields["quantized_weights"], 1, default={}),
        architecture=_whole_numbers(fields["architecture"], 1, default={}),
        columns=columns,
        kinds=kinds,
        kind_is_substring=fields["kind_is_substring"].flag(False),
        requires_target=fields["requires_target"].flag(_needs_target(metrics, fields["columns"])),
        prompt=fields["prompt"].text("{prompt}"),
        uses_chat_template=fields["chat_template"].flag(False),
        is_harmony=fields["harmony"].flag(False),
        repeats_bos=fields["repeats_bos"].flag(False),
        max_prompt_tokens=fields["max_prompt_tokens"].optional_whole(1),
        min_new_tokens=fields["min_new_tokens"].whole(1, default=1),
        max_new_tokens=fields["max_new_tokens"].whole(2, default=1024),
        demo_max_new_tokens=fields["demo_max_new_tokens"].optional_whole(2),
        beams=fields["beams"].whole(1, default=1),
        sampling=_sampling(fields["sampling"]),
        allows_sampling=fields["allows_sampling"].flag(True),
        stops=tuple(_stop(item, kinds) for item in fields["stop"].items()),
        keeps_end_token=fields["keeps_end_token"].flag(True),
        scenarios=_scenarios(fields["scenarios"], measures_tokens),
        measures_tokens=measures_tokens,
        cleans_up_spaces=fields["cleans_up_spaces"].flag(False),
        metrics=metrics,
        better={k: cast(Direction, v.choice(DIRECTIONS)) for k, v in directions.items()},
        stated_directions=directions,
        counts=_counts(fields["counts"], metrics),
        decimals=_whole_numbers(fields["decimals"], 0, default={"tokens_per_sample": 1}),
        repeats=_whole_numbers(fields["repeats"], 1, default={}),
        repeated_samples=fields["repeated_samples"].choice(REPEATED_SAMPLES, "ignored"),
        **_dataset(fields),
        **_targets(fields),
    )
    _refuse_contradictions(task, fields)
    edge = _edge(task, fields["edge"]) if fields["edge"].is_given else None
    if fields["performance"].is_given:
        task = replace(task, performance=_performance(task, fields["performance"]))
    return replace(task, edge=edge, compliance=_compliance(task, fields["compliance"]))


def _edge(task: Task, edge: Value) -> Task:
    fields = edge.fields(_EDGE_KEYS)
    task = replace(task, **_dataset(fields), **_targets(fields))
    if fields["scenarios"].is_given:
        task = replace(task, scenarios=_scenarios(fields["scenarios"], task.measures_tokens))
    return replace(task, compliance=_compliance(task, fields["compliance"]))


def _performance(task: Task, performance: Value) -> Task:
    fields = performance.fields((*_DATASET_KEYS, "max_new_tokens"))
    most = fields["max_new_tokens"].whole(max(task.min_new_tokens, 2), task.max_new_tokens)
    task = _on_own_dataset(replace(task, max_new_tokens=most), fields)
    if fields["dataset"].is_given and not any(stop.kind for stop in task.stops):
        # A performance run scores no rows, so its dataset needs no kind column.
        return replace(task, kinds=(), columns=replace(task.columns, kind=None))
    return task


def _compliance(task: Task, compliance: Value) -> dict[str, Task]:
    """Each test is a performance run. TEST07 is scored, so it uses the accuracy run's rows."""
    timed = task.performance or task
    if not compliance.is_given:
        return {"TEST06": timed}
    tests = {}
    for name, test in _listed(compliance, COMPLIANCE_TESTS).items():
        fields = test.fields((*_DATASET_KEYS, "targets") if name != "TEST06" else ())
        base = replace(task, max_new_tokens=timed.max_new_tokens) if name == "TEST07" else timed
        if fields and not fields["targets"].mapping():
            raise test.error(f"{name} needs `targets`, which decide whether it passes.")
        if name == "TEST09" and list(fields["targets"].mapping()) != ["tokens_per_sample"]:
            raise fields["targets"].error("TEST09 takes one target, which is tokens_per_sample.")
        tests[name] = replace(_on_own_dataset(base, fields), **_targets(fields)) if fields else base
    return tests


def _on_own_dataset(task: Task, fields: Fields) -> Task:
    is_own = any(fields[key].is_given for key in _DATASET_KEYS)
    return replace(task, **_dataset(fields)) if is_own else task


def _refuse_contradictions(task: Task, fields: Fields) -> None:
    if not task.prompt_columns:
        raise fields["prompt"].error(
            'prompt is a template, but this one uses no column of the dataset. Write "Question: '
            '{COLUMN}", or name the column as columns: {prompt: COLUMN}.'
        )
    if unsupported := re.search(_FORMAT_FIELD, PLACEHOLDER.sub("", task.prompt)):
        raise fields["prompt"].error(
            f"{unsupported[0]} would not be filled in. Write a plain {{COLUMN}}, or double the "
            "braces to keep them as text."
        )
    if task.columns.system in task.columns.named and not task.uses_chat_template:
        raise fields["columns"].error(
            "a system message needs `chat_template: true`. Add that to the task."
        )
    if task.min_new_tokens > task.max_new_tokens:
        raise fields["min_new_tokens"].error("min_new_tokens is above max_new_tokens. Lower it.")
    if task.beams > 1 and (task.sampling or task.stops):
        raise fields["beams"].error(
            "beam search cannot be combined with `sampling` or `stop`. Remove `beams`, or remove "
            "those keys."
        )
    if task.repeats and not task.kinds:
        raise fields["repeats"].error(
            "`repeats` gives a count for each kind of row, so the task needs `kinds` too."
        )
    for source in fields["sources"].items():
        source.path()


def _dataset(fields: Fields) -> dict[str, Any]:
    md5s = fields["dataset_md5s"]
    return {
        "sample_count": fields["sample_count"].optional_whole(1),
        "dataset_md5s": tuple(item.text() for item in md5s.items()) if md5s.is_given else None,
    }


def _targets(fields: Fields) -> dict[str, Any]:
    references = fields["references"].mapping() if "references" in fields else {}
    targets = fields["targets"].mapping()
    return {
        "references": {name: value.number() for name, value in references.items()},
        "targets": {name: _bounds(value) for name, value in targets.items()},
        "stated_targets": references | targets,
    }


def _counts(counts: Value, metrics: tuple[MetricUse, ...]) -> tuple[str, ...]:
    if counts.is_given:
        return tuple(item.choice(COUNTS) for item in counts.items())
    length = ["gen_len"] if any(use.name.lower() == "rouge" for use in metrics) else []
    return (*length, "gen_num", "gen_tok_len", "tokens_per_sample")


def _whole_numbers(numbers: Value, least: int, default: dict[str, int]) -> dict[str, int]:
    given = {name: value.whole(least) for name, value in numbers.mapping().items()}
    return given if numbers.is_given else default


def _bounds(target: Value) -> Bounds:
    if not isinstance(target.raw, dict):
        return target.number(), None
    low, high = (v.number() if v.is_given else None for v in target.fields(("min", "max")).values())
    if (low is None and high is None) or (low is not None and high is not None and low > high):
        raise target.error("no score could meet this target. Write {min: LOW, max: HIGH}.")
    return low, high


def _columns(columns: Value) -> Columns:
    fields = columns.fields(("prompt", "target", "system", "tokens", "kind", "id"))

    def name(value: Value, default: str = "") -> str:
        return value.text(default).strip().lower()

    return Columns(
        prompt=tuple(map(name, fields["prompt"].items())) or ("prompt",),
        target=name(fields["target"], "output"),
        system=name(fields["system"], "system"),
        tokens=tuple(map(name, fields["tokens"].items())),
        kind=name(fields["kind"]) or None,
        id=name(fields["id"], "id"),
        named=tuple(name(fields[key]) for key in ("system", "id") if fields[key].is_given),
    )


def _needs_target(metrics: tuple[MetricUse, ...], columns: Value) -> bool:
    """Built-in metrics need a target. A user's metric needs one only if the task names it."""
    is_named = "target" in map(str.lower, columns.mapping())
    return any(is_named or not metric.is_users for metric in metrics)


def _kind(value: Value, kinds: tuple[str, ...]) -> str | None:
    if value.is_given and value.text() not in kinds:
        advice = suggestion(value.text(), kinds) if kinds else "List it under `kinds`."
        raise value.error(f"the task has no kind {value.raw}. {advice}")
    return value.optional_text()


def _metric(item: Value, kinds: tuple[str, ...]) -> MetricUse:
    if not isinstance(item.raw, dict):
        return MetricUse(item.text(), None, item)
    if len(item.raw) == 1 and next(iter(item.raw)).endswith(".py"):
        raise item.error('write a function as "FILE.py:NAME", with no space after the colon.')
    name, kind, into = item.fields(("name", "kind", "into")).values()
    return MetricUse(name.text(), _kind(kind, kinds), name, into.optional_text())


def _stop(item: Value, kinds: tuple[str, ...]) -> StopText:
    if isinstance(item.raw, dict):
        fields = item.fields(("text", "kind", "column", "ids", "scored"))
        stop = StopText(
            fields["text"].text(),
            _kind(fields["kind"], kinds),
            fields["column"].text("").lower() or None,
            [token.whole(0) for token in fields["ids"].items()],
            fields["scored"].flag(False),
        )
    else:
        stop = StopText(item.text(), None, None, [], False)
    if not stop.text or "\\n" in stop.text:
        raise item.error(
            'a stop must be non-empty text. To put a line break in it, use double quotes: "\\n".'
        )
    return stop


def _sampling(sampling: Value) -> Sampling | None:
    fields = sampling.fields(("temperature", "top_p", "top_k", "seed"))
    if not 0 < (top_p := fields["top_p"].number(default=1)) <= 1:
        raise fields["top_p"].error("top_p must be above 0, and at most 1.")
    temperature = fields["temperature"].number(default=1 if sampling.is_given else 0, least=0)
    top_k, seed = (fields[key].whole(0, default=0) for key in ("top_k", "seed"))
    return Sampling(temperature, top_p, top_k, seed) if temperature else None


def _listed(names: Value, known: tuple[str, ...]) -> Fields:
    """A list of names, or a mapping in which a name may have no value."""
    if not isinstance(names.raw, dict):
        names = replace(names, raw=dict.fromkeys(item.text() for item in names.items()))
    listed = {name.lower() for name in names.raw}
    return {name: value for name, value in names.fields(known).items() if name.lower() in listed}


def _scenarios(scenarios: Value, measures_tokens: bool) -> dict[str, Scenario]:
    listed = _listed(replace(scenarios, raw=scenarios.raw or list(_USUAL_SCENARIOS)), _SCENARIOS)
    return {name: _scenario(name, value, measures_tokens) for name, value in listed.items()}


def _scenario(name: str, scenario: Value, measures_tokens: bool) -> Scenario:
    has_limits = name in ("Server", "Interactive")
    limits = list(_LIMITS if measures_tokens else _LIMITS[-1:]) if has_limits else []
    fields = scenario.fields(["loadgen_name", "allows_speculation", *(key for key, *_ in limits)])
    if limits and not measures_tokens:
        fields["latency_ms"].whole(1)  # Require latency_ms, or the scenario would have no limit.
    return Scenario(
        fields["loadgen_name"].optional_text(),
        {setting: fields[key].whole(min(usual, 1), usual) for key, setting, usual in limits},
        fields["allows_speculation"].flag(False),
    )


def _reference_program(program: Value) -> ReferenceProgram | None:
    if not program.is_given:
        return None
    fields = program.fields(ReferenceProgram.__annotations__)
    return ReferenceProgram(
        fields["folder"].text(),
        fields["dtype"].optional_text(),
        fields["tokenizes_text"].flag(False),
        fields["offline_prompt_tokens"].optional_whole(1),
        fields["server_drops_first_token"].flag(False),
    )
