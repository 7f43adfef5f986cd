"""What a submission is to hold, and what can be told against it before anything runs."""

from __future__ import annotations

import re
import socket
from pathlib import Path

from programs.asking import Conditions
from programs.mlperf.check_dataset import count_rows
from programs.mlperf.forwarding import check_conditions, run_conditions
from programs.mlperf.rounds import round_for
from programs.mlperf.settings import NOT_SUBMITTABLE
from programs.mlperf.tasks import TASKS
from programs.protocol import Failure, Request

_SCENARIOS = ("Offline", "Server", "Interactive")
_FOLDER_NAME = r"[A-Za-z0-9][\w.+-]{0,99}"
_REHEARSED_ROWS = 30


class Intent:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.task = TASKS[request["task"]]
        self.round = round_for(self.task.name, request["mlperf_round"])
        self.is_rehearsal: bool = request["rehearsal"]
        self.is_closed: bool = request["division"] == "closed"
        self.scenarios = self._scenarios()
        self.benchmark = self._benchmark()
        self.submitter = _folder_name("submitter", request["submitter"])
        self.system = _folder_name("sut_name", request["sut_name"] or socket.gethostname())
        self.model_name = _folder_name("model_name", self._model_name())

    def accuracy_run(self, scenario: str) -> Conditions:
        timing = {"loadgen_min_duration_s": None, "loadgen_min_query_count": None}
        return self._run(scenario, "AccuracyOnly") | timing

    def performance_run(self, scenario: str) -> Conditions:
        rate = {"loadgen_target_qps": self.request[f"{scenario.lower()}_qps"]}
        # The checker wants the official number here, and LoadGen holds no more rows than there are.
        held = {"loadgen_buffer_size": self.task.sample_count} if self.is_rehearsal else {}
        return self._run(scenario, "PerformanceOnly") | rate | held

    def compliance_run(self, scenario: str, qps: float | None) -> Conditions:
        audited = {"loadgen_mode": "PerformanceOnly", "loadgen_compliance_test": "TEST06"}
        return self.accuracy_run(scenario) | audited | {"loadgen_target_qps": qps}

    def foresee(self) -> tuple[list[str], list[str]]:
        """A line for each run, and what will keep the tree from being a submission."""
        lines, faults = [], []
        for scenario in self.scenarios:
            for conditions in (self.accuracy_run(scenario), self.performance_run(scenario)):
                given = {k: v for k, v in conditions.items() if v is not None}
                told = check_conditions(given, self.request)
                faults += [t.removeprefix(NOT_SUBMITTABLE) for t in told if NOT_SUBMITTABLE in t]
            qps = conditions["loadgen_target_qps"]
            rate = f"{qps:g} queries a second" if qps else "a rate that is found by trying"
            lines.append(f"{scenario}: an accuracy run, a performance run at {rate}, and TEST06")
        if rows := count_rows(self.request):
            lines.append(f"the dataset has {rows} rows")
        dataset = self.request["dataset_path"]
        if self.request["profile"] == "demo":
            faults.append("it is the demo")
        elif dataset and not self.task.is_published_dataset(Path(dataset)):
            faults.append("its dataset is not the published file")
        return lines, list(dict.fromkeys([*faults, *self.missing_scenarios()]))

    def missing_scenarios(self) -> list[str]:
        is_whole = "Offline" in self.scenarios and len(self.scenarios) > 1
        needs = "the closed division needs Offline, and Server or Interactive"
        return [needs] if self.is_closed and not is_whole else []

    def _run(self, scenario: str, mode: str) -> Conditions:
        conditions = run_conditions(self.request)
        if self.is_rehearsal and not {"profile", "dataset_path"} & conditions.keys():
            conditions.setdefault("total_sample_count", _REHEARSED_ROWS)
        return conditions | {"loadgen_mode": mode, "loadgen_scenario": scenario}

    def _scenarios(self) -> list[str]:
        known = [name for name in _SCENARIOS if name in self.task.scenarios]
        asked = {str(name).capitalize() for name in self.request["loadgen_scenario"]}
        if not asked or not asked <= set(known):
            raise Failure(f"loadgen_scenario takes any of {', '.join(known)}, joined by colons.")
        for name in set(_SCENARIOS) - asked:
            if self.request[f"{name.lower()}_qps"]:
                raise Failure(f"{name.lower()}_qps is given, and loadgen_scenario lacks {name}.")
        return [name for name in known if name in asked]

    def _benchmark(self) -> str:
        names = self.round.benchmarks[self.task.name]
        if (asked := self.request["benchmark"]) not in (None, *names):
            raise Failure(f"in {self.round.name}, benchmark must be {' or '.join(names)}.")
        return asked or names[0]

    def _model_name(self) -> str:
        request = self.request
        if self.is_closed and request["model_name"]:
            raise Failure("a closed result goes by its benchmark's name. Leave model_name out.")
        own = request["hf_model"] or request["model_path"]
        own = own or ("smollm2-135m" if request["profile"] == "demo" else None)
        if self.is_closed or not own:
            return request["model_name"] or self.benchmark
        return request["model_name"] or re.sub(r"[^\w.+-]+", "-", Path(own).name).strip("-._")


def _folder_name(parameter: str, name: str) -> str:
    if not re.fullmatch(_FOLDER_NAME, name, re.ASCII):
        raise Failure(f"{parameter} names a folder, so {name!r} will not do. Use A-Z, 0-9 and ._+-")
    return name
