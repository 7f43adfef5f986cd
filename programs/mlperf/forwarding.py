"""The conditions that a recipe which asks for runs passes on to them, and their check."""

from __future__ import annotations

from collections import defaultdict

from programs.asking import Conditions
from programs.mlperf.check import check_run
from programs.mlperf.run_reference import check_reference
from programs.protocol import Failure, Request, with_credentials

_WORKLOAD = (
    *("task", "framework", "profile", "dataset_path", "model_path", "hf_model"),
    *("total_sample_count", "max_new_tokens", "mlperf_round", "sut_name"),
)
SYSTEM_PARAMETERS = {
    "torch": ("device", "dtype", "batch_size", "prefill_tokens"),
    "reference": ("device", "dtype", "inference_path"),
    "openai": (
        *("endpoint_url", "server_command", "served_model", "tokenizer_path", "concurrency"),
        *("request_timeout_s", "server_start_timeout_s"),
    ),
}


def run_conditions(request: Request) -> Conditions:
    """Another framework's parameter is passed on too, so that the run refuses it."""
    of_systems = [name for names in SYSTEM_PARAMETERS.values() for name in names]
    names = [*_WORKLOAD, *of_systems, *(name for name in request if name.startswith("loadgen_"))]
    if request["framework"] != "reference":
        names.remove("inference_path")  # A submission takes its checker from there.
    given = {name: with_credentials(request, name) for name in names}
    labels = {f"label.{name}": value for name, value in request.get("label", {}).items()}
    conditions = {name: value for name, value in given.items() if value is not None} | labels
    return {k: v for k, v in conditions.items() if (k, v) != ("profile", "official")}


def check_conditions(conditions: Conditions, request: Request) -> list[str]:
    """The check of a run that the recipe of `request` is going to ask for."""
    framework = conditions["framework"]
    for name in (name for names in SYSTEM_PARAMETERS.values() for name in names):
        if name in conditions and name not in SYSTEM_PARAMETERS[framework]:
            raise Failure(f"framework={framework} has no parameter {name}.")
    needs = {name: request.get(name) for name in ("dataset", "model", "inference")}
    if "tokenizer_path" in conditions:
        del needs["model"]  # The run takes that in place of the demo's.
    run = defaultdict(lambda: None, conditions | needs)
    return check_reference(run) if framework == "reference" else check_run(run)
