"""Refuses a run's parameters before anything is downloaded, or prints the settings they give."""

from __future__ import annotations

import json
import re
import sys
from pathlib import Path

from programs.fetch.checkpoint import require_complete
from programs.mlperf.settings import make_plan
from programs.mlperf.tasks import TASKS
from programs.protocol import Failure, Request


def main() -> None:
    check_run(json.load(sys.stdin))


def check_run(request: Request) -> None:
    if request["model_path"] and request["hf_model"]:
        raise Failure("model_path and hf_model each name a model. Give one of them.")
    if request["model_path"]:
        require_complete(Path(request["model_path"]))
    if request["dataset_path"] and not Path(request["dataset_path"]).is_file():
        raise Failure(f"dataset_path must be a file, and {request['dataset_path']} is a folder.")
    if request.get("device") and not re.fullmatch(r"cpu|cuda(:\d+)?", request["device"]):
        raise Failure(f"device must be cpu, cuda or cuda:N, not {request['device']!r}.")

    rows = TASKS[request["task"]].in_scenario(request["loadgen_scenario"]).sample_count
    if request["dataset_path"] or request["profile"] == "demo":
        # Its size is not known yet, so only what is wrong for any size can be refused.
        counts = ("total_sample_count", "loadgen_dataset_size", "loadgen_query_count")
        rows = max(request[name] or 0 for name in counts)
    plan = make_plan(request, rows or 1)
    if rows:
        print(plan.describe(), *plan.notes, plan.user_conf(), sep="\n", end="")
    else:
        print("the number of samples depends on the size of the dataset", *plan.notes, sep="\n")
