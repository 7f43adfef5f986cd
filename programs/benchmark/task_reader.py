"""From a task's entry to a Task, refusing each mistake with its file and line."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from programs.benchmark.task import (
    PLACEHOLDER,
    Bounds,
    Columns,
    MetricUse,
    ReferenceProgram,
    Scenario,
    StopText,
    Task,
)
from programs.entries import KEYS_OF_ANY_ENTRY, Value, suggestion
from programs.llm.system import Sampling
from programs.protocol import Request

Fields = dict[str, Value]

_EDGE_KEYS = ("dataset", "sample_count", "dataset_md5s", "references", "targets")
KEYS = (
    *(*KEYS_OF_ANY_ENTRY, *_EDGE_KEYS, "task_name", "published_as", "reference_program", "edge"),
    *("performance_dataset", "demo_dataset", "columns", "kinds", "requires_target"),
    *("model", "tokenizer", "prompt", "chat_template", "repeats_bos", "max_prompt_tokens"),
    *("min_new_tokens", "max_new_tokens", "beams", "sampling", "stop", "keeps_end_token"),
    *("scenarios", "measures_tokens", "metrics", "reports_tokens", "counts_repeats"),
    *("allows_sampling", "requirements", "sources"),
)
_SCENARIOS = ("Offline", "Server", "Interactive", "SingleStream")
_FORMAT_FIELD = r"\{ *[A-Za-z_]\w*([.\[:!][^\s{}]*)? *\}"  # As Python or Jinja would fill in.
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
        raise fields["task_name"].error("a task's name holds letters, digits, _, . and - only.")
    columns = _columns(fields["columns"])
    kinds = tuple(item.text() for item in fields["kinds"].items())
    if bool(kinds) != bool(columns.kind):
        place = fields["kinds"] if kinds else fields["columns"]
        raise place.error("`kinds` and `columns.kind` go together. Give both, or neither.")
    metrics = tuple(_metric(item, kinds) for item in fields["metrics"].items())
    measures_tokens = fields["measures_tokens"].flag(True)
    task = Task(
        name=name,
        entry=entry,
        published_as=fields["published_as"].optional_text(),
        reference_program=_reference_program(fields["reference_program"]),
        names_a_tokenizer=fields["model"].is_given or fields["tokenizer"].is_given,
        columns=columns,
        kinds=kinds,
        requires_target=fields["requires_target"].flag(_needs_target(metrics, fields["columns"])),
        prompt=fields["prompt"].text("{prompt}"),
        uses_chat_template=fields["chat_template"].flag(False),
        repeats_bos=fields["repeats_bos"].flag(False),
        max_prompt_tokens=fields["max_prompt_tokens"].optional_whole(1),
        min_new_tokens=fields["min_new_tokens"].whole(1, default=1),
        max_new_tokens=fields["max_new_tokens"].whole(2, default=1024),
        beams=fields["beams"].whole(1, default=1),
        sampling=_sampling(fields["sampling"]),
        allows_sampling=fields["allows_sampling"].flag(True),
        stops=tuple(_stop(item, kinds) for item in fields["stop"].items()),
        keeps_end_token=fields["keeps_end_token"].flag(True),
        scenarios=_scenarios(fields["scenarios"], measures_tokens),
        measures_tokens=measures_tokens,
        metrics=metrics,
        reports_tokens=fields["reports_tokens"].flag(True),
        counts_repeats=fields["counts_repeats"].flag(False),
        **_dataset_and_targets(fields),
    )
    _refuse_contradictions(task, fields)
    if fields["edge"].is_given:
        edge = replace(task, **_dataset_and_targets(fields["edge"].fields(_EDGE_KEYS)))
        return replace(task, edge=edge)
    return task


def _refuse_contradictions(task: Task, fields: Fields) -> None:
    if not task.prompt_columns:
        raise fields["prompt"].error(
            "prompt is a template, and this one takes nothing from a row. "
            'Write "Question: {COLUMN}", or name the column as columns: {prompt: COLUMN}.'
        )
    if odd := re.search(_FORMAT_FIELD, PLACEHOLDER.sub("", task.prompt)):
        raise fields["prompt"].error(
            f"{odd[0]} would not be filled in. Write a bare {{COLUMN}}, or double the braces."
        )
    if task.columns.system in task.columns.named and not task.uses_chat_template:
        raise fields["columns"].error("a system message needs `chat_template: true`. Add that.")
    if task.min_new_tokens > task.max_new_tokens:
        raise fields["min_new_tokens"].error("min_new_tokens is above max_new_tokens. Lower it.")
    if task.beams > 1 and (task.sampling or task.stops):
        raise fields["beams"].error("beam search takes no `sampling` or `stop`. Leave one out.")
    for source in fields["sources"].items():
        source.path()


def _dataset_and_targets(fields: Fields) -> dict[str, Any]:
    references, targets = fields["references"].mapping(), fields["targets"].mapping()
    md5s = fields["dataset_md5s"]
    return {
        "sample_count": fields["sample_count"].optional_whole(1),
        "dataset_md5s": tuple(item.text() for item in md5s.items()) if md5s.is_given else None,
        "references": {name: value.number() for name, value in references.items()},
        "targets": {name: _bounds(value) for name, value in targets.items()},
        "stated_targets": references | targets,
    }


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
        tokens=name(fields["tokens"]) or None,
        kind=name(fields["kind"]) or None,
        id=name(fields["id"], "id"),
        named=tuple(name(fields[key]) for key in ("system", "id") if fields[key].is_given),
    )


def _needs_target(metrics: tuple[MetricUse, ...], columns: Value) -> bool:
    """A user's function may do without one, unless the task names the column."""
    is_named = "target" in map(str.lower, columns.mapping())
    return any(is_named or not metric.is_users for metric in metrics)


def _kind(value: Value, kinds: tuple[str, ...]) -> str | None:
    if value.is_given and value.text() not in kinds:
        cure = suggestion(value.text(), kinds) if kinds else "List it under `kinds`."
        raise value.error(f"the task has no kind {value.raw}. {cure}")
    return value.optional_text()


def _metric(item: Value, kinds: tuple[str, ...]) -> MetricUse:
    if not isinstance(item.raw, dict):
        return MetricUse(item.text(), None, item)
    if len(item.raw) == 1 and next(iter(item.raw)).endswith(".py"):
        raise item.error('write a function as "FILE.py:NAME", with no space after the colon.')
    fields = item.fields(("name", "kind"))
    return MetricUse(fields["name"].text(), _kind(fields["kind"], kinds), fields["name"])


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
        raise item.error('a stop is text, and a line break in it needs double quotes: "\\n".')
    return stop


def _sampling(sampling: Value) -> Sampling | None:
    fields = sampling.fields(("temperature", "top_p", "top_k", "seed"))
    if not 0 < (top_p := fields["top_p"].number(default=1)) <= 1:
        raise fields["top_p"].error("top_p must be above 0, and at most 1.")
    temperature = fields["temperature"].number(default=1 if sampling.is_given else 0, least=0)
    top_k, seed = (fields[key].whole(0, default=0) for key in ("top_k", "seed"))
    return Sampling(temperature, top_p, top_k, seed) if temperature else None


def _scenarios(scenarios: Value, measures_tokens: bool) -> dict[str, Scenario]:
    if not isinstance(scenarios.raw, dict):  # Names alone, with the usual limits.
        names = [item.text() for item in scenarios.items()] or _USUAL_SCENARIOS
        scenarios = replace(scenarios, raw=dict.fromkeys(names))
    listed = {name.lower() for name in scenarios.raw}
    return {
        name: _scenario(name, value, measures_tokens)
        for name, value in scenarios.fields(_SCENARIOS).items()
        if name.lower() in listed
    }


def _scenario(name: str, scenario: Value, measures_tokens: bool) -> Scenario:
    is_paced = name in ("Server", "Interactive")
    limits = list(_LIMITS if measures_tokens else _LIMITS[-1:]) if is_paced else []
    fields = scenario.fields(["loadgen_name", *(key for key, _, _ in limits)])
    if limits and not measures_tokens:
        fields["latency_ms"].whole(1)  # Otherwise it would have no limit at all.
    return Scenario(
        fields["loadgen_name"].optional_text(),
        {setting: fields[key].whole(min(usual, 1), usual) for key, setting, usual in limits},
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
