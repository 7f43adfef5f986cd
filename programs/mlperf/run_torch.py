"""One LoadGen run of the torch system."""

from __future__ import annotations

from functools import partial

from programs.mlperf.harness import Harness, load_settings
from programs.mlperf.prompts import response_of
from programs.mlperf.run import Run
from programs.protocol import read_request, say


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
        beams=task.beams,
    )
    say(f"loading the model in {request['dtype']} on {device}")
    with explaining_lack_of_memory():
        system = start_system(
            run.model_path, device, request["dtype"], limits, run.tokenizer.eos_token_id
        )
        end_ids = {*system.eos_ids, run.tokenizer.unk_token_id}
        harness = Harness(system, run.prompts, partial(response_of, task=task, end_ids=end_ids))
        harness.run(settings, run.plan.samples)
    run.conclude(harness.completed, device, "int32")
