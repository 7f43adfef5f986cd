"""The conditions that a recipe which asks for runs passes on to them."""

from __future__ import annotations

from programs.asking import Conditions
from programs.protocol import Request, with_credentials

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
