"""Whole command lines, made of the pieces that people type, in any order."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from axs_core.cli.commands import CommandKernel
from axs_core.cli.words import parse_pipeline
from axs_core.errors import AxsError
from axs_core.language.pipeline import run_pipeline
from axs_core.reporter import Reporter

RECIPE = """
    provides: job
    parameters:
      n: {type: int, default: 1, min: 0}
      f: {type: float, default: null}
      b: {type: bool, default: false}
      p: {type: path, default: null}
      l: {type: list, default: []}
      c: {choices: [x, y], default: x}
"""
keys = st.sampled_from(["n", "f", "b", "p", "l", "c", "tags", "label.a", "n.x", "__key", "job"])
operators = st.sampled_from(
    ["=", "===", "!=", "<", ">=", ":", "!:", ":=", "?=", ".", "!.", "+", "-"]
)
values = st.sampled_from(
    ["", "1", "-1", "1e400", "9" * 400, "x", "X", '"a,b"', "a:1", "~no", "\0", "é"]
)
queries = st.lists(st.tuples(keys, operators, values).map("".join), max_size=3).map(
    lambda conditions: ",".join(["job", *conditions])
)
odd_queries = st.sampled_from(
    ["7", "--+", "---={}", '---={"a":1}', "---=[[]]", "---=[1]", '---=["job",["n",[]]]']
)


@pytest.fixture
def kernel(axs, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    axs.recipe("job", RECIPE)
    axs.name("job,n=2,l:=a:1,f=0.5,label.a=x")
    return CommandKernel(str(axs.work), Reporter(quiet=True))


@settings(max_examples=400, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(["plan", "list", "all_byquery", "byquery"]), queries | odd_queries)
def test_any_query_is_answered_or_refused_in_words(kernel, action, query):
    probe = ["---"] if action == "byquery" else []
    try:
        run_pipeline(kernel, parse_pipeline([action, query, *probe]))
    except AxsError as error:
        assert error.message


@pytest.mark.parametrize(
    "word",
    ["a" * 100_000, '"' * 60_001, "a." * 30_000 + "!", "--" + "a+" * 50_000, "---=" + "[" * 99_999],
    ids=["long", "quotes", "dots", "option", "nested"],
)
def test_an_absurd_word_is_refused_at_once(axs, word):
    assert len(axs.fails("byquery", word, status=2, timeout=20)) < 1000
