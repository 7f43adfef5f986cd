import pytest
from support import write

from axs_core.errors import AxsError
from axs_core.kernel import Kernel
from axs_core.reporter import Reporter


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.setenv("AXS_CACHE_DIR", str(tmp_path / "cache"))
    return Kernel(str(tmp_path / "work"), Reporter())


def entry(kernel, *parents, **data):
    return kernel.fresh_entry(own_data={"_parent_entries": list(parents), **data})


def get(name, **named):
    return ["^^", "get", name, named]


def text(template, **named):
    return ["^^", "substitute", template, named]


def test_inherited_formulas_see_the_heir(kernel):
    base = entry(kernel, who="base", card=text("I am #{who}#"))
    assert entry(kernel, base, who="heir")["card"] == "I am heir"


def test_the_same_formula_at_two_levels_is_not_confused_by_the_memo(kernel):
    top = entry(kernel, path="a")
    middle = entry(kernel, top, path=text("#{path}#/x"))
    bottom = entry(kernel, middle, path=text("#{path}#/x"))
    assert (bottom["path"], bottom["path"], middle["path"]) == ("a/x/x", "a/x/x", "a/x")


def test_a_value_read_while_another_was_skipped_is_not_reused_outside(kernel):
    base = entry(kernel, a="base")
    heir = entry(kernel, base, a=text("(#{b}#)"), b=text("[#{a}#]"))
    assert heir["a"] == "([base])"
    assert heir["b"] == "[(None)]"


def test_a_side_effect_happens_once_by_whichever_route(kernel):
    e = entry(kernel, noise=["^^", "func", "random.random"], a=get("noise"), b=get("a"))
    assert e["a"] == e["b"] == e["noise"]
    assert e.call("get", "noise", {"used_for": "again"}) != e["noise"]


def test_changing_an_entry_refreshes_it_and_its_heirs(kernel):
    base = entry(kernel, n=1, line=text("n=#{n}#"))
    heir = entry(kernel, base)
    assert heir["line"] == "n=1"
    base.plant("n", 2)
    assert (base["line"], heir["line"]) == ("n=2", "n=2")


def test_a_caller_cannot_spoil_a_remembered_value(kernel):
    e = entry(kernel, items=[1, 2])
    e["items"].append(3)
    assert e["items"] == [1, 2]


def test_the_outermost_override_wins_and_ends_with_its_call(kernel):
    e = entry(kernel, n=1, v=get("n", n=2))
    assert (e.call("get", "v", {"n": 3}), e["v"], e["n"]) == (3, 2, 1)


def test_an_override_ends_with_a_call_that_fails(kernel):
    e = entry(kernel, n=1)
    with pytest.raises(AxsError, match="no"):
        e.call("throw", "no", {"n": 2})
    assert e["n"] == 1


def test_options_of_a_built_in_stay_out_of_the_scope(kernel):
    arm = [["get", "absent"]]
    assert kernel.call("case", [1, 1, arm], {"default_value": 9, "execute_value": True}) is None


def test_a_named_argument_that_mentions_itself_is_applied_once(kernel):
    assert entry(kernel, x="own").call("get", "x", {"x": text("#{x}#!")}) == "own!"


def test_a_key_error_in_python_is_not_taken_for_a_missing_parameter(kernel):
    e = entry(kernel, v=["^^", "func", ["operator.getitem", {}, "k"]])
    with pytest.raises(KeyError):
        e.get("v", "spare")


def test_labels_keep_their_type(kernel):
    pipeline = [["noop", 2.5, {}, "x"], [], ["noop", "007", {}, "y"], [], ["slice", ["x", "y"]]]
    assert kernel.execute(pipeline) == {"x": 2.5, "y": "007"}


def test_edits_never_reach_the_parent(kernel):
    base = entry(kernel, d={"a": [1]})
    heir = entry(kernel, base).plant("d.a+", 2, "new.key", 3)
    assert (heir["d"], heir["new"], base["d"]) == ({"a": [1, 2]}, {"key": 3}, {"a": [1]})


def test_an_inheritance_cycle_is_named(axs):
    axs.entry("hen", {})
    (axs.work / "hen/data_axs.json").write_text('{"_parent_entries": [["^", "byname", "hen"]]}')
    assert "inherits from itself: entry hen -> entry hen" in axs.fails(
        "byname", "hen", ",", "get", "x"
    )


def test_a_missing_parent_is_named(axs):
    write(axs.home / "kid/data_axs.json", {"_parent_entries": [["^", "byname", "ma"]]})
    assert "'ma'" in axs.fails("bypath", "kid", ",", "get", "x")


def test_formulas_have_a_stated_depth(axs):
    axs.entry("deep", {f"v{i}": get(f"v{i + 1}") for i in range(300)} | {"v300": "end"})
    assert axs("byname", "deep", ",", "get", "v110") == "end"
    assert "200 formulas deep" in axs.fails("byname", "deep", ",", "get", "v0")


def test_functions_take_arguments_from_the_scope_and_record_them(axs):
    code = """
        def weigh(mass, unit, *, tare=0, __record_entry__):
            return __record_entry__.plant("net", mass - tare).save("reading")
    """
    axs.entry("scale", {"unit": "kg", "tare": 2}, code)
    axs("byname", "scale", ",", "weigh", "12", "--note=wet")
    recorded = axs("byname", "reading", ",", "own_data")
    assert recorded == {"mass": 12, "unit": "kg", "tare": 2, "note": "wet", "net": 10}


def test_two_entries_keep_their_own_sibling_modules_and_stay_unchanged(axs):
    for name in ("one", "two"):
        (axs.work / name).mkdir(parents=True)
        (axs.work / name / "part.py").write_text(f"NAME = {name!r}")
        axs.entry(name, {}, "import part\ndef who():\n    return part.NAME")
    assert axs("a:", ".one.who", ",", ",", "b:", ".two.who", ",", ",", "slice", "a", "b") == {
        "a": "one",
        "b": "two",
    }
    assert not list(axs.work.rglob("__pycache__"))
