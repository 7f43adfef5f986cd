"""A submitter's own user.conf gives the plan that the same settings give in a query."""

import pytest
from bundled import run_request
from hypothesis import given
from hypothesis import strategies as st
from support import write

from programs.mlperf.rules import plan_violations
from programs.mlperf.settings import make_plan
from programs.protocol import Failure

CONF = """\
# Ours.
*.*.target_qps = 1
llama2-70b.*.target_qps = 2
*.Server.target_qps = 3
llama2-70b.Offline.target_qps = 4
llama2-70b.Offline.target_qps = 50.5
llama2-70b-interactive.Server.target_qps = 6
llama2-70b.Offline.min_query_count = 49152
*.Server.min_duration = 1200000
*.Server.target_latency_percentile = 99
*.Server.max_duration = 0
resnet50.*.anything = 1
"""


def plan(tmp_path, text=None, scenario="Offline", **settings):
    path = text and str(write(tmp_path / "user.conf", text))
    timed = {"loadgen_mode": "PerformanceOnly", "loadgen_scenario": scenario}
    return make_plan(run_request("llama2", user_conf_path=path, **timed | settings), 24576)


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("Offline", {"loadgen_target_qps": 50.5, "loadgen_min_query_count": 49152}),
        ("Server", {"loadgen_target_qps": 3.0, "loadgen_min_duration_s": 1200}),
        ("Interactive", {"loadgen_target_qps": 6.0, "loadgen_min_duration_s": 1200}),
    ],
)
def test_it_takes_the_lines_that_loadgen_would(tmp_path, scenario, settings):
    expected = plan(tmp_path, None, scenario, **settings)
    as_saved = "\ufeff" + CONF.upper().replace(" = ", "\t=").replace("\n", "  # Why.\r\n\r\n")
    assert plan(tmp_path, CONF, scenario) == plan(tmp_path, as_saved, scenario) == expected
    assert plan_violations(expected) == []


@pytest.mark.parametrize(
    "line",
    [
        "*.Offline.performance_sample_count = 24576",
        "*.*.qsl_rng_seed = 1",
        "*.*.target_latency_percentile = 50",
        "*.*.target_qsp = 7",
        "*.Ofline.target_qps = 7",
        "llama2-70b.offline.target_qps = 7",
        "llama2_70b.*.target_qps = 7",
        "*.*.target_qps =",
    ],
)
def test_a_line_that_loadgen_ignores_is_named_and_has_no_effect(tmp_path, line):
    others = "*.*.target_qps = 50\n*.Server.unknown = 1\nbert.*.unknown = 1\n*.*.mode = 2\n"
    with_line, without = plan(tmp_path, others + line), plan(tmp_path, others)
    assert (with_line.conf, with_line.conf["target_qps"]) == (without.conf, 50)
    assert without.notes == [] and [note.endswith(line) for note in with_line.notes] == [True]


def test_numbers_are_read_as_loadgen_reads_them(tmp_path):
    conf = plan(
        tmp_path, "*.*.target_qps = 5e1\n*.*.min_duration = 0x10\n*.*.min_query_count = 9.9"
    ).conf
    assert (conf["target_qps"], conf["min_duration"], conf["min_query_count"]) == (50, 16, 9)


def test_interactive_needs_its_own_rate_but_not_its_own_duration(tmp_path):
    server = "llama2-70b.Server.target_qps = 9\nllama2-70b.Server.min_duration = 900000\n"
    conf = plan(tmp_path, server + "llama2-70b-interactive.*.target_qps = 4", "Interactive").conf
    assert (conf["target_qps"], conf["min_duration"]) == (4, 600_000)
    for text in (server, "*.Interactive.target_qps = 4"):
        with pytest.raises(Failure, match=r"Write llama2-70b-interactive\.Server\.target_qps"):
            plan(tmp_path, text, "Interactive")


def test_it_is_held_to_the_rules_as_a_query_is(tmp_path):
    text = (
        "*.*.tpot_latency = 900\n*.*.min_duration = 60000\n*.*.sample_concatenate_permutation = 0"
    )
    assert [v.message for v in plan_violations(plan(tmp_path, text, "Server"))] == [
        "its minimum duration is under 600 s",
        "tpot_latency is not 200",
        "sample_concatenate_permutation is not 1",
    ]
    assert plan(tmp_path, "*.*.min_query_count = 10").samples == 24576  # As under LoadGen.


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("llama2-7b.Offline.target_qps = 2", "llama2-70b.Offline."),
        ("\n*.*.target_qsp = 2", "line 2: LoadGen would ignore this"),
        ("*.*.min_duration_ms = 2", "Write llama2-70b.Offline.min_duration = 2."),
        ("# Nothing.", "no line of"),
        ("target_qps = 2", "Write llama2-70b.Offline.target_qps = 2."),
        ("*.*.target_qps =", "no other sets target_qps"),
        ("llama2-70b-99.9.*.target_qps = 2", "no other sets target_qps"),
        ("*.*.min_duration = 9\nllama2_70b.*.target_qps = 2", "line 2: LoadGen would ignore this"),
        ("*.Ofline.target_qps = 2", "Write llama2-70b.Offline.target_qps"),
        ("*.Interactive.target_qps = 2", "no line of"),
        ("*.*.target_qps = 2,5", "expected MODEL.SCENARIO.KEY = NUMBER"),
        ("*.*.target_qps = 0", "must be above 0"),
        ("*.*.min_duration = 6e5", "Write 600000."),
        ("*.*.min_duration = 0600", "Write 600."),
        ("*.*.min_duration = 600 000", "expected one number"),
        ("*.*.min_query_count = -1", "must be from 0"),
        ("*.*.mode = 1", "axs always sets"),
        ("*.*.performance_issue_same = 1", "axs always sets"),
        ("*.*.accuracy_log_sampling_target = 10", "axs always sets"),
        ("*.*.max_query_count = 9", "the query sets loadgen_max_query_count to 7"),
    ],
)
def test_a_mistake_is_refused(tmp_path, text, complaint):
    with pytest.raises(Failure) as refusal:
        plan(tmp_path, text, loadgen_max_query_count=7)
    assert complaint in str(refusal.value)


PIECES = [
    "*.*.",
    "*.Offline.",
    "target_qps",
    "min_duration",
    "max_query_count",
    "=",
    " ",
    "\n",
    "#",
]


@given(st.lists(st.sampled_from([*PIECES, "0", "7", ".", "e99", "-", "9" * 400]), min_size=1))
def test_any_text_gives_a_plan_or_a_refusal(tmp_path_factory, pieces):
    try:
        assert plan(tmp_path_factory.getbasetemp(), "".join(pieces)).samples > 0
    except Failure as refusal:
        assert str(refusal)
