"""Refuses a run's parameters before anything is downloaded, or prints the settings they give."""

from __future__ import annotations

import json
import sys

from programs.endpoint.check import check_endpoint
from programs.fetch.checkpoint import require_complete
from programs.inputs import path_at_hand
from programs.mlperf.check_dataset import count_rows
from programs.mlperf.settings import NOT_SUBMITTABLE, TEST06_SAMPLES, Plan, make_plan
from programs.mlperf.tasks import TASKS
from programs.models.check import check_device
from programs.protocol import Failure, Request

_COUNTS = (
    *("total_sample_count", "loadgen_dataset_size"),
    *("loadgen_query_count", "loadgen_min_query_count"),
)


def main() -> None:
    print(*check_run(json.load(sys.stdin)), sep="\n")


def check_run(request: Request) -> list[str]:
    if request["model_path"] and request["hf_model"]:
        raise Failure("model_path and hf_model each name a model. Give one of them.")
    if request["framework"] == "openai":
        check_endpoint(request)
        if TASKS[request["task"]].beams > 1:
            raise Failure(f"{request['task']} searches beams, which no server streams.")
    elif model := path_at_hand(request, "model", "model_path"):
        require_complete(model)
    check_device(request.get("device"))

    if rows := count_rows(request):
        return _settings(make_plan(request, rows))
    if path_at_hand(request, "dataset", "dataset_path") or request["profile"] == "demo":
        return _settings_for_unknown_size(request)
    task = TASKS[request["task"]].in_scenario(request["loadgen_scenario"])
    return _settings(make_plan(request, task.sample_count))


def _settings(plan: Plan) -> list[str]:
    departures = [f"{NOT_SUBMITTABLE}{departure}" for departure in plan.departures_from_rules()]
    return [plan.describe(), *plan.notes, *plan.user_conf().splitlines(), *departures]


def _settings_for_unknown_size(request: Request) -> list[str]:
    """Plans for just enough rows, and states the counts only if more rows would not change them."""
    least = TEST06_SAMPLES if request["loadgen_compliance_test"] else 1
    enough = max(least, *(request[name] or 0 for name in _COUNTS))
    plan = make_plan(request, enough)
    try:
        is_settled = plan == make_plan(request, enough + 1)
    except Failure:
        is_settled = False
    if not is_settled:
        return ["the number of samples depends on the size of the dataset", *plan.notes]
    description, *rest = _settings(plan)
    return [description, f"that assumes a dataset of at least {enough} rows", *rest]
