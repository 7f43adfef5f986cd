"""update, strict mode, log, remove and gc."""

import os
import pty
import signal

import pytest
from support import mentions, wait_until, write

from axs_core import api

LENGTH = 'result["v"] = len(open(request["r"]["path"]).read())'


@pytest.fixture
def rows(axs):
    """top needs length and other; length needs the rows."""
    write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows.txt")
    axs.recipe("length", "provides: length\nneeds: {r: rows}", LENGTH)
    axs.recipe("other", "provides: other")
    yaml = "provides: top\nparameters: {n: {type: int, default: 1}}\nneeds: {l: length, o: other}"
    axs.recipe("top", yaml, 'print("hello"); result["v"] = request["n"] * request["l"]["v"]')
    path = write(axs.work / "rows/rows.txt", "abc")
    axs.name("top")
    return path


def starts(axs):
    return [len(axs.starts(name)) for name in ("length", "other", "top")]


def test_update_remakes_needs_first_and_stops_where_one_comes_out_the_same(axs, rows):
    assert [row["state"] for row in axs("update", "top")] == ["current"]
    rows.write_text("xyz")
    plan = axs("plan", "top", "--update+")
    assert (plan["entries_to_make"], plan["is_certain"]) == (2, False)
    assert (plan["needs"]["l"]["is_certain"], starts(axs)) == (True, [1, 1, 1])
    assert [row["state"] for row in axs("update", "top")] == ["made", "current"]
    assert (starts(axs), axs("stale")) == ([2, 1, 1], [])
    rows.write_text("wxyz")
    axs("update", "top")
    assert (axs.get("top", "v"), starts(axs)) == (4, [3, 1, 2])


def test_update_does_not_fetch_a_deleted_need_unless_it_is_going_to_be_used(axs, rows):
    axs("remove", "other", "--yes+")
    rows.write_text("xyz")
    axs("update", "top")
    assert starts(axs) == [2, 1, 1]


def test_a_query_updates_its_one_answer_and_a_grid_or_no_query_updates_more(axs, rows):
    axs("sweep", "top,n:=2:3:4")
    rows.write_text("abcd")
    assert mentions(axs.run("update", "top").stderr, "3 results", "stale")
    axs("update", "top,n:=2:3")
    assert [row["query"] for row in axs("stale")] == ["top,n=4"]
    assert axs("plan", "--update+")["entries_to_make"] == 1
    axs("update")
    assert (axs("stale"), axs.get("top,n=4", "v")) == ([], 16)


def test_update_reaches_what_a_program_asks_for_as_it_goes(axs, rows):
    program = """
        import subprocess
        def ask(*words):
            command = [sys.executable, "-m", "axs_core", "--json", "byquery", "length", ",", *words]
            return json.loads(subprocess.check_output(command))
        name, value = ask("get_name"), ask("get", "v")
        result.update(v=value, __dependencies={"asked": name})
    """
    axs.recipe("asker", "provides: asker", program)
    axs.name("asker")
    rows.write_text("abcd")
    axs("update", "asker")
    assert axs.get("asker", "v") == 4
    rows.write_text("abcde")
    axs.recipe("asker", "provides: asker", program + "    pass")
    axs("update", "asker")
    assert axs("--strict", "byquery", "asker", ",", "get", "v") == 5


def test_one_failure_does_not_stop_the_other_updates(axs, rows):
    axs.recipe("other", "provides: other", "sys.exit(3)")
    rows.write_text("abcd")
    assert "could not be updated" in axs.fails("update")
    assert axs("--strict", "byquery", "length", ",", "get", "v") == 4


def test_strict_mode(axs, rows):
    axs("--strict", "stale")
    rows.write_text("abcd")
    for command in (["byquery", "top,n=2"], ["byquery", "top", "---"], ["all_byquery", "top"]):
        assert "is stale" in axs.fails(*command, env={"AXS_STRICT": 1})
    assert starts(axs) == [1, 1, 1]
    assert "is stale" in axs.fails("--strict", "sweep", "top")
    axs.run("stale", "--strict", status=1)
    assert axs("--strict", "why", "top")["state"] == "stale"
    assert "must be 1 or 0" in axs.fails("list", env={"AXS_STRICT": "very"}, status=2)


def test_strict_mode_refuses_a_provisional_result_and_what_was_made_from_it(axs):
    caveat = "dict(message='a guess', watch=dict(commands=['no-such-tool']))"
    axs.recipe("guess", "provides: guess", f"result['__caveats'] = [{caveat}]")
    axs.recipe("top", "provides: top\nneeds: {g: guess}")
    axs.name("top")
    for query in ("guess", "top"):
        assert "is provisional: a guess" in axs.fails("--strict", "byquery", query)


def test_from_python(axs, rows, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    strict = api.Axs(axs.work, quiet=True, strict=True)
    assert strict.log(strict.byquery("top")) == "hello"
    rows.write_text("abcd")
    with pytest.raises(api.AxsError, match="is stale"):
        strict.byquery("top")
    assert strict.plan("top", update=True)["entries_to_make"] == 2
    assert [row["state"] for row in strict.update("top", n=1)] == ["made", "made"]
    assert strict.byquery("top")["v"] == 4
    assert [row["deleted"] for row in strict.remove("top")] == [False, False]


def test_log(axs, rows):
    assert axs("byquery", "top", ",", "log") == "hello"
    axs.recipe("bad", "provides: bad", "sys.exit('the cause')")
    axs.fails("byquery", "bad")
    assert axs("log", "bad").startswith("the cause")
    assert "has no log" in axs.fails("byname", "rows", ",", "log")


def test_remove_says_what_depends_on_it(axs, rows):
    assert f"are kept: {axs.name('top')}" in axs.run("byquery", "length", ",", "remove").stderr


def test_remove_takes_a_filter_after_confirmation_and_leaves_sources_alone(axs, rows):
    axs("sweep", "top,n:=2:3")
    assert axs.name("top") in axs.run("remove", "other", status=1).stdout
    assert "is not a result" in axs.fails("remove", "rows", "--yes+")
    assert "needs a query" in axs.fails("remove", "", "--yes+", status=2)
    for reply, status, left in (("n", 1, 3), ("y", 0, 1)):
        keyboard, terminal = pty.openpty()
        os.write(keyboard, f"{reply}\n".encode())
        axs.run("remove", "top,n>1", stdin=terminal, stdout=terminal, status=status)
        assert len(axs("list", "top")) == left


def test_gc_takes_superseded_results_and_keeps_their_heirs(axs, rows):
    old = {axs.name("top"), axs.name("length")}
    rows.write_text("abcd")
    assert axs("gc", "--superseded+") == []
    axs("update")
    assert axs.states("top") == ["complete", "superseded"]
    assert {row["name"] for row in axs("gc", "--superseded+", "--yes+")} == old
    assert (axs("gc", "--superseded+"), axs("stale"), axs.get("top", "v")) == ([], [], 4)


def test_gc_keeps_repeats_that_have_labels_of_their_own(axs, rows):
    axs("byquery", "top", ",", "plant", "label.best", "yes", ",", "save")
    axs.name("top", "--fresh+")
    axs("sweep", "top,label.repeat:=1:2")
    assert axs("gc", "--superseded+") == []


@pytest.mark.parametrize("stored", ["path", "entry", "nothing"])
def test_gc_keeps_what_a_classic_result_was_made_from(axs, stored):
    axs.recipe("weights", "provides: weights")
    code = f"""
        def make(tags, __entry__):
            weights = __entry__.get_kernel().byquery("weights")
            values = dict(path=weights.get_path(), entry=weights, nothing=None)
            data = dict(tags=tags, used=values[{stored!r}])
            return __entry__.get_kernel().work_collection().attached_entry("wrapped", data).save()
    """
    axs.entry("rule", {"_producer_rules": [[["wrapped"], [["make"]]]]}, code)
    axs.name("wrapped")
    axs.name("weights", "--fresh+")
    assert axs("gc", "--superseded+") == []


def test_gc_keeps_what_an_entry_refers_to_by_its_path(axs, rows):
    write(axs.work / "mine/entry.yaml", f"model: {axs.path('other')}/model")
    unused = axs.name("length")
    axs("remove", "top", "--yes+")
    for query in ("other", "length"):
        axs.name(query, "--fresh+")
    assert [row["name"] for row in axs("gc", "--superseded+")] == [unused]


def test_gc_keeps_the_needs_of_a_sweep_that_has_not_started_its_points(axs):
    axs.recipe("weights", "provides: weights")
    axs.recipe(
        "point",
        "provides: point\nparameters: {n: {type: int}}\nneeds: {w: weights}",
        "result['v'] = 1",
    )
    with axs.start("sweep", "point,n:=1:2", start_new_session=True) as sweep:
        wait_until(lambda: "are to be made" in sweep.stderr.readline())
        os.killpg(sweep.pid, signal.SIGSTOP)
        deleted = axs("gc", "--superseded+", "--yes+")
        os.killpg(sweep.pid, signal.SIGCONT)
        sweep.communicate()
    assert (deleted, sweep.returncode, len(axs.starts("weights"))) == ([], 0, 1)


def test_a_long_lived_instance_sees_an_edit_to_a_recipe(axs, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    mine = api.Axs(axs.work, quiet=True)
    for tag, default in (("job", 1), ("job", 2), ("task", 3)):
        axs.recipe("job", f"provides: {tag}\nparameters: {{n: {{type: int, default: {default}}}}}")
        mine.update(tag)
        assert mine.byquery(tag)["n"] == axs.get(tag, "n") == default


def test_gc_keeps_what_an_entry_links_to(axs, rows):
    link = write(axs.work / "golden/entry.yaml", "tags: golden").with_name("result.json")
    link.symlink_to(axs.path("length", "result.json"))
    rows.write_text("abcd")
    axs("update")
    assert len(axs("gc", "--superseded+", "--yes+")) == 1 and link.exists()
