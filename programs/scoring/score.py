"""Scores an accuracy log."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict

from programs import imports
from programs.benchmark.accuracy_log import Responses, read_responses
from programs.benchmark.datasets import ROWS_FILE, SOURCE_ROW, Dataset
from programs.benchmark.rows import Row, kind_of
from programs.benchmark.task import MetricUse, Task
from programs.benchmark.task_reader import task_of
from programs.llm.tokenizers import load_tokenizer
from programs.protocol import Failure, Need, caveat, read_request, write_result
from programs.scoring.answers import Scores
from programs.scoring.metrics import (
    COUNTS,
    answers_for,
    before_stop,
    check_rows,
    is_counted,
    metric_for,
)
from programs.scoring.verdict import accuracy_figures, judge, no_verdict
from programs.user_code import undeclared_code_warnings

RESPONSES_FILE = "responses.jsonl"
_TOLERATED_UNKNOWN_IDS = 0.01  # A model's vocabulary may be padded beyond its tokenizer's.


class ScoreRequest(TypedDict):
    task: str
    accuracy_log_path: str
    dataset_path: str
    tokenizer: Need
    loadgen_scenario: str | None
    targets: bool | None
    target_rows: int | None
    log_dtype: str | None
    workers: int | None


def main() -> None:
    request: ScoreRequest = read_request()
    task = task_of(request).in_scenario(request["loadgen_scenario"])
    if not (has_users := any(use.is_users for use in task.metrics)):
        imports.for_text_alone()
    responses, rows = read_log_and_rows(request, task)
    texts = decode(responses, load_tokenizer(Path(request["tokenizer"]["path"])))

    scores = score_all(task, rows, texts, request["workers"])
    values = with_counts(scores.values, responses, task)
    warnings = undeclared_code_warnings(task.entry) if has_users else []
    if len(texts) < len(rows):
        warnings.append(f"the log answers {len(texts)} of the dataset's {len(rows)} rows")
    _write_responses(task, rows, texts, scores.is_correct)
    verdict = verdict_on(values, request, task, rows, len(texts), scores.approximate)
    result = {
        "accuracy_dict": values,
        "accuracy_verdict": verdict,
        "figures": accuracy_figures(values, verdict, scores.approximate),
        "log_dtype": responses.dtype,
        "approximate": scores.approximate,
    }
    write_result(result | scores.details, [*scores.caveats, *map(caveat, warnings)])


def read_log_and_rows(request: ScoreRequest, task: Task) -> tuple[Responses, list[Row]]:
    log = Path(request["accuracy_log_path"])
    responses = read_responses(log, request["log_dtype"])
    rows = Dataset(Path(request["dataset_path"]), task, with_prompts=False).rows()
    check_rows(task, rows)
    require_matching_rows(log, responses, rows, task)
    return responses, rows


def score_all(task: Task, rows: list[Row], texts: dict[int, str], workers: int | None) -> Scores:
    total = Scores({})
    for use in task.metrics:
        scores = _score_with(use, task, rows, texts, workers)
        reserved = [*total.values, *(name for name in COUNTS if is_counted(name, task))]
        for name in scores.values.keys() & {*(reserved if use.is_users else total.values)}:
            raise use.stated.error(f"two scores are named {name}. Have your function rename it.")
        total.values |= scores.values
        total.is_correct |= scores.is_correct
        total.approximate += scores.approximate
        total.details |= scores.details
        total.caveats += [warning for warning in scores.caveats if warning not in total.caveats]
    return total


def _score_with(
    use: MetricUse, task: Task, rows: list[Row], texts: dict[int, str], workers: int | None
) -> Scores:
    """A metric with no rows of its kind is None, not 0. With no references it is left out."""
    metric, answers = metric_for(use), answers_for(use, task, rows, texts)
    if not answers:
        warning = caveat(f"the log has no {use.kind} rows, so their scores are null")
        return Scores(dict.fromkeys(metric.NAMES), caveats=[warning]) if use.kind else Scores({})
    scores = metric.score(answers, workers)
    if not use.kind and len(answers) < len(texts):
        message = f"only {len(answers)} of the {len(texts)} rows have a reference, and are scored"
        scores.caveats.append(caveat(message))
    return scores


def with_counts(scores: dict[str, Any], responses: Responses, task: Task) -> dict[str, Any]:
    """The official keys, in the official order."""
    count = responses.logged_count if task.counts_repeats else len(responses.tokens)
    tokens = sum(map(len, responses.tokens.values()))
    has_length = is_counted("gen_len", task) and "rouge1" in scores
    counts: dict[str, Any] = {"gen_len": scores.get("gen_len", 0)} if has_length else {}
    counts["gen_num"] = count
    if task.reports_tokens:
        counts |= {"gen_tok_len": tokens, "tokens_per_sample": round(tokens / count, 1)}
    return {name: value for name, value in scores.items() if name not in counts} | counts


def verdict_on(
    scores: dict[str, Any],
    request: ScoreRequest,
    task: Task,
    rows: list[Row],
    rows_scored: int,
    approximate: Sequence[str] = (),
) -> dict[str, Any]:
    """The targets of a task with an official dataset say nothing of any other."""
    sizes = [variant.sample_count for variant in (task, task.edge) if variant]
    # A run leaves the rows that it drew, and says so itself if they were from another dataset.
    may_be_official = task.sample_count is None or len(rows) in sizes or SOURCE_ROW in rows[0]
    if not (may_be_official if request["targets"] is None else request["targets"]):
        return no_verdict(f"the targets of {task.name} are for its own dataset")
    for name, stated in task.stated_targets.items():
        if name not in scores and any(use.is_users for use in task.metrics):
            raise stated.error(f"no metric gave {name}, but {', '.join(scores)}. Correct its name.")
    task = replace(task, sample_count=task.sample_count or request["target_rows"] or len(rows))
    return judge(scores, task, rows_scored, approximate)


def _write_responses(
    task: Task, rows: list[Row], texts: dict[int, str], is_correct: dict[int, bool]
) -> None:
    with open(RESPONSES_FILE, "w", encoding="utf-8") as file:
        for number, text in sorted(texts.items()):
            row = rows[number]
            record = {
                "row": number,
                "id": row.get(task.columns.id),
                "response": before_stop(text, row, task),
                "kind": kind_of(row, task),
                "reference": row.get(task.columns.target),
                "correct": is_correct.get(number),
            }
            print(json.dumps(record, default=repr), file=file)


def decode(responses: Responses, tokenizer: Any) -> dict[int, str]:
    size = len(tokenizer)
    known = {row: [i for i in ids if 0 <= i < size] for row, ids in responses.tokens.items()}
    total = sum(map(len, responses.tokens.values()))
    if (unknown := total - sum(map(len, known.values()))) > _TOLERATED_UNKNOWN_IDS * total:
        raise Failure(
            f"{unknown} of the log's {total} token ids are not among the tokenizer's {size}. "
            "Give the tokenizer of the model that made the log."
        )
    return {row: tokenizer.decode(ids, skip_special_tokens=True) for row, ids in known.items()}


def require_matching_rows(
    log_path: Path, responses: Responses, rows: list[Row], task: Task
) -> None:
    if max(responses.tokens) >= len(rows):
        raise Failure(
            f"the log answers row {max(responses.tokens)}, and the dataset has {len(rows)} rows. "
            "Give the rows that the log's qsl_idx counts."
        )
    # A short run of ours numbers its rows afresh, and leaves them beside its log.
    if not (drawn_path := log_path.with_name(ROWS_FILE)).is_file():
        return
    try:
        drawn = Dataset(drawn_path, task, with_prompts=False).rows()
    except Failure:
        return  # Someone else's file of that name proves nothing.
    for number, (used, given) in enumerate(zip(drawn, rows, strict=False)):
        telling = (task.columns.target, task.columns.kind or "", task.columns.id)
        is_same = all(used.get(column) == given.get(column) for column in telling)
        if used.get(SOURCE_ROW, number) != number and not is_same:
            raise Failure(
                f"this log is of rows drawn for a short run. Give dataset_path={drawn_path}"
            )
