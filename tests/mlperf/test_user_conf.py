"""A submitter's own user.conf gives the plan that the same settings give in a query."""

import pytest
from bundled import run_request
from hypothesis import given
from hypothesis import strategies as st
from support import write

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
    assert expected.departures_from_rules() == []


def test_it_is_held_to_the_rules_as_a_query_is(tmp_path):
    text = (
        "*.*.tpot_latency = 900\n*.*.min_duration = 60000\n*.*.sample_concatenate_permutation = 0"
    )
    assert plan(tmp_path, text, "Server").departures_from_rules() == [
        "its minimum duration is under 600 s",
        "tpot_latency is not 200",
        "sample_concatenate_permutation is not 1",
    ]
    assert plan(tmp_path, "*.*.min_query_count = 10").samples == 24576  # As under LoadGen.


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("llama2-7b.Offline.target_qps = 2", "Start the lines with llama2-70b.Offline."),
        (
            "\n*.*.target_qsp = 2",
            "line 2: axs does not support target_qsp. Did you mean target_qps?",
        ),
        ("*.*.min_duration = 9\nllama2_70b.*.target_qps = 2", "line 2: LoadGen would ignore this"),
        ("*.Ofline.target_qps = 2", "Did you mean offline?"),
        ("*.Interactive.target_qps = 2", "with the model name MODEL-interactive"),
        ("*.*.target_qps = 2,5", "expected MODEL.SCENARIO.KEY = NUMBER"),
        ("*.*.target_qps = 0", "must be above 0"),
        ("*.*.min_query_count = 2.5", "must be a whole number"),
        ("*.*.qsl_rng_seed = 1", "seeds come from mlperf_round"),
        ("*.*.target_latency_percentile = 50", "axs always sets"),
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
