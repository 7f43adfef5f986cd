import json
import shutil

import pytest
from support import FIXTURES, write

from axs_core.store.locks import node_local_mount


def test_a_missing_folder_becomes_a_listed_collection(axs):
    assert axs("work_collection", ",", "get", "tags") == ["collection"]
    listed = json.loads((axs.work / "data_axs.json").read_text())["contained_entries"]
    assert list(listed) == ["core_collection"]


def test_attach_detach_and_remove(axs):
    far = write(axs.home / "far/data_axs.json", {"v": 5}).parent
    axs("bypath", far, ",", "attach")
    assert axs("byname", "far", ",", "get", "v") == 5
    axs("byname", "far", ",", "detach")
    assert "no entry is named far" in axs.fails("byname", "far")
    axs("bypath", far, ",", "attach", ",", "remove")
    assert not far.exists()


def test_a_name_cannot_be_attached_twice(axs):
    axs.entry("twin", {})
    other = write(axs.home / "elsewhere/twin/data_axs.json", {}).parent
    assert "already has an entry named twin" in axs.fails("bypath", other, ",", "attach")


def test_a_plain_save_leaves_an_entry_complete(axs):
    axs.entry("job", {"tags": ["job"], "__query": "job", "__completed": "then"})
    axs("byquery", "job", ",", "plant", "n", "1", ",", "save")
    assert axs.get("job,n=1", "__completed") == "then"


def test_a_value_that_cannot_be_saved_leaves_the_file_whole(axs):
    axs.entry("e", {"v": 1})
    assert "cannot save" in axs.fails("byname", "e", ",", "plant", "v", "^func:set", ",", "save")
    assert axs("byname", "e", ",", "own_data") == {"v": 1}


def test_what_comes_with_axs_cannot_be_removed(axs):
    assert "part of axs" in axs.fails("byname", "make_collection", ",", "remove")


def test_a_users_entry_beats_a_bundled_one_but_not_a_core_one(axs):
    for name in ("loadgen_torch", "python_env"):
        axs.entry(name, {"summary": "mine"})
    assert axs("byname", "loadgen_torch", ",", "get", "summary") == "mine"
    assert axs("byname", "python_env", ",", "get", "summary") != "mine"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_data_as_windows_saves_it(axs, encoding):
    axs.entry("e", {})
    write(axs.work / "e/data_axs.json", '\r\n{"tags": ["t"],\r\n\r\n"v": "é"}\r\n'.encode(encoding))
    assert axs.get("t", "v") == "é"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ('{"a": 1,\n}', "line 2, column 1: not valid JSON"),
        ("", "not valid JSON"),
        ("[1]", "must hold a JSON object"),
        ('{"a":' * 101 + "1" + "}" * 101, "more than 100 levels"),
        ("[" * 100_000, "more than 100 levels"),
        ('{"__format": 3}', "Upgrade axs"),
    ],
    ids=["comma", "empty", "list", "deep", "very deep", "newer"],
)
def test_unreadable_data_is_explained(axs, content, complaint):
    folder = write(axs.home / "e/data_axs.json", content).parent
    assert complaint in axs.fails("bypath", folder, ",", "get", "a")


def test_a_collection_stored_in_format_1_still_answers(axs):
    shutil.copytree(FIXTURES / "format_1", axs.work)
    done = axs.run("byquery", "greeting,name=Ada", "---", ",", "get", "text")
    assert done.stdout == "Hello, Ada\n"
    assert "stale" not in done.stderr
    assert axs.path("greeting,name=Ada").read_text() == "Hello, Ada"
    assert axs.probe("greeting") is None


@pytest.mark.parametrize(
    ("mount", "is_local"),
    [
        ("nfs4 rw,local_lock=none", False),
        ("nfs rw,local_lock=flock", True),
        ("nfs rw,nolock", True),
        ("lustre rw,flock", False),
        ("lustre rw,localflock", True),
    ],
)
def test_mounts_whose_locks_stay_on_one_node_are_recognised(tmp_path, mount, is_local):
    table = write(tmp_path / "mounts", f"a / ext4 rw 0 0\nb /big\\040disk {mount} 0 0\n")
    assert bool(node_local_mount("/big disk/work", table)) == is_local
    assert node_local_mount("/big diskette", table) is None
