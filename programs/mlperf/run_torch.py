"""One LoadGen run of the torch system."""

from __future__ import annotations

from importlib import metadata
from pathlib import Path

from programs import imports
from programs.endpoint.servers import stop_idle_servers
from programs.fetch.checkpoint import weight_files
from programs.mlperf.measure import measure
from programs.mlperf.requests import RunRequest
from programs.mlperf.run import Run
from programs.protocol import read_request, say
from programs.sut.forecast import resolved_dtype


class TorchRunRequest(RunRequest):
    device: str | None
    dtype: str
    batch_size: int
    replicas: int | None
    prefill_tokens: int | None


def main() -> None:
    request: TorchRunRequest = read_request()
    imports.for_running(Path(request["model"]["path"]))
    stop_idle_servers()
    run = Run(request)
    plan, dtype = run.plan, resolved_dtype(request["dtype"], run.model_path)

    # Import these late, since importing torch takes seconds.
    from programs.sut.model import choose_device, explaining_lack_of_memory
    from programs.sut.start import Limits, gpus_used_by, open_replicas, slow_run_warnings

    device = choose_device(request["device"])
    limits = Limits(
        plan.response_lengths[0],
        plan.max_new_tokens,
        max(len(prompt.tokens) for prompt in run.prompts),
        request["batch_size"],
        request["prefill_tokens"] or (1024 if plan.scenario == "Offline" else 512),
        plan.task.beams,
    )
    say(f"loading the model in {dtype} on {device}")
    run.caveats += slow_run_warnings(run.model_path, request["device"], dtype, limits)
    arguments = run.model_path, device, dtype, limits, run.tokenizer.eos_token_id
    with explaining_lack_of_memory(), open_replicas(request["replicas"], *arguments) as opened:
        system, replicas = opened
        completed = measure(run, system, system.eos_ids, [*_conditions(run), device, dtype])
    run.details |= {
        "accelerators": gpus_used_by(system),
        "replica_count": replicas,
        "loaded_dtype": dtype,
    }
    run.finish(completed, device, "int32")


def _conditions(run: Run) -> list[object]:
    """Return what can change between two attempts at one run, as when a dependency is remade."""
    weights = [
        (p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in weight_files(run.model_path)
    ]
    return [weights, [metadata.version(name) for name in ("torch", "transformers")]]
