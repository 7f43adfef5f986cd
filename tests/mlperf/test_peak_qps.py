"""Searches on a simulated system whose capacity is known, and with real runs."""

import json
import math
from dataclasses import dataclass, field

import pytest
from bundled import run_request
from own_work import OwnWork
from support import json_lines

from programs.load import peak_qps
from programs.load.trials import expected_time
from programs.protocol import Failure

SLOW = """
import time

class Slow:
    def __init__(self, settings):
        pass

    def generate(self, prompt_ids, max_new_tokens):
        time.sleep(0.02)
        yield from [5, 6, 7]

load = Slow
"""


@dataclass
class Simulated:
    """Stands in for the runs that a search asks for. Each limit is in queries a second."""

    capacity: float
    lasting_capacity: float = math.inf  # In a full run.
    client_limit: float = math.inf
    idle_ttft_ms: float = 1
    runs: list = field(default_factory=list)

    def run(self, conditions, _request):
        self.runs.append(conditions)
        return str(len(self.runs) - 1)

    def values_of(self, name, *keys):
        conditions = self.runs[int(name)]
        qps, is_full = (
            conditions.get("loadgen_target_qps") or 0,
            "loadgen_query_count" not in conditions,
        )
        is_late = qps > min(self.capacity, self.lasting_capacity if is_full else math.inf)
        causes = ["the TTFT limit was missed"] * is_late
        causes += ["the client fell behind"] * (qps > self.client_limit)
        verdict = {
            "validity": "INVALID" if causes else "VALID",
            "invalid_because": causes,
            "client_limited": qps > self.client_limit,
            "samples_per_second": self.capacity,
            "tokens_per_second": 10 * self.capacity,
        }
        values = {"performance_dict": verdict, "dataset_rows": 24576, "device": "cuda"}
        values["figures"] = [{"name": "ttft_p90_ms", "value": self.idle_ttft_ms}]
        return {key: values[key] for key in keys}


@pytest.fixture
def search(monkeypatch, tmp_path):
    def search(system, **given):
        settings = {"loadgen_scenario": "Server", "precision": 0.05, "max_trials": 12}
        unset = dict.fromkeys(["start_qps", "trial_duration_s", "headroom"])
        request = run_request("llama2", **unset | settings | given)
        best_run = {"sut_name": "simulated", "not_submittable_because": [], "figures": []}
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(peak_qps, "read_request", lambda: request)
        monkeypatch.setattr(peak_qps, "ask_for_run", system.run)
        monkeypatch.setattr(peak_qps, "ask_for_timed_run", system.run)
        monkeypatch.setattr(peak_qps, "values_of", system.values_of)
        monkeypatch.setattr(peak_qps, "axs", lambda *_: best_run)
        peak_qps.main()
        return json.loads((tmp_path / "result.json").read_text())

    return search


def outline(trials):
    return [(trial["qps"], trial["validity"], trial["full"]) for trial in trials]


@pytest.mark.parametrize("capacity", [0.3, 1, 7.7, 260])
def test_short_trials_find_the_rate_and_one_full_run_confirms_it(search, capacity):
    found = search(Simulated(capacity), start_qps=4)
    *short, full = found["trials"]
    assert capacity / 1.05 <= found["qps"] <= capacity
    assert outline([full]) == [(found["qps"], "VALID", True)]
    assert found["run_name"] == full["run_name"]
    assert not any(trial["full"] for trial in short)


@pytest.mark.parametrize(
    ("most", "client_limit", "qps"), [(2, 999, 2), (12, math.inf, None), (9, 3, None)]
)
def test_a_search_that_missed_the_peak_gives_no_rate(search, most, client_limit, qps):
    found = search(Simulated(1e9, client_limit=client_limit), start_qps=1, max_trials=most)
    assert (found["qps"], found["client_limited"]) == (qps, client_limit == 3)
    assert len(found["__caveats"]) == 1


def test_a_rate_that_does_not_last_is_lowered(search):
    found = search(Simulated(60, lasting_capacity=20), start_qps=50, max_trials=1, precision=0.7)
    assert outline(found["trials"]) == [
        (50, "VALID", False),
        (50, "INVALID", True),
        (17.3, "VALID", True),
    ]


def test_headroom_is_left_below_the_best_trial_and_below_a_full_run_that_failed(search):
    found = search(Simulated(90, lasting_capacity=30), start_qps=80, max_trials=1, headroom=0.4)
    assert [trial["qps"] for trial in found["trials"]] == [80, 48, 28.8]
    assert (found["qps"], found["applied_headroom"]) == (28.8, 0.4)


def test_it_gives_up_if_an_idle_system_misses_the_limits(search):
    system = Simulated(1, idle_ttft_ms=2001)
    with pytest.raises(Failure, match="loadgen_ttft_latency"):
        search(system, start_qps=50)
    assert len(system.runs) == 3


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ("headroom=20", "headroom=0.2"),
        ("headroom=-0.1", "at least 0"),
        ("headroom=0.2,loadgen_scenario=Offline", "Offline"),
    ],
)
def test_a_headroom_that_cannot_apply_is_refused(axs, settings, named):
    stderr = axs.fails("plan", f"peak_qps,task=llama2,{settings}", status=2)
    assert "headroom" in stderr and named in stderr


def test_a_real_search_stops_a_failing_trial_early_and_measures_the_idle_system(axs, tiny_llama):
    """Each response takes four times the limit, so a slow machine reaches the same verdicts."""
    own = OwnWork(axs, tiny_llama)
    own.write("echo/system.py", SLOW)
    own.write("support/rows.jsonl", json_lines([{"question": "why", "answer": "so"}] * 900))
    query = "peak_qps,task=support,framework=echo,trial_duration_s=0.1,loadgen_ttft_latency=5"
    assert "loadgen_ttft_latency" in axs.fails("byquery", f"{query},start_qps=50")
    assert len(axs("list", "loadgen_output")) == 3
    trial = axs(
        "byquery", "loadgen_output,loadgen_scenario=Server", "---", ",", "get", "performance_dict"
    )
    assert (trial["validity"], trial["tokens_per_second"]) == ("INVALID", None)
    assert trial["sample_count"] < 459 and "5 ms" in trial["invalid_because"][0]


def test_a_real_search_on_a_cpu_leaves_headroom_by_default(axs, tiny_llama):
    """No machine misses limits of a minute."""
    query = f"peak_qps,task=llama2,model_path={tiny_llama},device=cpu,input_length=4"
    query += ",output_length=2,total_sample_count=500,start_qps=400,max_trials=1"
    query += ",trial_duration_s=0.1,loadgen_ttft_latency=60000,loadgen_tpot_latency=60000"
    trials = axs.get(query, "trials")
    assert outline(trials) == [(400, "VALID", False), (300, "VALID", True)]
    counts = [axs("byname", trial["run_name"], ",", "get", "sample_count") for trial in trials]
    assert counts == [459, 500]
    assert axs.get(f"{query},headroom=0", "qps") == 400
    assert len(axs("list", "loadgen_output")) == 4


def test_the_plan_states_the_time(axs):
    lines = json.dumps(axs("plan", "peak_qps,task=llama2,start_qps=0.125")["settings"])
    assert "6.1 hours" in lines and "54.6 hours" in lines
    short = expected_time(10, 60, 459)
    assert "5 minutes" in short and "full run" not in short
