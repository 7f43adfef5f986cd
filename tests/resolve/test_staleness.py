"""Each kind of input, changed; and the changes that must count for nothing."""

import os
import re
import shutil

import pytest
from support import ROOT, mentions, write

COUNT = 'result["v"] = len(open(request["d"]["path"]).read().split())'
KNOB = 'result["k"] = int(os.environ.get("KNOB", 1))'


def reasons(axs):
    return {row["name"].partition("-")[0]: row["reason"] for row in axs("stale")}


def assert_remade(axs, query, key, new):
    assert "is stale" in axs.fails("byquery", query, "---", ",", "get", key)
    assert axs.get(query, key) == new
    assert axs("stale") == []


@pytest.fixture
def pair(axs):
    axs.recipe("dep", "provides: dep", KNOB)
    axs.recipe("top", "provides: top\nneeds: {d: dep}", 'result["v"] = request["d"]["k"]')
    assert axs.get("top", "v") == 1


@pytest.mark.parametrize("spelling", ["data_axs.json", "entry.yaml"])
@pytest.mark.parametrize("place", ["rows.txt", "../../elsewhere.txt"])
def test_the_file_of_a_written_entry(axs, spelling, place):
    write(axs.work / "rows" / spelling, {"tags": ["rows"], "file_name": place})
    rows = write((axs.work / "rows" / place).resolve(), "a b c")
    axs("attach", axs.work / "rows")
    axs.recipe("words", "provides: words\nneeds: {d: rows}", COUNT)
    assert axs.get("words", "v") == 3
    rows.write_text("a b c d")
    assert_remade(axs, "words", "v", 4)


def test_the_data_of_a_written_entry_and_of_its_parent_but_not_its_wording(axs):
    base = write(axs.work / "base/entry.yaml", "size: 1")
    text = "tags: knobs\n_parent_entries: [['^', byname, base]]\n"
    knobs = write(axs.work / "knobs/entry.yaml", text + "step: {by: 2}")
    run = 'run: ["${python}", "${recipe}/main.py", "${d.size}", "${d.step.by}"]'
    axs.recipe("use", f"provides: use\nneeds: {{d: knobs}}\n{run}", 'result["v"] = sys.argv[1:]')
    axs.name("use")
    knobs.write_text(f"# A note.\nsummary: Knobs.\nstep:\n  by: 2\n{text}")
    assert axs("stale") == []
    knobs.write_text(text + "step: {by: 3}")
    assert_remade(axs, "use", "v", ["1", "3"])
    base.write_text("size: 5")
    assert_remade(axs, "use", "v", ["5", "3"])


def test_a_written_entry_that_is_gone_or_no_longer_matches(axs):
    rows = write(axs.work / "rows/entry.yaml", "tags: rows")
    axs.recipe("use", "provides: use\nneeds: {d: rows}")
    axs.name("use")
    rows.write_text("tags: other")
    assert "nothing answers rows" in reasons(axs)["use"]
    shutil.rmtree(rows.parent)
    assert "nothing answers rows" in reasons(axs)["use"]


@pytest.mark.parametrize("path", ["HOME/s.txt", "../../s.txt", "${folder}/s.txt"])
def test_the_path_of_a_need(axs, path):
    source = write(axs.home / "s.txt", "one")
    yaml = "provides: words\nparameters: {folder: {default: HOME}}\nneeds: {d: [{path: 'PATH'}]}"
    axs.recipe("words", yaml.replace("PATH", path).replace("HOME", str(axs.home)), COUNT)
    assert axs.get("words", "v") == 1
    source.write_text("one two")
    assert_remade(axs, "words", "v", 2)


def test_a_link_that_is_led_elsewhere_inside_a_folder(axs):
    program = 'result["v"] = open(request["f"] + "/sub/current/w").read()'
    axs.recipe("read", "provides: read\nparameters: {f: {type: path}}", program)
    for name in "ab":
        write(axs.home / "n" / name / "w", name)
    (axs.home / "n/sub").mkdir()
    link = axs.home / "n/sub/current"
    for name in "aba":
        link.unlink(missing_ok=True)
        link.symlink_to(f"../{name}")
        assert axs.get("read,f=n", "v") == name
    assert len(axs.starts("read")) == 2


@pytest.mark.parametrize("path", ["/dev/stdin", "/dev/null", "/dev/fd/0", "pipe", "link", "."])
def test_a_pipe_or_a_device_is_refused(axs, path):
    axs.recipe("read", "provides: read\nparameters: {f: {type: path}}")
    os.mkfifo(axs.home / "pipe")
    (axs.home / "link").symlink_to("/dev/stdin")
    with write(axs.home / "text", "a file, this time").open() as text:
        stderr = axs.fails("byquery", f"read,f={path}", status=2, stdin=text)
    assert "a pipe" in stderr


@pytest.mark.parametrize("report", ["k=K", "file_name='f', k=K", "file_name='f', k={'a': [K]}"])
def test_the_values_of_a_need_count_beside_its_files(axs, report):
    program = f"K = os.environ.get('KNOB'); open('f', 'w').write('x'); result.update({report})"
    axs.recipe("dep", "provides: dep", program)
    axs.recipe("top", "provides: top\nneeds: {d: dep}")
    axs.name("top")
    axs.name("dep", "--fresh+")
    assert axs("stale") == []
    axs.name("dep", "--fresh+", env={"KNOB": 2})
    assert "made again, with a different output" in reasons(axs)["top"]


def test_removing_needs_never_clears_staleness(axs, pair):
    for name in (axs.name("dep"), axs.name("dep", "--fresh+", env={"KNOB": 5})):
        axs("byname", name, ",", "remove")
        assert "a different output" in reasons(axs)["top"]


def test_a_need_that_was_deleted_for_space_is_still_judged_by_its_own_inputs(axs, pair):
    axs.recipe("summit", "provides: summit\nneeds: {t: top}")
    axs.name("summit")
    for query in ("top", "dep"):
        shutil.rmtree(axs.path(query))
    assert axs("stale") == []
    axs.recipe("dep", "provides: dep", KNOB + " + 1")
    assert mentions(reasons(axs)["summit"], "recipe", "dep", "changed")


def test_a_need_whose_query_now_means_another_entry(axs):
    axs.recipe("dep", "provides: dep\nparameters: {n: {type: int}}", 'result["k"] = request["n"]')
    program = 'result["v"] = request["d"]["k"]'
    axs.recipe("top", "provides: top\nneeds: {d: 'dep,n=1'}", program)
    axs.name("top")
    axs.recipe("top", "provides: top\nneeds: {d: 'n=01, dep'}", program)
    assert axs("stale") == []
    axs.recipe("top", "provides: top\nneeds: {d: 'dep,n=2'}", program)
    assert_remade(axs, "top", "v", 2)


RECIPE = "provides: job\nparameters:\n  mode: {choices: [a, b], default: a}\n"


def test_wording_changes_nothing(axs):
    path = axs.recipe("job", RECIPE, "result['v'] = 1")
    name = axs.name("job")
    reworded = RECIPE.replace("[a, b]", "[a, b, c], help: How.") + "  new: {default: x}\n"
    axs.recipe("job", f"# A note.\nsummary: A job.\n{reworded}", "\nresult['v'] = 1  # One.\n\n")
    write(path.with_name("README.md"), "About it.")
    write(path.with_name(".main.py.swp"), "")
    assert axs("--strict", "byquery", "job", ",", "get_name") == name


@pytest.mark.parametrize(
    "edit",
    [
        {"yaml": RECIPE + "requirements: [PyYAML]"},
        {"yaml": RECIPE + 'run: ["${python}", -B, "${recipe}/main.py"]'},
        {"yaml": "provides: job"},
        {"yaml": RECIPE + "needs: {d: [path: main.py]}"},
        {"program": "result['v'] = '''a\n\nb'''"},
        {"program": "result['v'] = '''a # note\nb'''"},
        {"file": ".env"},
        {"file": ".config/prompt"},
        {"file": "prompts/first.md"},
    ],
)
def test_meaning_counts(axs, edit):
    program = "result['v'] = '''a\nb'''"
    path = axs.recipe("job", RECIPE, program)
    axs.name("job")
    axs.recipe("job", edit.get("yaml", RECIPE), edit.get("program", program))
    if "file" in edit:
        write(path.parent / edit["file"], "x")
    assert list(reasons(axs)) == ["job"]


@pytest.mark.parametrize(
    "how", ["sources: [../common]", 'run: ["${python}", "${recipe}/../common/c.py"]']
)
def test_code_outside_the_folder(axs, how):
    source = "import json; open('result.json', 'w').write(json.dumps(dict(v={}))); exit()"
    common = write(axs.work / "common/c.py", source.format(1))
    axs.recipe("job", f"provides: job\n{how}", f"exec(open({str(common)!r}).read())")
    axs.name("job")
    common.write_text(source.format(2))
    assert_remade(axs, "job", "v", 2)
    shutil.rmtree(common.parent)
    assert "is missing" in axs.fails("byquery", "job", "--fresh+")


def test_a_revision_stands_for_the_code(axs):
    axs.recipe("job", "provides: job\nrevision: 1", "result['v'] = 1")
    axs.name("job")
    axs.recipe("job", "provides: job\nrevision: 1", "result['v'] = 2")
    assert axs("stale") == []
    axs.recipe("job", "provides: job\nrevision: 2", "result['v'] = 2")
    assert_remade(axs, "job", "v", 2)


def test_after_a_default_changes_the_old_result_answers_only_for_its_value(axs):
    yaml = "provides: job\nparameters: {{n: {{type: int, default: {}}}}}"
    axs.recipe("job", yaml.format(100))
    old = axs.name("job")
    axs.recipe("job", yaml.format(200))
    assert axs("--strict", "byquery", "job,n=100", ",", "get_name") == old
    assert axs.probe("job,n=200") is None
    assert_remade(axs, "job", "n", 200)


@pytest.mark.parametrize("planted", [True, False])
def test_a_label_on_the_good_result_does_not_bring_back_the_stale_one(axs, planted):
    axs.recipe("job", "provides: job", "result['v'] = 1")
    axs.name("job")
    axs.recipe("job", "provides: job", "result['v'] = 2")
    if planted:
        axs("byquery", "job", "--fresh+", ",", "plant", "label.best", "yes", ",", "save")
    else:
        axs.name("job,label.best=yes")
    assert axs("--strict", "byquery", "job", ",", "get", "v") == 2


def test_a_fix_to_a_bundled_scorer_reaches_old_scores_at_the_next_query(axs):
    copy = axs.home / "axs"
    for folder in ("axs_core", "recipes", "programs"):
        shutil.copytree(ROOT / folder, copy / folder)
    axs.env["PYTHONPATH"] = str(copy)
    log = write(axs.home / "log", [{"qsl_idx": 0, "data": "0700000008000000", "token_count": 2}])
    query = f"verified,compliance_test=TEST06,loadgen_scenario=Offline,accuracy_log_path={log}"
    first = axs.name(query)
    scorer = copy / "programs/submission/test06.py"
    recipe = copy / "recipes/mlperf/verify_test06/recipe.yaml"
    revised = re.sub(r"revision: \d+", "revision: 100", recipe.read_text())
    scorer.write_text(scorer.read_text().replace("write_result(", "write_result({'fix': 1} | "))
    assert axs.name(query) == first
    recipe.write_text(revised)
    assert axs.get(query, "fix") == 1
    scorer.write_text("raise SystemExit('no packages here')")
    recipe.write_text(revised.replace("revision: 100", "revision: 101"))
    axs.fails("byquery", query, ",", "get", "fix")


def test_an_attempt_with_other_inputs_is_not_resumed(axs):
    program = "open('out', 'a').write('{}'); assert not os.environ.get('FAIL')"
    for text in "ab":
        axs.recipe("job", "provides: job\nresumable: true", program.format(text))
        axs.fails("byquery", "job", env={"FAIL": 1})
    assert axs.path("job", "out").read_text() == "bb"


@pytest.mark.parametrize(
    "passing_on",
    ["result['file_name'] = path", "result['p'] = path", "open('config', 'w').write(path)"],
)
def test_a_need_that_only_passes_a_path_on_does_not_come_out_the_same(axs, passing_on):
    write(axs.work / "rows/entry.yaml", "tags: rows\nfile_name: rows.txt")
    rows = write(axs.work / "rows/rows.txt", "a")
    axs.recipe(
        "pick", "provides: pick\nneeds: {r: rows}", f"path = request['r']['path']\n{passing_on}"
    )
    axs.recipe(
        "use", "provides: use\nneeds: {p: pick}", f"result['v'] = open({str(rows)!r}).read()"
    )
    axs.name("use")
    rows.write_text("b")
    assert_remade(axs, "use", "v", "b")


def test_a_value_that_a_placeholder_takes_from_a_formula_or_in_its_order(axs):
    config = write(axs.work / "config/entry.yaml", "k: 1")
    formula = "['^', execute, [[[byname, config], [get, k]]]]"
    knobs = write(
        axs.work / "knobs/entry.yaml", f"tags: knobs\nk: {formula}\nsteps: {{a: 1, b: 2}}"
    )
    run = 'run: ["${python}", "${recipe}/main.py", "${d.k}"]'
    program = "result['v'] = [sys.argv[1], *request['d']['steps']]"
    axs.recipe("use", f"provides: use\nneeds: {{d: knobs}}\n{run}", program)
    axs.name("use")
    config.write_text("k: 2")
    assert_remade(axs, "use", "v", ["2", "a", "b"])
    knobs.write_text(knobs.read_text().replace("a: 1, b: 2", "b: 2, a: 1"))
    assert_remade(axs, "use", "v", ["2", "b", "a"])


def test_judging_a_result_makes_nothing(axs):
    axs.recipe("big", "provides: big", "result['k'] = 1")
    formula = "['^', execute, [[[byquery, big], [get, k]]]]"
    write(axs.work / "knobs/entry.yaml", f"tags: knobs\nk: {formula}")
    axs.recipe("use", 'provides: use\nneeds: {d: knobs}\nrun: [echo, "${d.k}"]')
    axs.name("use")
    axs("remove", "big", "--yes+")
    assert "has to be made first" in reasons(axs)["use"]
    assert len(axs.starts("big")) == 1


def test_a_new_parameter_that_the_code_was_already_asking_for(axs):
    program = "result['v'] = request.get('scale', 1)"
    axs.recipe("job", "provides: job", program)
    axs.name("job")
    axs.recipe("job", "provides: job\nparameters: {scale: {type: int, default: 9}}", program)
    assert_remade(axs, "job,scale=9", "v", 9)


def test_a_result_whose_recipe_has_gone_away(axs, pair):
    (axs.work / "top").rename(axs.home / "top")
    assert "recipe top" in axs.fails("--strict", "byquery", "top")


def test_a_relative_path_in_a_need_is_never_passed_over(axs):
    write(axs.home / "mine.txt", "a b")
    write(axs.work / "data/short.txt", "a")
    yaml = "provides: words\nparameters: {p: }\nneeds: {d: [path: 'PATH', query: demo_dataset]}"
    axs.recipe("words", yaml.replace("PATH", "${p}"), COUNT)
    assert "is not absolute" in axs.fails("byquery", "words,p=mine.txt", status=2)
    axs.recipe("words", yaml.replace("PATH", "../data/${p}.txt"), COUNT)
    assert axs.get("words,p=short", "v") == 1
    assert "long.txt is missing" in axs.fails("byquery", "words,p=long", status=2)
