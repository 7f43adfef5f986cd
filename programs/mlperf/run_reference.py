"""One run of MLCommons' own `main.py`, unedited, with our settings and rows.

It runs in this process, so that a dying thread is noticed, and so that the seeds and the number of
new tokens, for which it has no flags, can be set.
"""

from __future__ import annotations

import importlib
import json
import os
import runpy
import shutil
import sys
import threading
from pathlib import Path
from typing import Any

from programs.inputs import path_at_hand
from programs.mlperf.check import check_run
from programs.mlperf.pickles import write_frame
from programs.mlperf.prompts import has_mixtrals_ids
from programs.mlperf.run import Run
from programs.mlperf.settings import USER_CONF
from programs.protocol import Failure, ProgressMeter, Request, abort, read_request, say

FOLDERS = {"mixtral": "language/mixtral-8x7b", "llama2": "language/llama2-70b"}
_ROWS, _OUTPUT = Path("reference_rows.pkl"), "reference.log"
_LLAMA2_PADDED_LENGTH = 1024


def main() -> None:
    if sys.argv[1:] == ["check"]:
        print(*check_reference(json.load(sys.stdin)), sep="\n")
        return
    request = read_request()
    script = script_in(request["inference"]["path"], request["task"], "main.py")
    if request["device"] == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Else it takes every GPU, whatever it is told.
    run = Run(request)
    plan, longest = run.plan, max(len(prompt.tokens) for prompt in run.prompts)
    if (
        request["task"] == "llama2"
        and plan.scenario == "Offline"
        and longest > _LLAMA2_PADDED_LENGTH
    ):
        raise Failure(f"a prompt has {longest} tokens, and the reference would cut it to 1024.")
    write_frame(
        [row | {"tok_input": p.tokens} for row, p in zip(run.rows, run.prompts, strict=True)], _ROWS
    )

    import torch

    device = request["device"] or ("cuda" if torch.cuda.is_available() else "cpu")
    arguments = [
        *("--scenario", plan.scenario, *["--accuracy"] * plan.is_accuracy),
        *("--model-path", str(run.model_path), "--dataset-path", str(_ROWS)),
        *("--total-sample-count", str(plan.rows), "--batch-size", "1"),
        *("--user-conf", USER_CONF, "--audit-conf", plan.audit_file, "--output-log-dir", "."),
        *("--dtype", request["dtype"], "--device", "cpu" if device == "cpu" else "cuda:0"),
    ]
    say(f"running {script}; what it prints is in {_OUTPUT}")
    completed = _run_script(script, arguments, run)
    _ROWS.unlink()
    shutil.rmtree("run_outputs", ignore_errors=True)
    if request["task"] == "mixtral":
        run.prompt_source = "input"
    run.warnings += _faults(run)
    run.conclude(completed, device, "int64" if plan.scenario == "Offline" else "int32")


def script_in(checkout: str, task: str, name: str) -> Path:
    script = Path(checkout, FOLDERS[task], name)
    if not script.is_file():
        raise Failure(f"there is no {script}. inference_path is a checkout of mlcommons/inference.")
    return script


def check_reference(request: Request) -> list[str]:
    if request["task"] not in FOLDERS or request["loadgen_scenario"] not in ("Offline", "Server"):
        raise Failure(f"framework=reference runs {' and '.join(FOLDERS)}, in Offline and Server.")
    if request["task"] == "mixtral" and request["dtype"] not in (None, "float32"):
        raise Failure("the Mixtral reference ignores dtype, and always loads float32.")
    if request["loadgen_server_coalesce_queries"]:
        raise Failure("the reference serves only the first of coalesced queries, and would hang.")
    if request["device"] not in (None, "cpu", "cuda"):
        raise Failure("the reference takes device=cpu, or device=cuda for every GPU.")
    if checkout := path_at_hand(request, "inference", "inference_path"):
        script_in(str(checkout), request["task"], "main.py")
    return check_run(request)


def _run_script(script: Path, arguments: list[str], run: Run) -> int:
    """Returns how many samples it completed."""
    import mlperf_loadgen as loadgen

    start_test, complete = loadgen.StartTestWithLogSettings, loadgen.QuerySamplesComplete
    lengths: list[int] = []
    meter = ProgressMeter(run.plan.samples, "samples")

    def start_with_seeds(sut: Any, qsl: Any, settings: Any, *rest: Any) -> None:
        nonlocal meter
        meter = ProgressMeter(run.plan.samples, "samples")
        for name, seed in run.plan.seeds.items():
            setattr(settings, name, seed)
        start_test(sut, qsl, settings, *rest)

    def complete_and_count(responses: list[Any]) -> None:
        lengths.extend(response.n_tokens for response in responses)
        complete(responses)
        meter.update(len(lengths), f"{sum(lengths) / meter.elapsed:.1f} tokens/s")

    loadgen.StartTestWithLogSettings = start_with_seeds
    loadgen.QuerySamplesComplete = complete_and_count
    threading.excepthook = lambda fault: abort(fault.exc_value or fault.exc_type())
    sys.dont_write_bytecode = True  # The checkout is an input, and must not change.
    sys.path.insert(0, str(script.parent))
    sys.argv = [str(script), *arguments]
    with open(_OUTPUT, "w") as output:
        os.dup2(output.fileno(), sys.stdout.fileno())
    importlib.import_module("SUT").gen_kwargs["max_new_tokens"] = run.plan.max_new_tokens
    runpy.run_path(str(script), run_name="__main__")
    return len(lengths)


def _faults(run: Run) -> list[str]:
    """What the reference is known to get wrong in this very run."""
    if run.plan.task.name == "llama2" and run.plan.scenario == "Server":
        return ["the Llama 2 reference leaves the first token out of each Server response"]
    if any(prompt.stop for prompt in run.prompts) and not has_mixtrals_ids(run.tokenizer):
        return [
            "the reference knows a code fence only by Mixtral's token ids, so with this model its "
            "code answers run on past the fence, and its token counts are too high"
        ]
    return []
