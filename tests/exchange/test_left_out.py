"""What is moved or reported is whole, or its gaps are named."""

import json
import shutil

import pytest
from support import write

GRID = "toy,n:=1:2:3:4"


@pytest.fixture
def toy(axs):
    program = "open('f', 'w').write('abc' * request['n']); result['k'] = request['n']"
    axs.recipe("toy", "provides: toy\nparameters: {n: {type: int}}", program)
    assert len(axs("sweep", "toy,n:=1:2:2.0:02")["points"]) == 2


@pytest.mark.parametrize("command", ["export g.tar", "report g.md", "push team"])
def test_the_missing_points_of_a_grid_are_named(axs, toy, command):
    action, target = command.split()
    assert "2 of the 4 points are missing: n=3; n=4" in axs.fails(action, GRID, target)
    assert (axs.home / target).exists() == (action == "report")
    axs(action, "toy,n:=1:2", target)


def test_pull_names_missing_points_and_unreadable_entries(axs, there, toy):
    axs("push", "toy", "team")
    team = axs.home / "team"
    assert "points are missing: n=3; n=4" in there.fails("pull", GRID, team)
    assert there.states() == ["complete"] * 2
    next(team.glob("entries/toy-1*")).write_text("{")
    assert "toy-1" in there.fails("pull", "toy", team)


def test_whatever_else_stays_behind_is_named(axs, there):
    program = """
        for folder in ("o/.config", "o/.git", "o/empty"):
            os.makedirs(folder)
        open("o/.config/a", "w").write("1"); open("o/.git/HEAD", "w").write("1")
        assert request["n"] == 1
    """
    yaml = "provides: job\nparameters: {n: {type: int}, data: {type: path}}\nneeds: {p: part}"
    axs.recipe("part", "provides: part")
    axs.recipe("job", yaml, program)
    write(axs.home / "data", "x")
    write(axs.path("job,n=1,data=data") / "notes.txt", "mine")
    axs.fails("byquery", "job,n=2,data=data")
    axs("remove", "part", "--yes+")
    assert "is not finished" in axs.fails("export", "job", "a.tar")
    (row,) = axs("export", "job,__completed+", "a.tar")
    for gap in ("notes.txt, o/.git, o/empty/", "data is not sent", "is not here"):
        assert gap in str(row["remarks"])
    there("import", axs.home / "a.tar")
    assert there.path("job", "o/.config/a").read_text() == "1"


@pytest.mark.parametrize("part", ["entries", "blobs"])
def test_push_mends_a_damaged_copy(axs, there, toy, part):
    axs("push", "toy", "team")
    assert {row["state"] for row in axs("push", "toy", "team")} == {"present"}
    for path in (axs.home / "team" / part).iterdir():
        path.write_bytes(path.read_bytes()[::-1])
    assert {row["state"] for row in axs("push", "toy", "team")} == {"mended"}
    assert len(there("--strict", "pull", "toy", axs.home / "team")) == 2


def test_pull_brings_an_update_and_replaces_a_damaged_entry(axs, there):
    program = "open('f', 'w').write('x'); result.update(file_name='f', k={})"
    for k in (1, 2):
        axs.recipe("toy", "provides: toy", program.format(k))
        axs("update", "toy")
        axs("gc", "--superseded+", "--yes+")
        axs("push", "toy", "team")
        there("pull", "toy", axs.home / "team")
        assert there.get("toy", "k") == k
    there.path("toy").write_text("y")
    there("pull", "toy", axs.home / "team")
    assert (there.get("toy", "k"), there.path("toy").read_text()) == (2, "x")


def test_a_written_need_travels_and_never_hides_the_receivers_own(axs, there):
    write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows.txt")
    write(axs.work / "rows/rows.txt", "abc")
    axs.recipe("job", "provides: job\nneeds: {r: rows}")
    axs.name("job")
    axs("--strict", "export", "job", "a.tar")
    shutil.copytree(axs.work / "job", there.work / "job")
    there("import", axs.home / "a.tar")
    assert there("stale") == []
    (there.work / "rows/rows.txt").write_text("theirs")
    assert [row["state"] for row in there("import", axs.home / "a.tar")] == ["kept", "present"]
    axs("export", "rows", "rows.tar")
    assert "rows differs from the local entry" in there.fails("import", axs.home / "rows.tar")
    assert [row["name"] for row in there("list", "rows")] == ["rows"]
    assert len(there("stale")) == 1


def test_a_grid_of_labels_or_paths_finds_each_of_its_points(axs):
    axs.recipe("toy", "provides: toy\nparameters: {p: {type: path}}", "result['k'] = 1")
    paths = [write(axs.home / "a", "a"), write(axs.work / "b", "b")]
    grid = f"toy,p:=a:{paths[1]},label.r:=1:x"
    axs("sweep", grid)
    axs("--strict", "report", grid, "r.csv")
    assert len((axs.home / "r.csv").read_text().splitlines()) == 5
    assert json.loads(axs.run("--json", "sweep", grid).stdout)["cached"] == 4


def test_a_need_that_was_made_again_alike_goes_along_in_place_of_the_old(axs, there):
    axs.recipe("part", "provides: part", "result['k'] = 1")
    axs.recipe("job", "provides: job\nneeds: {p: part}")
    axs.name("job")
    axs.recipe("part", "provides: part", "result['k'] = 2 - 1")
    axs("update")
    axs("--strict", "export", "job", "a.tar")
    for name in ("part", "job"):
        shutil.copytree(axs.work / name, there.work / name)
    there("import", axs.home / "a.tar")
    assert there("--strict", "byquery", "job", ",", "get_name") == axs.name("job")


def test_an_input_that_was_never_sent_counts_only_where_it_exists(axs, there):
    axs.recipe("count", "provides: counted\nparameters: {text: {type: path}}", "result['v'] = 1")
    axs.name(f"counted,text={(text := write(axs.home / 'text', 'a'))}")
    axs("export", "counted", archive := axs.home / "a.tar")
    there("import", archive)
    text.unlink()
    assert (axs.states("counted"), there.get("counted", "v")) == (["stale"], 1)
    text.write_text("b")
    assert there.states("counted") == ["stale"]


def test_a_result_that_cannot_be_read_is_a_gap(axs, toy):
    write(axs.path("toy,n=2") / "data_axs.json", "")
    assert "cannot be read" in axs.fails("report", "toy", "r.csv")
    (row,) = axs("stale")
    assert f"axs byname {row['name']} , remove" in axs.fails("update")
    axs("byname", row["name"], ",", "remove")
    axs("--strict", "report", "toy", "r.csv")


def test_a_strict_report_leaves_out_what_has_been_superseded(axs, toy):
    axs.recipe("toy", "provides: toy\nparameters: {n: {type: int}}", "result['k'] = 0")
    axs("update")
    for flags, rows in (([], 4), (["--strict"], 2)):
        axs(*flags, "report", "toy", "r.csv")
        assert len((axs.home / "r.csv").read_text().splitlines()) == rows + 1


def test_a_stale_result_is_marked_and_its_acceptance_travels(axs, there):
    axs.recipe("toy", "provides: toy", "result['k'] = 1")
    name = axs.name("toy")
    axs.recipe("toy", "provides: toy", "result['k'] = 2 - 1")
    shutil.copytree(axs.work / "toy", there.work / "toy")
    assert "it is stale" in axs.run("export", "toy", "a.tar").stdout
    there("import", axs.home / "a.tar")
    axs.fails("byname", name, ",", "lock", "toy.json")

    (row,) = axs("accept", "toy")
    axs("byname", name, ",", "lock", "toy.json")
    assert json.loads((axs.home / "toy.json").read_text())["accepted"] == row["accepted"]
    assert axs("reproduce", "toy.json")["reproduced"]
    axs("report", "toy", "r.csv")
    assert "a change was accepted" in (axs.home / "r.csv").read_text()
    axs("export", "toy", "a.tar")
    assert there.states("toy") == ["stale"]
    there("import", axs.home / "a.tar")
    assert there.states("toy") == ["complete"]
