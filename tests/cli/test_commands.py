"""plan, prepare, why, stale, verify, gc, adopt, and the same from Python."""

import hashlib
import os
import re
import shutil

import pytest
from support import wait_until, write

from axs_core import api

MIXTRAL = "loadgen_output,task=mixtral,framework=torch"


@pytest.fixture
def chain(axs):
    """whole needs part, whose file holds what $WORD says."""
    program = (
        'open("f", "w").write(os.environ.get("WORD", "one")); result.update(file_name="f", k=7)'
    )
    axs.recipe("part", "provides: part\ndownload_size: 2e9\nparameters: {n: {default: a}}", program)
    axs.recipe(
        "whole", "provides: whole\nneeds: {p: part}", 'sys.exit(3) if os.environ.get("FAIL") else 0'
    )


def test_the_plan_of_the_full_run_shows_187_gb_and_fetches_nothing(axs):
    shown = axs.run(
        "plan", f"{MIXTRAL},loadgen_mode=PerformanceOnly", env={"AXS_OFFLINE": 1}
    ).stdout
    environments = shown.count("by python_env")  # A light install first builds one with torch.
    assert f"To make: {3 + environments}. To download: 187 GB" in shown
    assert "mixtral-8x7b.Offline.min_duration = 600000" in shown
    assert axs.states() == []


def test_a_plan_refuses_what_the_run_would(axs):
    assert "Did you mean dtype?" in axs.fails("plan", f"{MIXTRAL},dtpye=float16", status=2)
    assert "no entry answers unicorn" in axs.fails("plan", "unicorn")
    axs.recipe("loop", "provides: loop\nneeds: {l: loop}")
    assert "needs itself" in axs.fails("plan", "loop")


def test_a_plan_counts_a_shared_need_once_and_admits_what_it_cannot_know(axs, chain):
    axs.recipe("top", 'provides: top\nneeds: {w: whole, p: part, later: "part,n=${p.k}"}')
    plan = axs("plan", "top")
    states = {name: need["state"] for name, need in plan["needs"].items()}
    assert states == {"w": "to make", "p": "repeated", "later": "unknown"}
    assert plan["total_download_size"] == 2 * 10**9
    axs.name("part")
    assert axs("plan", "top")["needs"]["later"]["query"] == 'part,n="7"'


def test_prepare_makes_the_dependencies_only_and_gc_keeps_them(axs, chain):
    assert [row["need"] for row in axs("prepare", "whole")] == ["p"]
    assert (len(axs.starts("part")), axs.starts("whole"), axs("gc")) == (1, [], [])
    assert axs("plan", "whole")["needs"]["p"]["state"] == "cached"


def test_why(axs, chain):
    shown = axs.run("byquery", "whole", ",", "why").stdout
    assert re.search(r"made by +whole, version 1", shown)
    assert re.search(rf"p: {axs.name('part')} +complete", shown)
    axs("byquery", "part", ",", "remove")
    assert axs("byquery", "whole", ",", "why")["dependencies"]["p"]["state"] == "removed"


def test_staleness_spreads_and_ends_when_the_remake_is_the_same(axs, chain):
    whole, part = axs.name("whole"), axs.name("part")
    assert axs("stale") == []
    write(axs.work / "part/notes.txt", "a change")
    reasons = {row["name"]: row["reason"] for row in axs("stale")}
    assert "recipe part" in reasons[part]
    assert "has to be made again first" in reasons[whole]
    axs.name("part", "--fresh+")
    assert axs("stale", "whole") == []
    axs.name("part", "--fresh+", env={"WORD": "two"})
    assert "made again, with a different output" in axs.run("stale", "whole").stdout


def test_an_edit_of_the_same_size_is_noticed_at_the_next_ask(axs, chain):
    axs.path("part").write_text("owt")
    assert axs.path("part").read_text() == "one"


def test_verify_finds_rot_that_no_stat_shows_and_the_entry_stops_answering(axs, chain):
    path = axs.path("part")
    assert "ok" in axs.run("verify", "part").stdout
    before = path.stat()
    path.write_text("eno")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert re.search("damaged +2 +f has changed", axs.run("verify", status=1).stdout)
    axs.fails("byquery", "part", "---", env={"AXS_CACHE_DIR": axs.home / "another node"})
    assert axs.path("part").read_text() == "one"
    assert [row["ok"] for row in axs("verify", axs.name("part"))] == [True]
    assert "no finished entry matches" in axs.fails("verify", "unicorn")


def test_a_finished_result_takes_notes_but_no_changes(axs, chain):
    axs("byquery", "part", ",", "plant", "note", "good", ",", "save")
    assert "cannot be modified" in axs.fails("byquery", "part", ",", "plant", "k", "8", ",", "save")
    assert axs("byquery", "part", ",", "slice", "note", "k") == {"note": "good", "k": 7}


@pytest.fixture
def spare_part(axs, chain):
    with open(axs.work / "part/recipe.yaml", "a") as recipe:
        recipe.write("measurement: false\n")


def test_gc_lists_and_deletes_only_on_yes(axs, spare_part):
    for _ in range(2):
        axs.fails("byquery", "whole", env={"FAIL": 1})
    assert sorted(row["reason"] for row in axs("gc")) == ["dead attempt", "earlier attempt"]
    assert "takes no value" in axs.fails("gc", "--yes=no", status=2)
    assert axs.states() == ["complete", "failed"]
    assert all(row["deleted"] for row in axs("gc", "--yes+"))
    assert [row["reason"] for row in axs("gc")] == ["unused dependency"]

    axs.name("whole")
    assert axs("gc") == []
    axs("byquery", "whole", ",", "remove")
    axs("gc", "--yes+")
    assert axs.states() == []


def test_gc_leaves_work_in_progress_and_what_it_may_need(axs, spare_part):
    release = axs.home / "release"
    axs.recipe("slow", "provides: slow", f"wait_for({str(release)!r})")
    axs.recipe("top", "provides: top\nneeds: {p: part, s: slow}")
    with axs.start("byquery", "top") as child:
        wait_until(lambda: axs.starts("slow") and axs.probe("part"))
        assert axs("gc", "--yes+") == []
        assert "is being made" in axs.fails("byname", axs("list", "slow")[0]["name"], ",", "remove")
        release.touch()
        child.communicate(timeout=30)
    assert child.returncode == 0


def test_gc_waits_a_day_for_an_attempt_that_another_tool_may_be_making(axs):
    axs.entry("theirs", {"tags": ["run"], "__query": "run", "__completed": False})
    assert axs("gc") == []
    os.utime(axs.work / "theirs/data_axs.json", (0, 0))
    assert [row["name"] for row in axs("gc")] == ["theirs"]


def test_an_adopted_file_is_checked_and_never_copied_or_deleted(axs):
    mine = write(axs.home / "mine.bin", b"data")
    query = (
        f"downloaded,url=http://127.0.0.1:9/data.bin,sha256={hashlib.sha256(b'data').hexdigest()}"
    )
    assert "has sha256" in axs.fails("adopt", query, write(axs.home / "other.bin", b"else"))
    assert axs("adopt", query, "mine.bin") == axs("adopt", query, mine) == axs.probe(query)
    assert axs.path(query) == mine
    assert [row["ok"] for row in axs("verify")] == [True]
    mine.write_bytes(b"atad")
    axs.fails("byquery", query)
    axs("gc", "--yes+")
    axs("byname", axs("list")[0]["name"], ",", "remove")
    assert mine.exists()


def test_an_adopted_checkpoint_cancels_the_download(axs, tiny_mixtral, tiny_llama):
    query = "downloaded,checkpoint,model_name=mixtral"
    assert "holds a llama model" in axs.fails("adopt", query, tiny_llama)
    folder = shutil.copytree(tiny_mixtral, axs.home / "model")
    (folder / "tokenizer.json").rename(axs.home / "tokenizer.json")
    assert "has no tokenizer" in axs.fails("adopt", query, folder)
    (axs.home / "tokenizer.json").rename(folder / "tokenizer.json")
    axs("adopt", query, folder)
    assert axs.path("extracted,checkpoint,model_name=mixtral") == folder
    assert axs("plan", MIXTRAL)["total_download_size"] == 75 * 10**6


def test_what_cannot_be_adopted(axs, chain):
    assert "no such file" in axs.fails("adopt", "part", "absent")
    assert "where axs may delete files" in axs.fails("adopt", "part,n=b", axs.path("part"))
    assert "no way to check" in axs.fails("adopt", "python_env,requirements:=six", axs.home)
    axs.recipe("logs", "provides: logs\noutputs: [a.log]")
    assert "it lacks a.log" in axs.fails("adopt", "logs", axs.work / "logs")


def test_the_python_api(axs, chain, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    mine = api.Axs(axs.work, quiet=True)
    assert mine.find("whole") is None
    assert mine.plan("whole")["entries_to_make"] == 2
    (part,) = mine.prepare("whole")
    whole = mine.byquery("whole")
    assert mine.why(whole)["dependencies"]["p"]["name"] == part["name"]
    assert mine.byname(part["name"]).call("get_path") == str(axs.path("part"))
    assert mine.byquery("part", n='a,"b')["n"] == 'a,"b'
    assert mine.byquery("whole", fresh=True) is not whole

    made_elsewhere = axs.name("part,n=c")
    assert mine.find("part", n="c").get_name() == made_elsewhere
    assert mine.adopt("part,n=d", write(axs.home / "d", "x"))["n"] == "d"
    assert len(mine.all_byquery("part")) == len(mine.list("part")) == 4
    assert (mine.stale(), len(mine.verify())) == ([], 6)
    assert [row["name"] for row in mine.gc(superseded=True)] == [whole.get_name()]
    assert [recipe["name"] for recipe in mine.recipes("whole")] == ["whole"]
    with pytest.raises(api.NoAnswer):
        mine.byquery("unicorn")
    with pytest.raises(api.UsageError):
        mine.byquery("part", m=1)


def test_list_filters_by_state_and_shows_chosen_values(axs, chain):
    axs.fails("byquery", "whole", env={"FAIL": 1})
    assert [row["query"] for row in axs("list", "--state=failed")] == ["whole"]
    assert axs("list", "part", "--show=k,absent")[0]["values"] == {"k": 7, "absent": None}
    assert re.search(r"AGE +n +k\n.* a +7\n", axs.run("list", "part", "--show=n,k").stdout)


def test_a_recipes_source_is_not_removed_by_a_slip(axs, chain):
    assert "--force+" in axs.fails("byname", "part", ",", "remove")
    axs("byname", "part", ",", "remove", "--force+")
    assert not (axs.work / "part").exists()


def test_attach_counts_what_it_found(axs):
    write(axs.home / "bench/a/recipe.yaml", "provides: a\nrun: ['true']")
    for name in "bc":
        write(axs.home / f"bench/{name}/entry.yaml", "tags: rows")
    write(axs.home / "bench/d/entry.yaml", "tags: [task]\ntask_name: d")
    assert axs.run("attach", "bench").stdout == "Attached bench: 1 recipe, 1 task, 2 others.\n"
    assert axs("attach", "bench") == ["^", "byname", "bench"]


def test_prepare_protects_a_dependency_that_was_there_already(axs, spare_part):
    axs.name("whole")
    axs("prepare", "whole")
    axs("byquery", "whole", ",", "remove")
    assert axs("gc") == []


def test_a_change_to_adopted_files_makes_what_used_them_stale(axs, chain):
    mine = write(axs.home / "mine", "one")
    assert "adopted unchecked" in axs.run("adopt", "part", mine).stderr
    axs.name("whole")
    mine.write_text("three")
    axs.fails("byquery", "whole")
    assert axs("why", "whole")["state"] == "stale"
