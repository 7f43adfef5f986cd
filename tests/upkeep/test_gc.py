"""`gc` loses nothing that a query would not make again."""

import hashlib
import os
import shutil

import pytest
from support import write

from axs_core import api

FILE = "open('f', 'w').write('x'); result['file_name'] = 'f'"


@pytest.fixture
def mine(axs, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    return api.Axs(axs.work, quiet=True)


def garbage(mine, **options):
    return {row["name"]: row for row in mine.gc(**options)}


def left_by(axs, mine, *needs):
    """The dependencies of a result that has been removed."""
    lines = "".join(f'\n  n{number}: "{need}"' for number, need in enumerate(needs))
    axs.recipe("top", f"provides: top\nneeds:{lines}")
    used = mine.why(mine.byquery("top"))["dependencies"]
    mine.remove("top", yes=True)
    return [mine.byname(used[f"n{number}"]["name"]) for number in range(len(needs))]


def test_a_dependency_goes_only_if_it_is_untouched_and_measures_nothing(axs, mine):
    axs.recipe("timed", "provides: timed", FILE)
    axs.recipe("part", "provides: part\nmeasurement: false\nparameters: {n: {type: int}}", FILE)
    needs = [f"part,n={n}" for n in range(6)]
    spare, noted, filed, committed, edited, _, _ = left_by(axs, mine, *needs, "timed")
    noted.plant("note", "good").save()
    write(axs.work / filed.get_path(".notes/a.txt"), "mine")
    write(axs.work / committed.get_path(".git/HEAD"), "mine")
    os.utime(committed.get_path(".git/HEAD"), (2**32, 2**32))
    write(axs.work / edited.get_path("f"), "mine")
    mine.byquery("part,n=5")
    assert [*garbage(mine, yes=True)] == [spare.name]
    assert len(mine.list()) == 6 and mine.gc(superseded=True) == []


def test_what_came_from_a_source_that_can_change_stays(axs, mine):
    url = f"downloaded,url={write(axs.home / 'a.bin', 'a').as_uri()}"
    yaml = "measurement: false\nparameters: {at: {default: main, pinned_by: commit}}"
    axs.recipe("clone", f"provides: clone\n{yaml}", "result['commit'] = 'c0ffee'")
    axs.recipe("half", "provides: half\nmeasurement: false\nparameters: {of: {type: path}}", FILE)
    weights = write(axs.home / "weights", "1")
    checked = f"{url},sha256={hashlib.sha256(b'a').hexdigest()}"
    needs = checked, "clone,at=c0ffee", f"half,of={weights}", url, "clone"
    download, clone, converted, *_ = left_by(axs, mine, *needs)
    assert garbage(mine).keys() == {download.name, clone.name, converted.name}
    weights.unlink()
    assert garbage(mine).keys() == {download.name, clone.name}


def test_a_measurement_goes_only_on_request_and_if_its_own_device_replaced_it(
    axs, mine, monkeypatch
):
    program = "result['device'] = os.environ['DEVICE']"
    axs.recipe("timed", "provides: timed\nparameters: {device: {detected: true}}", program)

    def measure(device):
        monkeypatch.setenv("DEVICE", device)
        return mine.byquery("timed", fresh=True)

    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("axs_core.produce.result.this_host", lambda: "another-host")
        foreign = measure("gpu")
    cpu, old, new = measure("cpu"), measure("gpu"), measure("gpu")
    old.plant("note", "good").save()
    write(axs.work / old.get_path("notes.txt"), "mine")
    assert mine.gc(yes=True) == []
    (row,) = axs("gc", "--superseded+", "--yes+")
    assert (row["name"], row["additions"]) == (old.name, ["note", "notes.txt"])
    assert {row["name"] for row in mine.list()} == {foreign.name, cpu.name, new.name}


def test_a_measurement_that_can_resume_is_kept(axs, mine):
    program = "open('progress', 'w').write('day 1'); sys.exit(1)"
    kinds = {"long": "resumable: true", "fetch": "resumable: true\nmeasurement: false", "short": ""}
    for name, keys in kinds.items():
        axs.recipe(name, f"provides: {name}\n{keys}", program)
        with pytest.raises(api.AxsError):
            mine.byquery(name)
    mine.gc(yes=True)
    assert [row["query"] for row in mine.list()] == ["long"]
    assert [row["deleted"] for row in mine.remove("long", yes=True)] == [True]


def test_an_interrupted_removal_leaves_nothing_that_gc_cannot_see(axs, mine, monkeypatch):
    axs.recipe("big", "provides: big", "open('big.part', 'w').write('x')")
    mine.byquery("big")

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    with monkeypatch.context() as dying, pytest.raises(KeyboardInterrupt):
        dying.setattr(shutil, "rmtree", interrupt)
        mine.remove("big", yes=True)
    assert mine.list() == [] and list(axs.work.rglob("*.part"))
    assert len(mine.gc(yes=True)) == 1 and not list(axs.work.rglob("*.part"))


def test_remove_fails_if_it_has_to_keep_a_match(axs, mine):
    axs.recipe("job", "provides: job\nparameters: {n: {type: int}}")
    mine.byquery("job,n=1")
    mine.attach(shutil.move(mine.byquery("job,n=2").directory, axs.home / "outside"))
    axs.fails("remove", "job", "--yes+")
    assert [row["query"] for row in mine.list()] == ["job,n=2"]


def test_all_byquery_gives_no_outdated_value(axs, mine):
    axs.recipe("job", "provides: job", "result['k'] = 1")
    mine.byquery("job")
    axs.recipe("job", "provides: job", "result['k'] = 2")
    axs.fails("all_byquery", "job", "--template=#{k}#")
    mine.update()
    assert axs("all_byquery", "job", "--template=<#{k}#>") == "<2>"
