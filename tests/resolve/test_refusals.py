"""A stale result is made again if that is quick. Otherwise it is refused, until it is accepted."""

import os
import shlex

import pytest
from support import make_slow, write

from axs_core.api import Axs, AxsError

READ = 'result["v"] = open(request["f"]).read() * request["n"]'
READER = (
    "provides: read\nparameters: {f: {type: path, default: ../../f}, n: {type: int, default: 1}}"
)


@pytest.fixture
def api(axs, monkeypatch):
    monkeypatch.setitem(os.environ, "AXS_CACHE_DIR", axs.env["AXS_CACHE_DIR"])
    axs.recipe("read", READER, READ)
    axs.recipe("top", "provides: top\nneeds: {r: read}", 'result["v"] = request["r"]["v"]')
    write(axs.home / "f", "a")
    return Axs(axs.work, quiet=True)


def slow(api, query, minutes=11):
    make_slow(api.byquery(query).directory, minutes)


def test_slow_work_is_refused_with_commands_that_work(axs, api):
    slow(api, "read,n=2")
    for text, way in (("b", "accept"), ("c", "update")):
        write(axs.home / "f", text)
        refusal = axs.fails("byquery", "read,n=2", ",", "get", "v")
        assert "11m 00s" in refusal and len(axs.starts("read")) == 1
        (line,) = (line for line in refusal.splitlines() if f"axs {way} " in line)
        axs(*shlex.split(line.partition(": axs ")[2]))
        assert axs.get("read,n=2", "v") == {"accept": "aa", "update": "cc"}[way]


def test_searching_and_strict_mode_make_nothing_and_records_stay_in_reach(axs, api):
    name = api.byquery("read").get_name()
    write(axs.home / "f", "b")
    axs.fails("byquery", "read", "---")
    axs.fails("--strict", "byquery", "read")
    with pytest.raises(AxsError):
        api.find("read")
    assert axs("why", "read")["state"] == axs("byquery", "read", ",", "why")["state"] == "stale"
    assert axs("byname", name, ",", "get", "v") == "a"
    assert len(axs.starts("read")) == 1


def test_the_limit_is_on_the_total(axs, api):
    slow(api, "top", minutes=6)
    slow(api, "read", minutes=6)
    axs.recipe("top", "provides: top\nneeds: {r: read}", 'result["v"] = request["r"]["v"] + "!"')
    write(axs.home / "f", "b")
    for attempt in (api.plan, api.byquery):
        with pytest.raises(AxsError, match="12m 00s"):
            attempt("top")
    assert len(axs.starts("read")) == 1
    assert (api.byquery("read")["v"], api.byquery("top")["v"]) == ("b", "b!")


def test_a_sweep_makes_all_its_stale_points_again_or_none(axs, api):
    for n in (1, 2):
        slow(api, f"read,n={n}", minutes=6)
    write(axs.home / "f", "b")
    points = api.sweep("read,n:=1:2:3")["points"]
    assert [point["state"] for point in points] == ["failed", "failed", "made"]
    assert api.sweep("read,n:=2:3")["made"] == 1
    assert api.find("read,n=2")["v"] == "bb"


def test_a_slow_result_survives_a_quick_dependency_that_comes_out_the_same(axs, api):
    slow(api, "top")
    axs.recipe("read", READER, READ + " + ''")
    assert api.byquery("top")["v"] == "a"
    write(axs.home / "f", "b")
    with pytest.raises(AxsError, match="axs accept top"):
        api.byquery("top")
    assert [len(axs.starts(name)) for name in ("read", "top")] == [3, 1]


def test_a_filter_is_tested_again_on_what_replaces_its_stale_match(axs, api):
    axs.recipe("read", READER.replace("read", "read,kind=x"), READ)
    axs.recipe("top", "provides: top\nneeds: {r: 'read,v=a'}")
    api.byquery("read,kind=x")
    axs.recipe("read", READER.replace("read", "read,kind=x").replace(": 1}", ": 3}"), READ)
    assert api.byquery("read,n=1")["v"] == "a"
    write(axs.home / "f", "b")
    for query in ("read,v=a", "read,v=a", "top"):
        with pytest.raises(AxsError, match="no entry answers"):
            api.byquery(query)
    assert api.byquery("read")["v"] == "bbb" and not axs.starts("top")


def test_a_programs_own_query_is_refused_too(axs, api):
    slow(api, "read")
    write(axs.home / "f", "b")
    ask = "assert not os.system(sys.executable + ' -m axs_core byquery read')"
    axs.recipe("asker", "provides: asker", ask)
    with pytest.raises(AxsError):
        api.byquery("asker")
    api.update("asker")
    assert api.find("read")["v"] == "b"


CHANGES = {
    "input": lambda axs, n: write(axs.home / "f", str(n)),
    "code": lambda axs, n: axs.recipe("read", READER, f"{READ} + '{n}'"),
    "default": lambda axs, n: axs.recipe("read", READER.replace(": 1}", f": {n}}}"), READ),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("accepted", ["read", "top"])
def test_an_acceptance_covers_one_change_and_no_later_one(axs, api, change, accepted):
    name = api.byquery("top").get_name()
    CHANGES[change](axs, 2)
    (row,) = api.accept(accepted)
    assert len(row["accepted"]) == len(api.why(name)["accepted"]) == 1
    assert api.find("top").get_name() == name
    CHANGES[change](axs, 3)
    with pytest.raises(AxsError, match="is stale"):
        api.find("top")


def test_a_recipe_can_refuse_what_was_accepted(axs, api):
    axs.recipe("final", "provides: final\nacceptable: false\nneeds: {t: top}")
    api.byquery("final")
    write(axs.home / "f", "b")
    api.accept("read")
    for attempt in (api.find, api.byquery, api.accept):
        with pytest.raises(AxsError, match=r"is stale|cannot be accepted"):
            attempt("final")
    api.update("final")
    assert api.find("final") and api.find("top")["v"] == "b"


def test_a_long_attempt_is_neither_dropped_nor_resumed_across_a_change(axs, api, monkeypatch):
    program = "open('out', 'a').write('{}'); assert not os.environ.get('CRASH')"
    axs.recipe("job", "provides: job\nresumable: true", program.format("a"))
    axs.fails("byquery", "job", env={"CRASH": 1})
    make_slow(*axs.work.glob("results/job-*"))
    axs.recipe("job", "provides: job\nresumable: true", program.format("b"))
    with pytest.raises(AxsError, match="axs accept job"):
        api.byquery("job")
    api.accept("job")
    assert axs.path("job", "out").read_text() == "ab"
    assert len(api.why(api.find("job"))["accepted"]) == 1
    axs.recipe("job", "provides: job\nresumable: true", program.format("c"))
    with pytest.raises(AxsError, match="11m"):
        api.byquery("job")


@pytest.mark.parametrize("spelling", ["--model {}", "--model={}", "-v {}:/m", "sh -c 'serve {}'"])
def test_the_files_that_a_command_names_are_inputs_unless_it_writes_them(axs, api, spelling):
    weights, log = write(axs.home / "m/weights", "a"), write(axs.home / "m/log", "")
    yaml = "provides: served\nparameters: {command: {}}\ncommands: command"
    axs.recipe("served", yaml, f"open({str(log)!r}, 'a').write('started')")
    command = f"{spelling.format(weights.parent)} --scratch /tmp / /dev/null"
    name = api.byquery("served", command=command).get_name()
    log.write_text("more")
    assert api.find("served", command=command).get_name() == name
    weights.write_text("b")
    assert api.byquery("served", command=command).get_name() != name
