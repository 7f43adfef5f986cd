"""`same_as` gives a parameter a second name."""

import pytest

YAML = "provides: job\nrevision: 1\nparameters:\n  rows: {{type: int, default: null}}\n  size: {}"
PROGRAM = "result['n'] = request['rows'] or request.get('size') or 100"


def test_two_names_share_one_result(axs):
    axs.recipe("job", YAML.format("{same_as: rows}"), PROGRAM)
    assert [axs.get(f"job,{c}", "n") for c in ("size=3", "rows=3", "rows=3,size=3.0")] == [3] * 3
    assert len(axs.starts("job")) == 1
    assert axs.get("job", "n") == 100
    assert axs.get("job,rows=3", "size") == 3
    assert len(axs("all_byquery", "job,size=3")) == len(axs("list", "size>2")) == 1
    axs.fails("byquery", "job,rows=3,size=4", "---", status=2)


def test_results_from_when_the_names_were_separate_answer_under_either(axs):
    axs.recipe("job", YAML.format("{type: int, default: null}"), PROGRAM)
    made = {3: axs.name("job,size=3"), 4: axs.name("job,rows=4")}
    axs.recipe("job", YAML.format("{same_as: rows}"), PROGRAM)
    for count, name in made.items():
        for key in ("rows", "size"):
            assert axs.name(f"job,{key}={count}", "--strict") == name
    assert len(axs("all_byquery", "job,rows=3")) == len(axs("list", "job,size=4")) == 1
    assert [len(axs("export", f"job,{k}:=3:4", f"{k}.tar")) for k in ("rows", "size")] == [2, 2]
    assert axs.probe("job") is None


@pytest.mark.parametrize("declared", ["{same_as: row}", "{same_as: rows, default: 1}"])
def test_a_mistaken_declaration_is_refused(axs, declared):
    axs.recipe("job", YAML.format(declared))
    assert "recipe.yaml, line 5" in axs.fails("byquery", "job")
