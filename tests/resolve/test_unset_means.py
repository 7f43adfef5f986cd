"""A value that amounts to leaving its parameter out."""

import os

import pytest
from support import write

from axs_core.api import Axs, AxsError

RECIPE = """\
provides: run
parameters:
  rows: {type: int, default: null, unset_means: all_rows}
  size: {type: int, default: null, unset_means: all_rows}
  mode: {default: plain}
needs: {data: {path: ../data.txt}}
"""
PROGRAM = """
count = len(open(request["data"]["path"]).read())
result["used"] = request["rows"] or request["size"] or count
result["all_rows"] = count if request["mode"] == "plain" else None
"""


@pytest.fixture
def api(axs, monkeypatch):
    monkeypatch.setitem(os.environ, "AXS_CACHE_DIR", axs.env["AXS_CACHE_DIR"])
    write(axs.work / "data.txt", "12345")
    axs.recipe("run", RECIPE, PROGRAM)
    return Axs(axs.work, quiet=True)


@pytest.mark.parametrize("first", ["run", "run,rows=5"])
def test_every_spelling_of_the_whole_shares_one_result(axs, api, first):
    made = api.byquery(first)
    for query in ("run", "run,rows=5", "run,size=5", "run,rows=5,size=5"):
        assert api.byquery(query) is made
    assert (made["rows"], made["size"], len(axs.starts("run"))) == (5, 5, 1)
    others = ["run,rows=4", "run,rows=6", "run,rows=5,size=4", "run,rows>5", "run,mode=other"]
    assert [api.find(query) for query in others] == [None] * 5


def test_a_part_or_an_unknown_whole_stands_in_for_nothing(api):
    api.byquery("run,rows=4"), api.byquery("run,rows=5,mode=other")
    assert api.find("run") is api.find("run,mode=other") is None


def test_a_stale_result_does_not_stand_in(axs, api):
    api.byquery("run,rows=5")
    write(axs.work / "data.txt", "1234567")
    assert api.byquery("run")["used"] == 7
    assert api.byquery("run,rows=5")["used"] == 5


def test_a_stand_in_supersedes_a_stale_result(axs, api):
    api.byquery("run,rows=5")
    write(axs.work / "data.txt", "abcde")
    new = api.byquery("run")
    assert api.find("run,rows=5") is new and api.stale() == api.update() == []


def test_a_dependent_stays_current_whatever_becomes_of_the_stand_in(axs, api):
    axs.recipe("top", "provides: top\nneeds: {r: run}")
    made = api.byquery("run,rows=5")
    api.byquery("top"), api.byquery("run,label.n=2")
    assert api.find("run") is made and api.stale() == []
    api.remove("run,label.n=2", yes=True), api.remove("run,rows=5", yes=True)
    assert api.stale() == []
    api.byquery("run")
    assert api.stale() == []


def test_earlier_results_keep_answering_their_own_queries(axs, api):
    axs.recipe("run", RECIPE.replace(", unset_means: all_rows", ""), PROGRAM)
    old = api.byquery("run")
    axs.recipe("run", RECIPE, PROGRAM)
    new = api.byquery("run,rows=5")
    assert (api.find("run"), api.find("run,rows=5"), api.stale()) == (old, new, [])


def test_it_needs_an_optional_parameter(axs, api):
    axs.recipe("run", RECIPE.replace("default: null", "default: 3"))
    with pytest.raises(AxsError, match="default: null"):
        api.byname("run").call("run")
