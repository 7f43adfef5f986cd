"""One LoadGen run of the torch system."""

from __future__ import annotations

from functools import partial
from importlib import metadata
from typing import Any

from programs.fetch.checkpoint import weight_files
from programs.mlperf.harness import Harness, load_settings
from programs.mlperf.journal import JOURNAL_FILE, Journaled
from programs.mlperf.prompts import response_of
from programs.mlperf.run import Run
from programs.protocol import Request, read_request, say


def main() -> None:
    request = read_request()
    run = Run(request)
    task, settings = run.plan.task, load_settings(run.plan)

    from programs.sut.model import choose_device, explaining_lack_of_memory  # torch takes seconds.
    from programs.sut.start import Limits, start_system

    device = choose_device(request["device"])
    limits = Limits(
        min(task.min_new_tokens, run.plan.max_new_tokens),
        run.plan.max_new_tokens,
        max(len(prompt.tokens) for prompt in run.prompts),
        request["batch_size"],
        request["prefill_tokens"] or (1024 if run.plan.scenario == "Offline" else 512),
        task.beams,
    )
    say(f"loading the model in {request['dtype']} on {device}")
    with explaining_lack_of_memory():
        system = start_system(
            run.model_path, device, request["dtype"], limits, run.tokenizer.eos_token_id
        )
        end_ids = {*system.eos_ids, run.tokenizer.unk_token_id}
        journal = (
            Journaled(system, run.prompts, _conditions(run, request, device))
            if run.plan.is_accuracy
            else None
        )
        recalled = len(journal.recalled) if journal else 0
        finish = partial(response_of, task=task, end_ids=end_ids)
        harness = Harness(journal or system, run.prompts, finish)
        harness.run(settings, run.plan.samples, recalled)
    run.conclude(harness.completed, device, "int32", resumed_rows=recalled)
    JOURNAL_FILE.unlink(missing_ok=True)


def _conditions(run: Run, request: Request, device: str) -> Any:
    """What may differ between two attempts of one identity, as when a need has been made again."""
    weights = [
        (p.name, p.stat().st_size, p.stat().st_mtime_ns) for p in weight_files(run.model_path)
    ]
    versions = [metadata.version(name) for name in ("torch", "transformers")]
    return [weights, versions, device, request["dtype"], run.plan.max_new_tokens]
