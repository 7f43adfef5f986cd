"""entry.yaml, presets, and plain folders."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from axs_core.errors import AxsError
from axs_core.store.entry_yaml import read_entry_yaml

CLEAN = """\
tags: [rows, mine]
file_name: 2024
size: 12
rate: 0.50
texts: [no, 010, "7", 1_000, 2024-01-01]
nested: {flag: true, nothing: ~}
"""
DATA = {
    "tags": ["rows", "mine"],
    "file_name": "2024",
    "size": 12,
    "rate": 0.5,
    "texts": ["no", "010", "7", "1_000", "2024-01-01"],
    "nested": {"flag": True, "nothing": None},
}
JOB = """
    provides: job
    parameters:
      n: {type: int, default: 1}
      mode: {default: a}
      rows: {type: path, default: null}
"""


def read(folder, content):
    return read_entry_yaml(str(write(folder / "entry.yaml", content)))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "  \r\n\r\n"),
        CLEAN.replace("tags: [rows, mine]", "Tags: rows, mine").replace("true", "True"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    assert read(tmp_path, saved) == DATA


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("a: 1\ntags: two words", "line 2: .*tag"),
        ("tags: a\nTags: b", "line 2: tags is given twice"),
        ("__completed: 1", "line 1: .*__completed"),
        ("- a", "line 1: .*mapping"),
        ("query: @other", "line 1: not valid YAML"),
    ],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, content, complaint):
    with pytest.raises(AxsError, match=f"entry.yaml, {complaint}"):
        read(tmp_path, content)


KEYS = st.text("abc", min_size=1)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(1e-9, 1e9) | st.text("a1. #:é")


@given(st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=8))
def test_json_reads_as_json(tmp_path_factory, value):
    content = json.dumps({"value": value})
    assert json.dumps(read(tmp_path_factory.getbasetemp(), content)) == content


def test_it_is_a_member_without_being_listed_even_if_its_folder_came_first(axs):
    (axs.work / "rows").mkdir(parents=True)
    assert axs.probe("rows") is None and axs("list") == []
    path = write(axs.work / "rows/entry.yaml", "tags: rows\nsize: 1")
    assert axs.get("rows", "size") == 1
    path.write_text("tags: rows\nsize: 2")
    assert axs.name("rows,size=2") == "rows"
    assert "Edit that file" in axs.fails("byname", "rows", ",", "plant", "a", "1", ",", "save")
    assert "--force+" in axs.fails("byname", "rows", ",", "remove")
    write(path.with_name("data_axs.json"), {"tags": ["rows"]})
    assert "has both" in axs.fails("byquery", "rows")


@pytest.mark.parametrize("command", [["attach", "lab"], ["bypath", "lab", ",", "attach"]])
def test_a_plain_folder_is_attached_with_all_that_it_holds_and_is_not_written_to(axs, command):
    lab = axs.home / "lab"
    write(lab / "data/first/entry.yaml", "tags: first")
    write(lab / "docs/notes.txt", "")
    before = sorted(lab.rglob("*"))
    axs(*command)
    assert axs.name("first") == "first"
    assert [row["name"] for row in axs("list")] == ["first"]
    assert sorted(lab.rglob("*")) == before
    write(lab / "docs/later/recipe.yaml", "provides: later\nrun: ['true']")
    assert axs.name("later").startswith("later-")
    assert "--force+" in axs.fails("byname", "lab", ",", "remove")
    axs("byname", "lab", ",", "detach")
    assert axs.probe("first") is None


def test_attaching_a_folder_that_holds_nothing_says_so(axs):
    write(axs.home / "lab/job/recipe.yml", "")
    assert "recipe.yaml" in axs.fails("attach", "lab", status=2)
    assert "holds no entry or recipe" in axs.run("bypath", "lab", ",", "attach").stderr


def test_a_preset_stands_for_its_query_and_conditions_beside_it_win(axs):
    axs.recipe("job", JOB, "result['v'] = 1")
    preset = write(axs.work / "nightly/entry.yaml", "query: job,n=64,mode=b")
    write(axs.work / "short/entry.yaml", "query: '@nightly,n=8'")
    assert axs.name("@nightly") == axs.name("job,mode=b,n=64")
    assert axs.name("n=8,@nightly") == axs.name("@short") == axs.name("job,mode=b,n=8")
    assert axs("sweep", "@nightly,n:=8:9")["cached"] == 1
    assert len(axs("list", "@nightly,n>0")) == len(axs("all_byquery", "@short,n.")) == 3

    axs.recipe("top", "provides: top\nneeds: {j: '@nightly'}", "result['v'] = request['j']['n']")
    axs("byquery", "top", ",", "lock", "top.lock")
    assert axs("reproduce", "top.lock")["reproduced"]
    preset.write_text("query: job,n=65")
    assert "is stale" in axs.run("byquery", "top").stderr


def test_a_path_in_a_preset_means_the_file_beside_it(axs):
    axs.recipe("job", JOB, "result['v'] = open(request['rows']).read()")
    write(axs.work / "nightly/entry.yaml", "query: job,rows=rows.txt")
    write(axs.work / "nightly/rows.txt", "beside")
    write(axs.home / "rows.txt", "here")
    assert [axs.get(q, "v") for q in ("@nightly", "@nightly,rows=rows.txt")] == ["beside", "here"]


def test_mistakes_with_presets(axs):
    axs.recipe("job", JOB)
    for name, query in {"one": "job,n=1", "two": "job,n=2", "loop": "'@loop'"}.items():
        write(axs.work / name / "entry.yaml", f"query: {query}")
    assert "Did you mean @one?" in axs.fails("byquery", "@onne", status=2)
    assert "has no `query`" in axs.fails("byquery", "@job", status=2)
    assert "@loop -> @loop" in axs.fails("list", "@loop", status=2)
    assert "asks for both" in axs.fails("byquery", "@one,@two", status=2)
