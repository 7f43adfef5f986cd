"""One LoadGen run of the torch system, in the working directory."""

from __future__ import annotations

import hashlib
import socket
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from programs.fetch.checkpoint import require_complete
from programs.mlperf import performance
from programs.mlperf.datasets import ROWS_FILE, Row, draw, read_rows
from programs.mlperf.detail_log import DETAIL_LOG, DetailLog, require_as_planned
from programs.mlperf.harness import USER_CONF, Harness, load_settings
from programs.mlperf.pickles import write_frame
from programs.mlperf.prompts import load_tokenizer, make_prompts, response_of
from programs.mlperf.settings import Plan, make_plan
from programs.mlperf.tasks import TASKS
from programs.protocol import Failure, Request, caveat, read_request, say, write_result
from programs.scoring import mbxp
from programs.scoring.accuracy_log import read_responses

ACCURACY_LOG, TOKENIZER_FOLDER = "mlperf_log_accuracy.json", "tokenizer"


def main() -> None:
    request = read_request()
    model_path, dataset_path = Path(request["model"]["path"]), Path(request["dataset"]["path"])
    require_complete(model_path)
    plan, rows = _prepare(request, dataset_path)
    settings = load_settings(plan)

    tokenizer = load_tokenizer(model_path)
    prompts, prompt_source = make_prompts(rows, tokenizer)
    if prompt_source == "input" and "tok_input" in rows[0]:
        say("tok_input is not from this model's tokenizer, so the text is tokenised again")
    if plan.is_accuracy:
        tokenizer.save_pretrained(TOKENIZER_FOLDER)  # Scoring must not need the 187 GB again.

    from programs.sut.engine import Limits, start_engine  # Importing torch takes seconds.
    from programs.sut.model import choose_device, explaining_lack_of_memory

    device = choose_device(request["device"])
    longest = max(len(prompt.tokens) for prompt in prompts)
    limits = Limits(plan.task.min_new_tokens, plan.max_new_tokens, longest, request["batch_size"])
    say(f"loading the model in {request['dtype']} on {device}")
    with explaining_lack_of_memory():
        engine = start_engine(model_path, device, request["dtype"], limits, tokenizer.eos_token_id)
        end_ids = {*engine.eos_ids, tokenizer.unk_token_id}
        harness = Harness(engine, prompts, partial(response_of, task=plan.task, end_ids=end_ids))
        harness.run(settings, plan.samples)

    departures = _departures(replace(plan, samples=harness.completed), request, dataset_path)
    result, warnings = _conclude(plan, harness.completed, departures)
    detected = {"device": device, "sut_name": request["sut_name"] or socket.gethostname()}
    write_result(result | detected | {"prompt_source": prompt_source}, list(map(caveat, warnings)))


def _prepare(request: Request, dataset_path: Path) -> tuple[Plan, list[Row]]:
    """All that can be settled, and said, before the model loads."""
    task = TASKS[request["task"]]
    everything = read_rows(dataset_path, task)
    plan = make_plan(request, len(everything))
    rows = [everything[i] | {"source_row": i} for i in draw(everything, plan.rows, task)]
    for line in (plan.describe(), *plan.notes):
        say(line)
    Path(USER_CONF).write_text(plan.user_conf())
    if plan.is_accuracy or len(rows) < len(everything):
        write_frame(rows, Path(ROWS_FILE))  # The log's qsl_idx counts these rows.
    if plan.is_accuracy and task.is_mixed:
        for problem in mbxp.probe(mbxp.languages_of(rows)).values():
            say(f"warning: {problem} Until then mbxp will be null; the run need not be repeated.")
    return plan, rows


def _departures(plan: Plan, request: Request, dataset_path: Path) -> list[str]:
    found = plan.departures_from_rules()
    with dataset_path.open("rb") as file:
        md5 = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
    if md5 not in plan.task.dataset_md5s:
        found.append("its dataset is not the published file")
    if request["profile"] == "demo":
        found.append("it is the demo")
    return found


def _conclude(
    plan: Plan, completed: int, departures: list[str]
) -> tuple[dict[str, Any], list[str]]:
    """The run's data, and the warnings that go with it."""
    log = DetailLog.read(Path(DETAIL_LOG))
    require_as_planned(log, plan, completed)
    result: dict[str, Any] = {
        "sample_count": completed,
        "loadgen_version": log.values["loadgen_version"],
        "seeds_of_round": plan.mlperf_round,
        "log_dtype": "int32",
    }
    warnings = []
    if plan.is_accuracy:
        logged = read_responses(Path(ACCURACY_LOG), "int32")
        if sorted(logged.tokens) != list(range(plan.rows)):
            raise Failure(f"{ACCURACY_LOG} holds {len(logged.tokens)} of the {plan.rows} rows.")
        departures = departures + performance.logged_errors(log)
    else:
        verdict = performance.performance_dict(log, completed)
        if causes := verdict["invalid_because"]:
            warnings.append(f"this run is INVALID: {'; '.join(causes)}")
            departures = [*departures, "it is INVALID"]
        result["performance"] = performance.performance_list(log, verdict)
        result["performance_dict"] = verdict | {"submittable": not departures}
    if departures:
        warnings.append(f"this run is not submittable: {'; '.join(departures)}")
    return result | {"submittable": not departures, "not_submittable_because": departures}, warnings
