import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT, mentions, write

from axs_core.errors import AxsError
from axs_core.recipe.reader import RecipeReader

HEAD = "provides: thing\nrun: [a]\n"
CLEAN = """\
summary: A thing.
provides: thing,kind=plain
parameters:
  note: {default: 3.10}
  answer: {default: no}
  code: {default: 010}
  count: {type: int, default: 010}
  flag: {type: bool, default: no}
  sizes: {type: list, default: [1, 2.50, x]}
needs:
  other: "part,n=${count}"
run: ["${python}", "${other.path}"]
"""


def read(folder, content):
    return RecipeReader().read(str(write(folder / "recipe.yaml", content)))


def test_scalars_are_read_by_their_declared_type(tmp_path):
    defaults = {name: p["default"] for name, p in read(tmp_path, CLEAN)["parameters"].items()}
    assert defaults == {
        "note": "3.10",
        "answer": "no",
        "code": "010",
        "count": 10,
        "flag": False,
        "sizes": [1, "2.50", "x"],
    }


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        "\n\n---\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("provides", "Provides").replace("type: int", "Type: INT"),
    ],
    ids=["bom", "utf-16", "crlf", "blank lines", "capitals"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert read(tmp_path, saved) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (HEAD + "provides: other", "line 3: provides.*line 1"),
        (HEAD + "parameter: {}", "line 3: unknown key 'parameter'.*\nDid you mean parameters"),
        (HEAD + "parameters:\n  n: {type: integer}", "line 4: .*type"),
        (HEAD + "parameters:\n  n: {type: int, default: x}", r"line 4: .*\bn\b.*whole"),
        (HEAD + "parameters:\n  n: {choices: [a], default: b}", r"line 4: .*\bn\b.*\ba\b"),
        (HEAD + "parameters:\n  python: {}", "line 4: 'python' cannot be used"),
        (HEAD + "parameters:\n  n: {identity: }", "line 4: identity must be"),
        (HEAD + "version:\xa02\nsummary: a", "line 4: not valid YAML.*\n.*no-break space"),
        (HEAD + "parameters:\n\tn: {}", "line 4: not valid YAML"),
        (HEAD + "needs:\n  a: x,n=${b.n}\n  b: x", r"line 4: \$\{b.n\}"),
        (HEAD + "needs:\n  a: {when: m=1, query: x}", "line 4: .*m=1"),
        (HEAD + "requirements: [--index-url=x]", "line 3: .*requirement"),
        (HEAD + "include: recipe.yaml", "line 3: .* includes itself"),
        (HEAD + "summary: &a x\noutputs: [*a]", "line 4: YAML aliases"),
        (HEAD + "outputs: " + "[" * 5000, "line 3: .*16"),
        (HEAD + "#" * 300_000, "over the limit"),
        (HEAD + "---\n" + HEAD, "line 4: a second YAML document"),
        ("provides: thing\nrun: echo hi", "line 2: .*run.*list"),
        ("provides: thing\nrun: ['${pyhton}']", "line 2: .*\nDid you mean python"),
        ("provides: n=1\nrun: [a]", "line 1: .*provides.*tag"),
        ("provides: a,n>1\nrun: [a]", "line 1: .* n>1 is neither"),
        ("", "has no `provides`"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, content, complaint):
    with pytest.raises(AxsError, match=f"recipe.yaml.*{complaint}"):
        read(tmp_path, content)


PIECES = [
    "",
    ":",
    "{",
    "}",
    "[",
    "]",
    "${",
    '"',
    "\n",
    "  ",
    "- ",
    "null",
    "min: 1",
    "\0",
    "!!x",
    ",",
]


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.sampled_from(PIECES))))
def test_any_damage_gives_a_recipe_or_names_the_file(tmp_path_factory, changes):
    content = CLEAN
    for start, length, piece in changes[:3]:
        content = content[:start] + piece + content[start + length :]
    try:
        assert read(tmp_path_factory.getbasetemp(), content)["run"]
    except AxsError as error:
        assert "recipe.yaml" in error.message


def test_an_included_file_shares_parameters_and_its_changes_are_seen(axs):
    shared = write(axs.work / "shared.yaml", "parameters: {a: {type: int, default: 1}}")
    axs.recipe("maker", "provides: thing\ninclude: ../shared.yaml\nparameters: {b: {default: x}}")
    assert axs("byquery", "thing", ",", "slice", "a", "b") == {"a": 1, "b": "x"}
    shared.write_text("parameters: {a: {type: int, default: 2}}")
    assert mentions(axs.run("byquery", "thing").stderr, "default", "a", "2")


def test_a_broken_recipe_is_named_and_its_results_do_not_answer_unchecked(axs):
    path = axs.recipe("maker", "provides: thing\nparameters: {n: {type: int, default: 1}}")
    axs.get("thing,n=5", "n")
    path.write_text(path.read_text() + "oops: 1\n")
    assert "recipe.yaml, line 4: unknown key 'oops'" in axs.fails("byquery", "thing")


def test_a_misnamed_file_and_a_misplaced_script_are_pointed_out(axs):
    path = axs.recipe("maker", 'provides: thing\nrun: ["${python}", main.py]')
    assert "${recipe}/main.py" in axs.fails("byquery", "thing")
    path.rename(path.with_suffix(".yml"))
    assert mentions(axs.fails("byquery", "thing"), "recipe.yml", "recipe.yaml")


def test_a_recipe_compiled_by_another_axs_is_read_again(axs):
    other = axs.home / "other"
    for folder in ("axs_core", "recipes"):
        shutil.copytree(ROOT / folder, other / folder, ignore=shutil.ignore_patterns("__pycache__"))
    reader = other / "axs_core/recipe/reader.py"
    reader.write_text(reader.read_text().replace('"included":', '"version": 9, "included":'))
    axs.recipe("maker", "provides: thing")
    version = ("byname", "maker", ",", "dig", "_recipe.version")
    assert (axs(*version, env={"PYTHONPATH": other}), axs(*version)) == (9, 1)
