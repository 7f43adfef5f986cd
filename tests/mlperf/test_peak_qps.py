"""Searches on a system whose capacity is known."""

import json

import pytest
from own_work import OwnWork
from support import json_lines

from programs.load import peak_qps
from programs.load.trials import expected_time

# It starts `capacity` responses a second. After `stamina` of them in one run, it manages a third.
QUEUE = """
import time

class Queue:
    def __init__(self, settings):
        self.settings, self.count, self.free_at = settings, 0, 0

    def generate(self, prompt_ids, max_new_tokens):
        self.count += 1
        capacity = self.settings["capacity"] / (3 if self.count > self.settings["stamina"] else 1)
        self.free_at = max(self.free_at, time.monotonic() - 0.01) + 1 / capacity
        time.sleep(max(self.free_at - time.monotonic(), 0))
        yield from [5, 6, 7]

load = Queue
"""
SEARCH = "peak_qps,task=support,framework=echo,trial_duration_s=0.1,loadgen_ttft_latency=400"


@pytest.fixture
def own(axs, tiny_llama):
    own = OwnWork(axs, tiny_llama)
    own.write("echo/system.py", QUEUE)
    own.edit("echo/entry.yaml", "skip: {type: int, default: 0}", "capacity: {type: float}")
    own.add("echo/entry.yaml", "  stamina: {type: int, default: 1000000}")
    own.write("support/rows.jsonl", json_lines([{"question": "why", "answer": "so"}] * 900))
    return own


def test_short_trials_find_the_rate_and_one_full_run_confirms_it(axs, own):
    query = f"{SEARCH},capacity=260,start_qps=400,precision=1.5"
    trials = axs.get(query, "trials")
    outline = [(t["qps"], t["validity"], t["full"]) for t in trials]
    assert outline == [(400, "INVALID", False), (200, "VALID", False), (200, "VALID", True)]
    verdicts = [axs("byname", t["run_name"], ",", "get", "performance_dict") for t in trials]
    assert verdicts[0]["sample_count"] < 459 and verdicts[0]["tokens_per_second"] is None
    assert "had missed the TTFT limit of 400 ms" in verdicts[0]["invalid_because"][0]
    assert [verdict["sample_count"] for verdict in verdicts[1:]] == [459, 900]
    assert axs.get(query, "run_name") == trials[-1]["run_name"]


@pytest.mark.parametrize(
    ("most", "client_limit", "qps"), [(2, 999, 2), (12, 1e9, None), (9, 3, None)]
)
def test_a_search_that_missed_the_peak_gives_no_rate(monkeypatch, most, client_limit, qps):
    def attempt(search, rate, _):
        verdict = {
            "validity": "VALID",
            "invalid_because": [],
            "client_limited": rate > client_limit,
        }
        search.trials.append(peak_qps.Trial(rate, "run", verdict))
        return search.trials[-1]

    request = {"framework": "openai", "loadgen_scenario": "Server", "headroom": None}
    run, results = {"sut_name": "x", "not_submittable_because": [], "figures": []}, []
    for name, stand_in in {
        "read_request": lambda: request | {"max_trials": most, "precision": 0.05},
        "_base": lambda _: {},
        "round_of": lambda _: None,
        "axs": lambda *_: run,
        "write_result": lambda result, *_, **__: results.append(result),
        "Search.server": lambda search: search._bisect(1),
        "Search._trial_overrides": lambda *_: {},
        "Search._try": attempt,
    }.items():
        monkeypatch.setattr(f"programs.load.peak_qps.{name}", stand_in)
    peak_qps.main()
    assert results[0]["qps"] == qps


def test_a_rate_that_does_not_last_is_lowered(axs, own):
    query = f"{SEARCH},capacity=600,stamina=459,start_qps=500,max_trials=1,precision=0.7"
    outline = [(t["qps"], t["validity"], t["full"]) for t in axs.get(query, "trials")]
    assert outline == [(500, "VALID", False), (500, "INVALID", True), (173, "VALID", True)]


def test_headroom_is_left_below_the_best_trial_and_below_a_full_run_that_failed(axs, own):
    query = f"{SEARCH},capacity=900,stamina=459,start_qps=800,max_trials=1,headroom=0.4"
    outline = [(t["qps"], t["validity"]) for t in axs.get(query, "trials")]
    assert outline == [(800, "VALID"), (480, "INVALID"), (288, "VALID")]
    assert (axs.get(query, "qps"), axs.get(query, "applied_headroom")) == (288, 0.4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("headroom=20", "headroom is a fraction below 1"),
        ("headroom=-0.1", "at least 0"),
        ("headroom=0.2,loadgen_scenario=Offline", "Leave headroom out"),
    ],
)
def test_a_headroom_that_cannot_apply_is_refused(axs, own, settings, cause):
    query = f"peak_qps,task=support,framework=echo,capacity=600,{settings}"
    assert cause in axs.fails("plan", query, status=2)


def test_the_torch_system_on_a_cpu_leaves_headroom_by_default(axs, tiny_llama):
    query = f"peak_qps,task=llama2,model_path={tiny_llama},device=cpu,input_length=4"
    query += ",output_length=2,total_sample_count=459,start_qps=120,max_trials=1"
    query += ",loadgen_ttft_latency=60000,loadgen_tpot_latency=60000"
    assert [trial["qps"] for trial in axs.get(query, "trials")] == [120, 90]
    assert axs.get(f"{query},headroom=0", "qps") == 120
    assert len(axs("list", "loadgen_output")) == 3


def test_it_gives_up_if_an_idle_system_misses_the_limits(axs, own):
    query = f"{SEARCH},capacity=50,start_qps=50".replace("latency=400", "latency=5")
    assert "no rate can be valid: with one query at a time, ttft is" in axs.fails("byquery", query)
    assert len(axs("list", "loadgen_output")) == 3


def test_the_plan_states_the_time(axs):
    lines = json.dumps(axs("plan", "peak_qps,task=llama2,start_qps=0.125")["settings"])
    assert "at 0.125 a second, about 6.1 hours of trials, then 54.6 hours for the full run" in lines
    assert expected_time(10, 60, 459) == "at 10 a second, about 5 minutes of trials"
