import pytest

CODE = """
    import os

    def make(__record_entry__):
        __record_entry__.save()
        if os.path.exists("fail"):
            raise OSError("too hot")
        return __record_entry__

    def wrong(__record_entry__):
        return __record_entry__.plant("n", 0).save()
"""


@pytest.fixture(autouse=True)
def oven(axs):
    rules = [
        [["loaf"], [["make"]], {"kind": "plain"}],
        [["loaf", "flour=rye", "grams?=500"], [["make"]], {"kind": "rye"}],
        [["cake"], [["wrong"]]],
    ]
    axs.entry("oven", {"_producer_rules": rules}, CODE)


def test_the_longest_rule_makes_it_once(axs):
    made = axs("byquery", "loaf,flour=rye", ",", "slice", "kind", "grams")
    assert made == {"kind": "rye", "grams": 500}
    assert axs.name("loaf,flour=rye") == axs.name("flour=rye,loaf")


def test_a_negated_tag_does_not_hide_the_conditions_after_it(axs):
    assert axs.get("loaf,!sweet,flour=oat", "kind") == "plain"


def test_a_dead_attempt_is_tried_again(axs):
    (axs.home / "fail").touch()
    assert "too hot" in axs.fails("byquery", "loaf")
    (axs.home / "fail").unlink()
    assert axs.get("loaf", "kind") == "plain"


def test_a_product_that_fails_its_query_is_an_error_and_is_not_cached(axs):
    assert "whose n is 0, where the query asks for n=1" in axs.fails("byquery", "cake,n=1")
    assert axs.probe("cake,n=0") is None
