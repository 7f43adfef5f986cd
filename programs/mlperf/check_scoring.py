"""Refuses a scorer's inputs before anything is downloaded."""

from __future__ import annotations

import json
import sys
from pathlib import Path

from programs.fetch.checkpoint import require_tokenizer
from programs.inputs import path_at_hand, refuse_placeholder
from programs.mlperf.check_dataset import MAX_BYTES_READ_WHOLE, check_dataset
from programs.mlperf.run_reference import script_in
from programs.mlperf.tasks import TASKS
from programs.protocol import Failure, Request
from programs.scoring.accuracy_log import read_responses
from programs.scoring.score import require_matching_rows


def main() -> None:
    check_scoring(json.load(sys.stdin))


def check_scoring(request: Request) -> None:
    task, log = TASKS[request["task"]], Path(request["accuracy_log_path"])
    refuse_placeholder(log)
    is_quick = log.stat().st_size <= MAX_BYTES_READ_WHOLE
    responses = read_responses(log, request["log_dtype"]) if is_quick else None
    rows = check_dataset(Path(request["dataset_path"]), task, with_prompts=False).rows
    if responses and rows:
        require_matching_rows(log, responses, rows, task)
    if tokenizer := path_at_hand(request, "tokenizer", "tokenizer_path"):
        require_tokenizer(tokenizer)
    if inference := path_at_hand(request, "inference", "inference_path"):
        script_in(str(inference), task.name, "evaluate-accuracy.py")
    mxeval = path_at_hand(request, "mxeval", "mxeval_path")
    if mxeval and not (mxeval / "mxeval").is_dir():
        raise Failure(f"{mxeval} has no folder mxeval. Give a checkout of amazon-science/mxeval.")
