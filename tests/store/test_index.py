"""The index may make a search faster, and nothing else."""

import random
import shutil
import subprocess
import sys

import pytest
from support import write

from axs_core.kernel import Kernel
from axs_core.language.query import Query
from axs_core.reporter import Reporter
from axs_core.store.listing import collection_data

VALUES = [0, 1, 1.0, True, "1", "a", "A", None, ["a"], 2.5]
CONDITIONS = ["red", "big", "!big", "x=1", "x=a", 'x="1"', "y=A", "y=2.5", "y.", "x+", "y:a"]


@pytest.mark.parametrize("is_listed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_searches_agree_with_a_plain_scan_while_entries_change(
    tmp_path, monkeypatch, seed, is_listed
):
    monkeypatch.setenv("AXS_CACHE_DIR", str(tmp_path / "cache"))
    work, rng, truth = tmp_path / "work", random.Random(seed), {}
    for _ in range(60):
        name = f"e{rng.randrange(25):02}"
        if name in truth and rng.random() < 0.3:
            del truth[name]
            shutil.rmtree(work / name)
        else:
            tags = ["thing", *rng.sample(["red", "big"], rng.randrange(3))]
            data = truth[name] = {"tags": tags, "x": rng.choice(VALUES), "y": rng.choice(VALUES)}
            as_formula = {"x": ["^", "noop", [data["x"]]]} if rng.random() < 0.2 else {}
            write(work / name / "data_axs.json", data | as_formula)
        listing = {name: name for name in truth} if is_listed else "auto"
        write(work / "data_axs.json", collection_data(listing))

        query = ",".join(["thing", *rng.sample(CONDITIONS, 2)])
        order = list(truth) if is_listed else sorted(truth)
        expected = [name for name in order if Query.parse(query).holds(truth[name].get)]
        kernel = Kernel(str(work), Reporter())
        first = kernel.byquery(query, False)
        assert (first and first.get_name()) == next(iter(expected), None), query
        assert [entry.get_name() for entry in kernel.all_byquery(query)] == expected, query


def test_an_entry_edited_by_hand_is_found_and_its_old_self_is_not(axs):
    axs.entry("e", {"tags": ["t"], "n": 1})
    assert axs.name("t,n=1") == "e"
    write(axs.work / "e/data_axs.json", {"tags": ["t"], "n": 2})
    assert axs.probe("t,n=1") is None
    assert axs.name("t,n=2") == "e"


def test_more_candidates_than_one_page(axs):
    write(axs.work / "data_axs.json", collection_data("auto"))
    for n in range(600):
        write(axs.work / f"e{n:03}/data_axs.json", {"tags": ["t"], "n": n})
    assert axs.name("t,n>598") == "e599"
    assert len(axs("all_byquery", "t")) == 600


@pytest.mark.parametrize("damage", [b"not a database" * 500, b"", None])
def test_a_damaged_index_changes_no_answer(axs, damage):
    axs.entry("e", {"tags": ["t"]})
    assert axs.name("t") == "e"
    (index,) = (axs.home / "cache").glob("*.sqlite")
    whole = index.read_bytes()
    index.write_bytes(whole[:4096] + b"\xff" * (len(whole) - 4096) if damage is None else damage)
    assert [axs.name("t"), axs.name("t")] == ["e", "e"]


def test_an_unusable_cache_folder_changes_no_answer(axs):
    axs.entry("e", {"tags": ["t"]})
    assert axs.name("t", env={"AXS_CACHE_DIR": "/dev/null/cache"}) == "e"


def test_a_damaged_neighbour_is_announced_and_skipped(axs):
    axs.entry("bad", {"tags": ["t"]})
    axs.entry("good", {"tags": ["t"]})
    write(axs.work / "bad/data_axs.json", "{")
    done = axs.run("byquery", "t", ",", "get_name")
    assert done.stdout == "good\n"
    assert "skipping entry bad" in done.stderr


def test_a_cached_lookup_loads_nothing_heavy(axs):
    axs.recipe("maker", "provides: thing\nparameters: {n: {type: int, default: 1}}")
    for _ in range(2):
        axs.get("thing", "n")
    code = (
        "import sys; before = set(sys.modules); from axs_core.cli.main import main;"
        "main(['byquery', 'thing', ',', 'get', 'n']); print(*set(sys.modules) - before)"
    )
    answer, *loaded = subprocess.check_output([sys.executable, "-c", code], env=axs.env).split()
    heavy = "yaml rich urllib3 torch typing pathlib dataclasses logging inspect subprocess hashlib"
    assert answer == b"1"
    assert not set(heavy.encode().split()) & set(loaded)
