"""Scores an accuracy log."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from programs import imports
from programs.mlperf.datasets import ROWS_FILE, Row, read_rows
from programs.mlperf.prompts import load_tokenizer
from programs.mlperf.tasks import GSM8K, MBXP, OPEN_ORCA, TASKS, Task
from programs.protocol import Caveat, Failure, caveat, read_request, write_result
from programs.scoring import gsm8k, mbxp, rouge
from programs.scoring.accuracy_log import Responses, read_responses
from programs.scoring.verdict import accuracy_figures, judge

RESPONSES_FILE = "responses.jsonl"
_TOLERATED_UNKNOWN_IDS = 0.01  # A model's vocabulary may be padded beyond its tokenizer's.


class Scoring:
    def __init__(self, task: Task, rows: list[Row], texts: dict[int, str]) -> None:
        self._task = task
        self._rows = rows
        self._texts = texts
        self.verdicts: dict[int, bool] = {}
        self.details: dict[str, Any] = {"approximate": []}
        self.caveats: list[Caveat] = []

    def accuracy_dict(self, responses: Responses, workers: int | None) -> dict[str, Any]:
        """The official keys in the official order. A metric with no rows is None, not 0."""
        summaries = self._score_summaries()
        scores = {name: summaries.get(name) for name in rouge.METRICS}
        if self._task.is_mixed:
            scores |= {"gsm8k": self._score_sums(), "mbxp": self._score_code(workers)}
        count = responses.logged_count if self._task.counts_repeats else len(responses.tokens)
        token_count = sum(map(len, responses.tokens.values()))
        scores |= {"gen_len": summaries.get("gen_len", 0), "gen_num": count}
        if self._task.reports_tokens:
            scores |= {
                "gen_tok_len": token_count,
                "tokens_per_sample": round(token_count / count, 1),
            }
        return scores

    def _answers(self, kind: str) -> dict[int, tuple[Row, str]]:
        answers = {
            number: (self._rows[number], text)
            for number, text in self._texts.items()
            if not self._task.is_mixed or self._rows[number]["dataset"] == kind
        }
        if not answers:
            self.caveats.append(caveat(f"the log has no {kind} rows, so their scores are null"))
        return answers

    def _score_summaries(self) -> dict[str, Any]:
        column = self._task.target_column
        pairs = [(text, row[column]) for row, text in self._answers(OPEN_ORCA).values()]
        if not pairs:
            return {}
        split, warning = rouge.sentence_splitter()
        if warning:
            self.caveats.append(warning)
            self.details["approximate"] = list(rouge.DEPEND_ON_PUNKT)
        return rouge.score_rouge(pairs, split)

    def _score_sums(self) -> float | None:
        answers = self._answers(GSM8K)
        verdicts = {
            n: gsm8k.is_correct(text, row["gt_output"]) for n, (row, text) in answers.items()
        }
        if unmeetable := [
            n for n, (row, _) in answers.items() if gsm8k.as_number(row["gt_output"]) is None
        ]:
            message = (
                f"{len(unmeetable)} GSM8K targets, such as that of row {unmeetable[0]}, are not"
            )
            self.caveats.append(caveat(f"{message} bare numbers; officially no answer meets those"))
        self.verdicts |= verdicts
        return 100.0 * sum(verdicts.values()) / len(verdicts) if verdicts else None

    def _score_code(self, workers: int | None) -> float | None:
        score, details, verdicts, caveats = mbxp.score_mbxp(self._answers(MBXP), workers)
        self.details["mbxp_details"] = details
        self.verdicts |= verdicts
        self.caveats += caveats
        return score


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
        drawn = read_rows(drawn_path, task, with_prompts=False)
    except Failure:
        return  # Someone else's file of that name proves nothing.
    for number, (used, given) in enumerate(zip(drawn, rows, strict=False)):
        is_same = all(used[column] == given[column] for column in task.columns)
        if used.get("source_row", number) != number and not is_same:
            raise Failure(
                f"this log is of rows drawn for a short run. Give dataset_path={drawn_path}"
            )


def main() -> None:
    imports.for_text_alone()
    request = read_request()
    task = TASKS[request["task"]].in_scenario(request["loadgen_scenario"])
    responses = read_responses(Path(request["accuracy_log_path"]), request["log_dtype"])
    rows = read_rows(Path(request["dataset_path"]), task, with_prompts=False)
    require_matching_rows(Path(request["accuracy_log_path"]), responses, rows, task)
    texts = decode(responses, load_tokenizer(Path(request["tokenizer"]["path"])))

    scoring = Scoring(task, rows, texts)
    scores = scoring.accuracy_dict(responses, request["workers"])
    if len(texts) < len(rows):
        scoring.caveats.append(
            caveat(f"the log answers {len(texts)} of the dataset's {len(rows)} rows")
        )
    with open(RESPONSES_FILE, "w", encoding="utf-8") as file:
        for number, text in sorted(texts.items()):
            row = rows[number]
            record = {"row": number, "id": row.get("id"), "response": text}
            record["kind"] = row["dataset"] if task.is_mixed else None
            record["reference"] = row[task.target_column]
            print(json.dumps(record | {"correct": scoring.verdicts.get(number)}), file=file)
    verdict = judge(scores, task, len(texts), scoring.details["approximate"])
    result = {
        "accuracy_dict": scores,
        "accuracy_verdict": verdict,
        "figures": accuracy_figures(scores, verdict, scoring.details["approximate"]),
        "log_dtype": responses.dtype,
    }
    write_result(result | scoring.details, scoring.caveats)
