import json
import os
import shutil

import pytest
from support import make_slow, write

MANY = """
    os.makedirs("o/.config")
    for name in [*map(str, range(150)), ".config/a", "../beside"]:
        open(f"o/{name}", "w").write("ok")
    result.update(file_name="o", scores={"f1": [71.5]}, nan=float("nan"))
"""


@pytest.fixture
def made(axs):
    axs.recipe("many", "provides: many\nparameters: {n: {type: int, default: 1}}", MANY)
    return axs.path("many").parent


def overwrite_unseen(path, text):
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("name", ["o/99", "o/.config/a"])
def test_damage_anywhere_in_the_main_folder_has_it_made_again(axs, made, name):
    overwrite_unseen(made / name, "no")
    assert (axs.path("many").parent / name).read_text() == "ok"


@pytest.mark.parametrize("harm", ["beside", "added", "value", "parameter", "deleted value"])
def test_other_damage_is_refused_everywhere_until_it_is_updated(axs, made, harm):
    data = json.loads((made / "data_axs.json").read_text())
    if harm in ("beside", "added"):
        write(made / ("beside" if harm == "beside" else "o/new"), "no")
    else:
        data |= {"scores": {"f1": [91.5]}} if harm == "value" else {}
        data["__provenance"]["parameters"] |= {"n": 2} if harm == "parameter" else {}
        data = {k: v for k, v in data.items() if (k, harm) != ("scores", "deleted value")}
        write(made / "data_axs.json", data)
    assert axs.states() == ["damaged"]
    assert "is damaged" in axs.run("byname", made.name, ",", "get_path").stderr
    for command in (["byname", made.name, ",", "get", "scores"], ["accept", "many"]):
        assert "is damaged" in axs.fails(*command)
    assert "damaged" in axs.run("verify", status=1).stdout
    assert "damaged" in axs.fails("push", "many", "team")
    assert "damaged" in axs.fails("byname", made.name, ",", "lock", "a.lock")
    axs("update")
    assert axs("--strict", "byquery", "many", ",", "get", "scores") == {"f1": [71.5]}
    assert axs("stale") == []


def test_a_copy_of_a_collection_is_not_damaged(axs, made):
    copy = shutil.copytree(axs.work, axs.home / "copy", copy_function=shutil.copy)
    assert axs("stale", env={"AXS_WORK_COLLECTION": copy}) == []


def test_nothing_is_made_from_a_damaged_need(axs, made):
    axs.recipe("top", "provides: top\nneeds: {m: many}", 'result["v"] = request["m"]["scores"]')
    data = made / "data_axs.json"
    data.write_text(data.read_text().replace("71.5", "91.5"))
    make_slow(made)
    assert "is damaged" in axs.fails("byquery", "top") and not axs.starts("top")
    make_slow(made, minutes=9)
    assert axs.get("top", "v") == {"f1": [71.5]}


def test_adopted_files_are_checked_by_content_and_update_adopts_them_again(axs):
    axs.recipe("weights", "provides: weights\noutputs: [w]", "sys.exit('187 GB')")
    program = 'result["v"] = sorted(open(e.path).read() for e in os.scandir(request["w"]["path"]))'
    axs.recipe("top", "provides: top\nneeds: {w: weights}", program)
    mine = write(axs.home / "mine/w", "A")
    axs("adopt", "weights", mine.parent)
    axs.name("top")
    overwrite_unseen(mine, "B")
    assert "is damaged" in axs.fails("byquery", "weights")
    for expected in (["B"], ["B", "C"]):
        assert "is damaged" in axs.fails("byquery", "top")
        axs("update", "top")
        assert axs.get("top", "v") == expected
        write(mine.with_name("more"), "C")
    assert not axs.starts("weights")


def test_changing_adopted_files_does_not_bring_back_what_they_replaced(axs):
    program = "open('w', 'w').write('made'); result['file_name'] = 'w'"
    axs.recipe("weights", "provides: weights", program)
    program = "result['v'] = open(request['w']['path']).read()"
    axs.recipe("top", "provides: top\nneeds: {w: weights}", program)
    axs.name("top")
    axs("adopt", "weights", mine := write(axs.home / "mine", "first"))
    axs("update")
    mine.write_text("second")
    assert "is stale" in axs.fails("--strict", "byquery", "top")
    axs("update")
    assert axs("--strict", "byquery", "top", ",", "get", "v") == "second"
