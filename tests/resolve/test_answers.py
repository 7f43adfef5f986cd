"""Which entry answers."""

import json
import shutil

import pytest
from support import mentions, write

RUN = """
    provides: run,kind=test
    parameters:
      samples: {type: int, default: 100, min: 1}
      scenario: {choices: [Offline, Server], default: Offline}
      note: {default: ""}
      workers: {type: int, default: 2, identity: false}
      device: {detected: true}
      data: {type: path, default: null}
"""
PROGRAM = """
    result["device"] = request["device"] or "cpu"
    result["seen"] = os.path.isfile(request["data"] or "") and open(request["data"]).read()
"""
Q = "run,kind=test"


@pytest.fixture(autouse=True)
def recipe(axs):
    return axs.recipe("runner", RUN, PROGRAM)


def test_spelling_order_defaults_and_workers_do_not_change_identity(axs):
    spellings = [
        f"{Q},samples=10,scenario=Server",
        "scenario=server, samples=010, kind=TEST, run",
        f"{Q},samples=1e1,scenario==Server,note=,workers=8",
    ]
    assert len({axs.name(query) for query in spellings}) == 1
    assert len(axs.starts("runner")) == 1


def test_a_short_run_never_answers_for_the_full_one(axs):
    short = axs.name(f"{Q},samples=10")
    done = axs.run("byquery", Q, ",", "get", "samples")
    assert done.stdout == "100\n"
    assert mentions(done.stderr, short, "samples=10")


def test_a_dot_or_a_range_accepts_other_values_of_that_parameter_only(axs):
    axs.name(f"{Q},samples=10,scenario=Server")
    assert axs.probe(f"{Q},samples.") is None
    assert axs.get(f"{Q},samples.,scenario.", "samples") == 10
    assert axs.get(f"{Q},samples<50,scenario=Server", "samples") == 10
    assert "samples>500" in axs.fails("byquery", f"{Q},samples>500")


def test_a_query_that_no_recipe_could_make_is_a_plain_filter_that_says_so(axs):
    axs.name(f"{Q},samples=10")
    done = axs.run("byquery", "run", ",", "get", "samples")
    assert done.stdout == "10\n"
    assert "leaves out: kind=test,samples=10" in done.stderr


def test_text_stays_text(axs):
    assert [axs.get(f"{Q},note={note}", "note") for note in ("3.10", "3.1")] == ["3.10", "3.1"]
    assert axs("all_byquery", "run,note=3.10", "--template=<#{note}#>") == "<3.10>"


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("sampels=10", "sampels samples"),
        ("samples=ten", "samples whole ten"),
        ("samples=2.5", "samples whole"),
        ("samples=0", "samples least 1"),
        ("samples+", "samples whole"),
        ("scenario=Sever", "Sever Offline Server"),
        ("samples=1,samples=2", "both samples=1 samples=2"),
    ],
)
def test_a_mistake_runs_nothing(axs, mistake, named):
    assert mentions(axs.fails("byquery", f"{Q},{mistake}", status=2), *named.split())
    assert not axs.starts("runner")


def test_a_miss_names_the_nearest_rules_and_what_rejected_them(axs):
    assert "runner (run,kind=test) needs kind=test" in axs.fails("byquery", "run,kind=real")
    assert "tag quick" in axs.fails("byquery", f"{Q},quick")
    assert "Did you mean run?" in axs.fails("byquery", "runn,kind=test")


def test_labels_tell_repeats_apart(axs):
    first, second = (axs.name(f"{Q},label.attempt={n}") for n in (1, 2))
    assert first != second
    assert axs.name(f"{Q},label.attempt=1") == first
    assert axs.name(Q) == second


def test_fresh_makes_another_and_the_newest_answers(axs):
    old, new = axs.name(Q), axs.name(Q, "--fresh+")
    assert old != new
    assert axs.name(Q) == axs.name("run") == new
    assert axs.states() == ["complete", "complete"]


def test_a_detected_value_filters_only_when_named(axs):
    on_gpu = axs.name(f"{Q},device=cuda")
    assert axs.name(Q) == on_gpu
    assert axs.name(f"{Q},device=cpu") != on_gpu


def test_this_hosts_entry_is_preferred_and_anothers_is_announced(axs):
    ours, theirs = axs.name(Q), axs.name(Q, "--fresh+")
    path = axs.work / "results" / theirs / "data_axs.json"
    data = json.loads(path.read_text())
    data["__provenance"]["host"] = "node7"
    write(path, data)
    assert axs.name(Q) == ours
    axs("byname", ours, ",", "remove")
    assert "another host, node7" in axs.run("byquery", Q).stderr


def test_a_replaced_input_is_another_input(axs):
    data = write(axs.home / "data.txt", "one")
    first = axs.name(f"{Q},data=data.txt")
    data.write_text("two")
    assert axs.get(f"{Q},data={data}", "seen") == "two"
    data.write_text("one")
    assert axs.name(f"{Q},data=./data.txt") == first


def test_a_folder_counts_with_all_that_it_holds(axs):
    part = write(axs.home / "model/shards/1", "a")
    first = axs.name(f"{Q},data=model")
    assert axs.name(f"{Q},data=model/") == first
    write(axs.home / "model/.git/index", "a")
    assert axs.name(f"{Q},data=model") == first
    names = {first}
    for path in (part, axs.home / "model/.config/x", axs.home / "model/shards/.a/.b/c"):
        write(path, "b")
        names.add(axs.name(f"{Q},data=model"))
    assert len(names) == 4


def test_a_missing_input_is_refused_and_so_is_the_result_of_a_lost_one(axs):
    assert "d.txt" in axs.fails("byquery", f"{Q},data=d.txt", status=2)
    data = write(axs.home / "d.txt", "one")
    axs.name(f"{Q},data=d.txt")
    data.unlink()
    assert "d.txt, is gone" in axs.fails("byquery", f"{Q},data=d.txt")
    axs("accept", f"{Q},data=d.txt")
    assert axs.get(f"{Q},data=d.txt", "seen") == "one"


def test_a_filter_that_matches_different_results_is_refused(axs):
    axs.name(f"{Q},samples=10")
    axs.name(f"{Q},samples=10,label.repeat=2")
    assert axs.get("run", "samples") == 10
    for different, shown in (("label.server=b", "label.server=b"), ("scenario=Server", "Offline")):
        axs.name(f"{Q},samples=10,{different}")
        assert shown in axs.fails("byquery", "run,samples=10", "---")
    axs.recipe("top", "provides: top\nneeds: {r: run}")
    assert "several" in axs.fails("byquery", "top") and not axs.starts("top")
    assert axs.get("run,scenario=Server", "scenario") == "Server"


@pytest.mark.parametrize(
    "words",
    [
        ["byname", "runner", "--samples=5", ",", "run"],
        ["byquery", Q, ",", "get", "seen", "--samples=5"],
    ],
)
def test_a_parameter_in_the_wrong_place_is_refused(axs, words):
    assert "--samples" in axs.fails(*words, status=2) and not axs.starts("runner")
    assert axs("byname", "runner", ",", "run", "--samples=5", ",", "get", "samples") == 5


def test_a_new_version_retires_old_results_and_a_new_parameter_does_not(axs):
    first = axs.name(Q)
    axs.recipe("runner", RUN + "      extra: {type: int, default: 7}", PROGRAM)
    assert axs.name(f"{Q},extra=7") == first
    axs.recipe("runner", RUN + "    version: 2", PROGRAM)
    assert axs.name(Q) != first


def test_an_entry_of_a_classic_rule_is_judged_by_its_query(axs):
    data = {"tags": ["run"], "kind": "test", "samples": 10, "__completed": "then"}
    axs.entry("theirs", data | {"__query": f"{Q},samples=10"})
    assert axs.probe(Q) is None
    assert axs.name(f"{Q},samples=10") == "theirs"


def test_a_moved_collection_still_answers(axs):
    write(axs.work / "inputs/data.txt", "one")
    made = axs.name(f"{Q},data={axs.work}/inputs/data.txt")
    moved = axs.home / "déplacé ici"
    shutil.move(axs.work, moved)
    query, env = f"{Q},data={moved}/inputs/data.txt", {"AXS_WORK_COLLECTION": moved}
    done = axs.run("byquery", query, ",", "substitute", "#{data}#", env=env)
    assert (done.stdout, done.stderr) == (f"{moved}/inputs/data.txt\n", "")
    assert axs.name(query, env=env) == made


def test_a_labelled_result_yields_to_the_one_that_was_asked_for(axs):
    axs("work_collection")
    axs.recipe("thing", "provides: thing")
    labelled = axs.name("thing,label.server=old")
    assert "label.server=old" in axs.run("byquery", "thing").stderr
    plain = axs.name("thing", "--fresh+")
    assert axs.name("thing,label.server=new") not in (labelled, plain)
    assert axs.name("thing") == plain
