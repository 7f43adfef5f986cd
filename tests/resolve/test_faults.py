"""Crowds, kills and broken disks, with real processes."""

import json
import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from support import Axs, is_alive, wait_until, write

from axs_core.api import Axs as Api
from axs_core.store.listing import collection_data

NUMBERED = "provides: job\nparameters: {n: {type: int}}"
CLASSIC = """
    import os, time

    def make(n, into, __entry__, __record_entry__):
        with open("classic.starts", "a") as starts:
            starts.write(f"{os.getpid()}\\n")
        time.sleep(0.3)
        collection = __entry__.get_kernel().byname(into)
        return __record_entry__.plant("pid", os.getpid()).attach(collection).save(f"job_{n}")
"""


def ask_together(axs, queries, key):
    children = [axs.start("--json", "byquery", query, ",", "get", key) for query in queries]
    outputs = [child.communicate(timeout=120) for child in children]
    assert [child.returncode for child in children] == [0] * len(queries), outputs
    return [json.loads(stdout) for stdout, _ in outputs], "".join(stderr for _, stderr in outputs)


def classic_maker(axs, into):
    axs.entry("maker", {"_producer_rules": [[["job"], [["make"]]]], "into": into}, CLASSIC)
    axs.entry("auto", collection_data("auto"))
    axs.entry("listed", collection_data({}))


def test_sixteen_askers_share_one_production(axs):
    """Eight race to make it. Eight more arrive while its program runs, and are told who that is."""
    release, queries = axs.home / "release", ["job,n=1", "n=01,job"] * 4
    program = f"""
        print("at work")
        while not os.path.exists({str(release)!r}):
            time.sleep(0.02)
        result["pid"] = os.getpid()
    """
    axs.recipe("job", NUMBERED, program)
    with ExitStack() as stack:

        def ask(query):
            return stack.enter_context(axs.start("--json", "byquery", query, ",", "get", "pid"))

        racing = list(map(ask, queries))
        # The winner names its program in the lock before it relays any of that program's output.
        for child in racing:
            assert any("waiting for" in line or "at work" in line for line in child.stderr)
        (pid,) = axs.starts("job")
        late = list(map(ask, queries))
        for child in late:
            assert f"waiting for process {pid} on " in child.stderr.readline()
        release.touch()
        answers = [child.communicate()[0] for child in racing + late]
    assert [child.returncode for child in racing + late] == [0] * 16
    assert (answers, axs.starts("job")) == ([f"{pid}\n"] * 16, [pid])


def test_sixteen_askers_share_one_run_of_a_classic_rule(axs):
    classic_maker(axs, "listed")
    answers, _ = ask_together(axs, ["job,n=1", "n=1,job"] * 8, "pid")
    assert answers == axs.starts("classic") * 16


@pytest.mark.parametrize("into", ["results", "auto", "listed", "work"])
def test_sixteen_productions_at_once_lose_none(axs, into):
    if into == "results":
        axs.recipe("job", NUMBERED)
    else:
        classic_maker(axs, into)
    assert ask_together(axs, [f"job,n={n}" for n in range(16)], "n")[0] == list(range(16))
    assert sorted(axs("all_byquery", "job", '---=[["get", "n"]]')) == list(range(16))


WRITER = """
    with open("out", "a") as out:
        for line in range(20):
            out.write(f"{line}\\n")
            out.flush()
            time.sleep(0.004)
    result["file_name"] = "out"
"""


@pytest.mark.parametrize("seed", range(2))
def test_after_any_kill_the_next_ask_gives_a_whole_result(axs, seed):
    axs.recipe("part", "provides: part\nparameters: {n: {type: int}}", WRITER)
    axs.recipe("job", NUMBERED + '\nneeds: {p: "part,n=${n}"}', WRITER)
    axs.name("job,n=-2")
    started = time.monotonic()
    axs.name("job,n=-1")
    duration, rng, killed = time.monotonic() - started, random.Random(seed), 0
    for n in range(10):
        for _ in range(rng.randint(1, 3)):
            with axs.start("byquery", f"job,n={n}", start_new_session=True) as child:
                time.sleep(rng.uniform(0, duration))
                rng.choice([os.kill, os.killpg])(child.pid, signal.SIGKILL)
            killed += child.returncode != 0
        for tag in ("job", "part"):
            assert axs.path(f"{tag},n={n}").read_text().split() == list(map(str, range(20)))
    assert killed >= 5
    assert [row["ok"] for row in axs("verify")] == [True] * 24


def test_an_orphan_never_runs_beside_its_replacement(axs):
    release = axs.home / "release"
    axs.recipe("job", NUMBERED, f"wait_for({str(release)!r})")
    with axs.start("byquery", "job,n=1") as first:
        (orphan,) = wait_until(lambda: axs.starts("job"))
        wait_until(lambda: any(str(orphan) in p.read_text() for p in axs.work.glob(".locks/*")))
        first.kill()
    with axs.start("byquery", "job,n=1") as second:
        assert any(f"waiting for process {orphan}" in line for line in second.stderr)
        assert axs.starts("job") == [orphan] and is_alive(orphan)
        release.touch()
        second.communicate(timeout=30)
    assert (second.returncode, len(axs.starts("job"))) == (0, 2)


def test_independent_needs_are_made_at_the_same_time(axs):
    for name, other in ("ab", "ba"):
        axs.recipe(name, f"provides: {name}", f"wait_for({str(axs.home / f'{other}.starts')!r})")
    axs.recipe("both", "provides: both\nneeds: {x: a, y: b}")
    assert axs.name("both", timeout=30)


def test_one_failed_need_does_not_waste_the_other(axs):
    axs.recipe("slow", "provides: slow", "time.sleep(1)")
    axs.recipe("bad", "provides: bad", "sys.exit(4)")
    axs.recipe("both", "provides: both\nneeds: {x: slow, y: bad}")
    assert "bad failed with exit status 4" in axs.fails("byquery", "both")
    assert axs.probe("slow")


def test_an_exclusive_program_has_the_machine_to_itself(axs):
    yaml = "provides: job\nexclusive: timed+\nparameters: {n: {type: int}, timed: {type: bool}}"
    axs.recipe("job", yaml, 'a = time.time(); time.sleep(0.5); result["span"] = [a, time.time()]')
    spans, _ = ask_together(axs, [f"job,n={n},timed={n < 2}" for n in range(5)], "span")
    for begin, end in spans[:2]:
        assert sum(other[0] < end and begin < other[1] for other in spans) == 1


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 2 MB, which can be filled or made read-only."""
    folder = tmp_path.resolve() / "disk"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("this user cannot mount a file system")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def on_disk(axs, disk):
    axs.work = disk / "work"
    axs.env["AXS_WORK_COLLECTION"] = str(axs.work)


@pytest.mark.parametrize("fills", ["before", "during"])
def test_a_full_disk_is_reported_and_spoils_nothing(axs, small_disk, fills):
    on_disk(axs, small_disk)
    filler = small_disk / "filler"
    fill = f"head -c 3000000 /dev/zero > {filler} 2>&-"
    program = f"""
        open("result.json", "w").write("{{}}")
        if os.environ.get("FILL"):
            os.system({fill!r})
        sys.exit()
    """
    axs.recipe("job", NUMBERED, program)
    axs.name("job,n=1")
    if fills == "before":
        subprocess.run(fill, shell=True)
    stderr = axs.fails("byquery", "job,n=2", env={"FILL": 1})
    assert "No space left on device\nFree some space" in stderr
    assert (axs.get("job,n=1", "n"), axs.probe("job,n=2")) == (1, None)
    filler.unlink()
    assert axs.get("job,n=2", "n") == 2


def test_a_download_that_cannot_fit_is_refused_at_once(axs, small_disk, server):
    on_disk(axs, small_disk)
    server.files["/big.bin"] = bytes(5_000_000)
    assert "needs 0.005 GB more" in axs.fails("byquery", f"downloaded,url={server.url}/big.bin")


def test_a_read_only_collection_answers_and_says_why_it_cannot_make(axs, small_disk):
    on_disk(axs, small_disk)
    axs.recipe("job", NUMBERED)
    axs.name("job,n=1")
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert axs.get("job,n=1", "n") == 1
    assert [row["ok"] for row in axs("verify")] == [True]
    assert "Read-only file system\nCheck its permissions" in axs.fails("byquery", "job,n=2")

    mine = Axs(axs.home)
    mine("bypath", axs.work, ",", "attach")
    assert [mine.get(f"job,n={n}", "n") for n in (1, 2)] == [1, 2]
    assert len(axs.starts("job")) == 2


def test_paths_with_spaces_and_accents(tmp_path):
    axs = Axs(tmp_path.resolve() / "mes données, 1" / "ü")
    data = write(axs.home / "été 1.txt", "x")
    axs.recipe("jöb", "provides: job\nparameters: {p: {type: path}}", 'open(request["p"]).read()')
    assert axs.get(f'job,p="{data}"', "p") == axs.get("job,p=été 1.txt", "p") == str(data)
    assert len(axs.starts("jöb")) == 1


def test_a_corrupt_result_is_announced_kept_and_made_again(axs):
    axs.recipe("job", NUMBERED)
    broken = write(axs.path("job,n=1") / "data_axs.json", '{"tags": ["jo')
    done = axs.run("byquery", "job,n=1", ",", "get", "n")
    assert (done.stdout, broken.exists()) == ("1\n", True)
    assert "not valid JSON" in done.stderr
    assert "1 of 2 entries are damaged" in axs.run("verify", status=1).stderr


def test_a_corrupt_list_of_entries_is_an_error_and_is_left_alone(axs):
    axs.recipe("job", NUMBERED)
    axs.name("job,n=1")
    listing = write(axs.work / "data_axs.json", "{")
    assert "work/data_axs.json, line 1" in axs.fails("byquery", "job,n=1")
    assert listing.read_text() == "{"


def test_a_result_deleted_by_hand_is_made_again(axs):
    axs.recipe("job", NUMBERED)
    shutil.rmtree(axs.path("job,n=1").parent)
    assert axs.get("job,n=1", "n") == 1


@pytest.mark.parametrize("seed", range(4))
def test_random_graphs(axs, monkeypatch, seed):
    """Each value is right, and is made once, through changes of input and version."""
    monkeypatch.setenv("AXS_CACHE_DIR", str(axs.home / "cache"))
    rng = random.Random(seed)
    graph = {
        i: {j: rng.choice(["${n}", "1"]) for j in range(i) if rng.random() < 0.4} for i in range(7)
    }
    versions = dict.fromkeys(graph, 1)
    made = set()

    def write_recipe(i):
        needs = json.dumps({f"d{j}": f"node{j},n={n}" for j, n in graph[i].items()})
        yaml = f"provides: node{i}\nversion: {versions[i]}\nneeds: {needs}\n"
        values = "".join(f" + request['d{j}']['value']" for j in graph[i])
        program = f"result['value'] = {versions[i]} * 1000 + {i} * request['n']{values}"
        axs.recipe(f"node{i}", yaml + "parameters: {n: {type: int, default: 1}}", program)

    def expected(i, n):
        parts = (expected(j, n if m == "${n}" else 1) for j, m in graph[i].items())
        value = versions[i] * 1000 + i * n + sum(parts)
        made.add((i, versions[i], n, value))
        return value

    for i in graph:
        write_recipe(i)
    for _ in range(12):
        i, n = rng.choice(list(graph)), rng.randint(1, 3)
        if rng.random() < 0.25:
            versions[i] += 1
            write_recipe(i)
        api, before = Api(axs.work, quiet=True), len(made)
        planned = api.plan(f"node{i}", n=n)["entries_to_make"]
        assert api.byquery(f"node{i}", n=n)["value"] == expected(i, n)
        assert planned == len(made) - before
        assert sum(len(axs.starts(f"node{j}")) for j in graph) == len(made)
    assert all(row["reason"].startswith("superseded") for row in api.gc(superseded=True))
