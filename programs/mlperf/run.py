"""What every LoadGen run does before its system starts, and after it ends."""

from __future__ import annotations

import socket
from dataclasses import replace
from pathlib import Path
from typing import Any

from programs.fetch.checkpoint import require_complete
from programs.figures import figure
from programs.mlperf import performance
from programs.mlperf.datasets import ROWS_FILE, draw, read_rows
from programs.mlperf.detail_log import DETAIL_LOG, DetailLog, require_as_planned
from programs.mlperf.pickles import write_frame
from programs.mlperf.prompts import load_tokenizer, make_prompts
from programs.mlperf.settings import NOT_SUBMITTABLE, TEST06_AUDIT, USER_CONF, make_plan
from programs.mlperf.tasks import TASKS
from programs.protocol import Failure, Request, caveat, say, write_result
from programs.scoring import mbxp
from programs.scoring.accuracy_log import ACCURACY_LOG, read_responses

TOKENIZER_FOLDER = "tokenizer"
JOURNAL_FILE = Path("journal.jsonl")


class Run:
    """Creating one settles, and says, all that can be before the model loads."""

    def __init__(self, request: Request, needs_weights: bool = True) -> None:
        self._request = request
        # What the system has to add to the result.
        self.details: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.departures: list[str] = []
        self.resumed_rows = 0

        self.model_path = Path(request["model"]["path"])
        self._dataset_path = Path(request["dataset"]["path"])
        if needs_weights:
            require_complete(self.model_path)
        everything = read_rows(self._dataset_path, TASKS[request["task"]])
        self.details["dataset_rows"] = len(everything)
        self.plan = plan = make_plan(request, len(everything))
        self.rows = [
            everything[i] | {"source_row": i} for i in draw(everything, plan.rows, plan.task)
        ]
        departures = [f"{NOT_SUBMITTABLE}{cause}" for cause in plan.departures_from_rules()]
        for line in (plan.describe(), *plan.notes, *departures):
            say(line)
        Path(USER_CONF).write_text(plan.user_conf())
        if plan.audit_file:
            Path(plan.audit_file).write_text(TEST06_AUDIT)
        if plan.is_accuracy or len(self.rows) < len(everything):
            write_frame(self.rows, Path(ROWS_FILE))  # The log's qsl_idx counts these rows.
        if plan.is_accuracy and plan.task.is_mixed:
            for problem in mbxp.probe(mbxp.languages_of(self.rows)).values():
                say(f"warning: {problem} Until then mbxp will be null; no new run will be needed.")

        self.tokenizer = load_tokenizer(self.model_path)
        self.prompts, self.prompt_source = make_prompts(self.rows, self.tokenizer, plan.task)
        if self.prompt_source == "input" and "tok_input" in self.rows[0]:
            say("tok_input is not from this model's tokenizer, so the text is tokenised again")
        if plan.is_accuracy:
            self.tokenizer.save_pretrained(TOKENIZER_FOLDER)  # So scoring needs no model.

    def conclude(self, completed: int, device: str, log_dtype: str) -> None:
        """Fail unless LoadGen did as planned; else write the result."""
        plan, warnings = self.plan, self.warnings
        log = DetailLog.read(Path(DETAIL_LOG))
        require_as_planned(log, plan, completed)
        departures = self._departures(completed) + self.departures
        if self.resumed_rows:
            departures.append(f"it was resumed, with {self.resumed_rows} rows from before")
        result: dict[str, Any] = {
            **self.details,
            "resumed": bool(self.resumed_rows),
            "sample_count": completed,
            "device": device,
            "sut_name": self._request["sut_name"] or socket.gethostname(),
            "prompt_source": self.prompt_source,
            "loadgen_version": log.values["loadgen_version"],
            "seeds_of_round": plan.mlperf_round.name,
            "log_dtype": log_dtype,
            "end_token_id": self.tokenizer.eos_token_id,
        }
        if plan.is_accuracy:
            logged = read_responses(Path(ACCURACY_LOG), log_dtype)
            if sorted(logged.tokens) != list(range(plan.rows)):
                raise Failure(f"{ACCURACY_LOG} holds {len(logged.tokens)} of the {plan.rows} rows.")
            departures += performance.logged_errors(log)
        elif plan.audit_file:  # Too short to be valid, and its speed is of no interest.
            departures += performance.logged_errors(log)
            result["figures"] = figure("sample_count", completed, tolerance=0)
        else:
            verdict = performance.performance_dict(log, completed)
            if causes := verdict["invalid_because"]:
                warnings.append(f"this run is INVALID: {'; '.join(causes)}")
                departures.append("it is INVALID")
            result["performance"] = performance.performance_list(log, verdict)
            result["figures"] = performance.performance_figures(log, verdict)
            result["performance_dict"] = verdict | {
                "scenario": plan.scenario,
                "submittable": not departures,
            }
        if departures:
            warnings.append(f"this run is not submittable: {'; '.join(departures)}")
        result |= {"submittable": not departures, "not_submittable_because": departures}
        JOURNAL_FILE.unlink(missing_ok=True)
        write_result(result, list(map(caveat, warnings)))

    def _departures(self, completed: int) -> list[str]:
        found = replace(self.plan, samples=completed).departures_from_rules()
        if not self.plan.task.is_published_dataset(self._dataset_path):
            found.append("its dataset is not the published file")
        if self._request["profile"] == "demo":
            found.append("it is the demo")
        return found
