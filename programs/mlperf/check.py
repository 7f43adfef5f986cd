"""Refuses a run's parameters before anything is downloaded, or prints the settings they give."""

from __future__ import annotations

import json
import sys
from collections import defaultdict
from pathlib import Path

from programs.asking import Conditions
from programs.endpoint.check import check_endpoint
from programs.fetch.checkpoint import require_complete, require_tokenizer
from programs.mlperf.forwarding import SYSTEM_PARAMETERS
from programs.mlperf.settings import NOT_SUBMITTABLE, make_plan
from programs.mlperf.tasks import TASKS
from programs.models.check import check_device
from programs.protocol import Failure, Request


def main() -> None:
    print(*check_run(json.load(sys.stdin)), sep="\n")


def check_conditions(conditions: Conditions) -> list[str]:
    """The same, for a run that another recipe is going to ask for."""
    own = SYSTEM_PARAMETERS[conditions["framework"]]
    for name in (name for names in SYSTEM_PARAMETERS.values() for name in names):
        if name in conditions and name not in own:
            raise Failure(f"framework={conditions['framework']} has no parameter {name}.")
    return check_run(defaultdict(lambda: None, conditions))


def check_run(request: Request) -> list[str]:
    if request["model_path"] and request["hf_model"]:
        raise Failure("model_path and hf_model each name a model. Give one of them.")
    is_remote = request["framework"] == "openai"
    if is_remote:
        check_endpoint(request)
    if is_remote and TASKS[request["task"]].beams > 1:
        raise Failure(f"{request['task']} searches beams, which no server streams.")
    if request["model_path"]:
        (require_tokenizer if is_remote else require_complete)(Path(request["model_path"]))
    if request["dataset_path"] and not Path(request["dataset_path"]).is_file():
        raise Failure(f"dataset_path must be a file, and {request['dataset_path']} is a folder.")
    check_device(request.get("device"))

    rows = TASKS[request["task"]].in_scenario(request["loadgen_scenario"]).sample_count
    if request["dataset_path"] or request["profile"] == "demo":
        # Its size is not known yet, so only what is wrong for any size can be refused.
        counts = ("total_sample_count", "loadgen_dataset_size", "loadgen_query_count")
        rows = max(request[name] or 0 for name in counts)
    plan = make_plan(request, rows or 1)
    if not rows:
        return ["the number of samples depends on the size of the dataset", *plan.notes]
    departures = [f"{NOT_SUBMITTABLE}{departure}" for departure in plan.departures_from_rules()]
    return [plan.describe(), *plan.notes, *plan.user_conf().splitlines(), *departures]
