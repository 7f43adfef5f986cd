"""The setup before every LoadGen run, and the checks and result after it."""

from __future__ import annotations

import socket
from dataclasses import replace
from pathlib import Path
from typing import Any

from programs.benchmark.accuracy_log import ACCURACY_LOG, read_responses
from programs.benchmark.datasets import ROWS_FILE
from programs.benchmark.pickles import write_frame
from programs.benchmark.prompts import make_prompts, synthetic_prompts, tokens_column
from programs.fetch.checkpoint import require_complete
from programs.figures import figure
from programs.llm.system import Prompt
from programs.llm.tokenizers import has_two_bos, load_tokenizer
from programs.mlperf import performance
from programs.mlperf.compliance import audit_file
from programs.mlperf.detail_log import DETAIL_LOG, DetailLog, require_as_planned
from programs.mlperf.requests import RunRequest
from programs.mlperf.settings import USER_CONF
from programs.mlperf.workload import (
    default_sample_count,
    departures_of,
    open_dataset,
    plan_and_rows,
    speaks_of_submission,
    uses_published_dataset,
)
from programs.protocol import Caveat, Failure, caveat, leave, say, write_result
from programs.scoring.metrics import obstacles_to_scoring

TOKENIZER_FOLDER = "tokenizer"
JOURNAL_FILE = Path("journal.jsonl")


class Run:
    """The constructor prepares and reports everything that it can before the model loads."""

    def __init__(self, request: RunRequest, needs_weights: bool = True) -> None:
        self._request = request
        # The code that runs the system fills these in, and `conclude` adds them to the result.
        self.details: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.caveats: list[Caveat] = []  # Warnings that watch for a change.
        self.departures: list[str] = []
        self.invalid_because: list[str] = []
        self.verdict_details: dict[str, Any] = {}
        self.resumed_rows = 0
        self.stopped_because: str | None = None

        self.model_path = Path(request["model"]["path"])
        if needs_weights:
            require_complete(self.model_path)
        dataset = (
            open_dataset(request, Path(request["dataset"]["path"])) if request["dataset"] else None
        )
        self.plan, self.rows = plan, rows = plan_and_rows(request, dataset)
        self.details["dataset_rows"] = plan.available_rows
        self.details["default_sample_count"] = default_sample_count(request, plan)
        self.warnings += dataset.warnings() if dataset else []
        for line in (plan.describe(), *plan.notes):
            say(line)
        if (
            dataset
            and plan.is_accuracy
            and all(r.get(plan.task.columns.target) is None for r in rows)
        ):
            say(f"no row has the column {plan.task.columns.target}, so none has a reference")
        self._has_said_why = False
        self._say_if_not_submittable(self._departures(plan.samples))

        Path(USER_CONF).write_text(plan.user_conf())
        if plan.compliance_test:
            Path(plan.audit_file).write_text(audit_file(plan.compliance_test, plan.samples))
        if plan.is_scored or len(rows) < plan.available_rows:
            write_frame(rows, Path(ROWS_FILE))  # The log's qsl_idx is an index into these rows.
        for name, problems in obstacles_to_scoring(
            plan.task, rows if plan.is_accuracy else []
        ).items():
            for problem in problems:
                say(
                    f"warning: {problem} Until then {name} will be null; no new run will be needed."
                )

        self.tokenizer = load_tokenizer(self.model_path)
        self.prompts, self.prompt_source = self._make_prompts()
        if plan.is_scored:
            self.tokenizer.save_pretrained(TOKENIZER_FOLDER)  # So scoring needs no model.

    def conclude(
        self,
        completed: int,
        device: str,
        log_dtype: str,
        dependencies: dict[str, str] | None = None,
        packages: dict[str, str] | None = None,
    ) -> None:
        """Check that LoadGen ran as planned, and write the result."""
        plan, warnings = self.plan, self.warnings
        log = DetailLog.read(Path(DETAIL_LOG))
        require_as_planned(log, plan, completed, bool(self.stopped_because))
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
            "mlperf_round": plan.mlperf_round and plan.mlperf_round.name,
            "seeds_of_round": plan.mlperf_round and plan.mlperf_round.name,
            "log_dtype": log_dtype,
            "end_token_id": self.tokenizer.eos_token_id,
        }
        if plan.is_accuracy or plan.compliance_test in ("TEST07", "TEST09"):
            logged = read_responses(Path(ACCURACY_LOG), log_dtype)
            if sorted(logged.tokens) != list(range(plan.rows)):
                raise Failure(f"{ACCURACY_LOG} holds {len(logged.tokens)} of the {plan.rows} rows.")
        if plan.is_accuracy:
            departures += performance.logged_errors(log)
            result["targets_apply"] = self._targets_apply()
            if plan.task.sample_count is None and plan.rows < plan.available_rows:
                result["target_rows"] = plan.available_rows
        elif plan.audit_file:  # A compliance test is not judged on its validity or speed.
            departures += performance.logged_errors(log)
            result["figures"] = figure("sample_count", completed, "neither", tolerance=0)
        else:
            result |= self._performance(log, completed, departures)
        self._say_if_not_submittable(departures)
        result |= {"submittable": not departures, "not_submittable_because": departures}
        JOURNAL_FILE.unlink(missing_ok=True)
        caveats = [*self.caveats, *map(caveat, warnings)]
        write_result(result, caveats, dependencies=dependencies, packages=packages)
        if self.stopped_because:
            leave()  # LoadGen still waits for the other samples.

    def _performance(self, log: DetailLog, completed: int, departures: list[str]) -> dict[str, Any]:
        """Return the performance results. If the run is INVALID, also add that to `departures`."""
        verdict = performance.performance_dict(
            log, completed, self.invalid_because, self.stopped_because
        )
        if causes := verdict["invalid_because"]:
            self.warnings.append(f"this run is INVALID: {'; '.join(causes)}")
            departures.append("it is INVALID")
        own = self.verdict_details | {"scenario": self.plan.scenario, "submittable": not departures}
        return {
            "performance": performance.performance_list(log, verdict),
            "figures": performance.performance_figures(log, verdict),
            "performance_dict": verdict | own,
        }

    def _make_prompts(self) -> tuple[list[Prompt], str]:
        task, tokenizer = self.plan.task, self.tokenizer
        if length := self._request["input_length"]:
            return synthetic_prompts(len(self.rows), length, tokenizer, task), "synthetic"
        is_published = uses_published_dataset(self._request, task)
        prompts, source = make_prompts(self.rows, tokenizer, task, is_published)
        if source in task.columns.tokens:
            return prompts, source
        if column := tokens_column(self.rows[0], task):
            say(f"{column} is not from this tokenizer, so the text is tokenised again")
        if doubled := sum(has_two_bos(prompt.tokens, tokenizer) for prompt in prompts):
            self.warnings.append(
                f"{doubled} prompts start with two BOS tokens: their text has one, and the "
                "tokenizer adds its own, as in MLCommons' programs"
            )
        return prompts, source

    def _departures(self, completed: int) -> list[str]:
        return departures_of(self._request, replace(self.plan, samples=completed))

    def _say_if_not_submittable(self, departures: list[str]) -> None:
        """Print the notice once, and as early as possible, since the run may take days."""
        if departures and speaks_of_submission(self._request, self.plan) and not self._has_said_why:
            say(f"this run is not submittable: {'; '.join(departures)}")
            self._has_said_why = True

    def _targets_apply(self) -> bool:
        """Targets apply to the official dataset in any format, and to the demo as an example."""
        is_official_size = self.plan.task.sample_count in (None, self.plan.available_rows)
        return is_official_size or not self._request["dataset_path"]
