import pytest
from hypothesis import given
from hypothesis import strategies as st

from axs_core.errors import UsageError
from axs_core.language.expressions import evaluate
from axs_core.language.query import MAX_QUERY_LENGTH, Query
from axs_core.language.values import coerce, escape

keys = st.sampled_from(["a", "b", "size", "x.y"])
plain_text = st.text(st.characters(exclude_characters='"', exclude_categories=["Cs"]), max_size=8)
scalars = st.integers() | st.floats(allow_nan=False, allow_infinity=False) | plain_text
conditions = st.one_of(
    st.sampled_from(["red", "!red", "big", "a.", "a!.", "b+", "b-", "size:=1:x"]),
    st.tuples(keys, st.sampled_from(["=", "!=", "<=", ">=", "?="]), scalars).map(list),
)
json_values = st.recursive(
    st.sampled_from(["^", "^^", "AS^IS", "get", 1, None]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["AS^IS", "k"]), inner, max_size=2)
    ),
)


@given(st.lists(conditions, max_size=5))
def test_printing_then_parsing_changes_nothing(items):
    query = Query.parse(items)
    assert Query.parse(str(query)).conditions == query.conditions


@given(st.lists(conditions, max_size=5), st.dictionaries(keys, scalars), st.randoms())
def test_the_order_of_conditions_never_changes_an_answer(items, data, random):
    data["tags"] = ["red"]
    shuffled = random.sample(items, len(items))
    assert Query.parse(items).holds(data.get) == Query.parse(shuffled).holds(data.get)


@given(st.text('ab1.,=!<>:+-?^" \n', max_size=14))
def test_any_text_parses_or_is_refused_in_words(text):
    try:
        query = Query.parse(text)
    except UsageError as error:
        assert "quote" in str(error) or "rule" in str(error)
    else:
        assert Query.parse(str(query)).conditions == query.conditions


@given(json_values)
def test_escaped_data_evaluates_to_itself(value):
    assert evaluate(escape(value), receiver=None) == value


@pytest.mark.parametrize(
    ("word", "value"),
    [("007", 7), ("2e3", 2000.0), ('"7"', "7"), ("1_0", "1_0"), ("nan", "nan"), ("1e999", "1e999")],
)
def test_coercion(word, value):
    assert repr(coerce(word)) == repr(value)


def test_spaces_around_commas_and_operators_are_ignored():
    assert Query.parse(" red , size = 3,").conditions == Query.parse("red,size=3").conditions


def test_text_and_numbers_are_neither_less_nor_greater():
    assert not Query.parse("a<3").holds({"a": "x"}.get)


def test_an_overlong_query_is_refused():
    with pytest.raises(UsageError, match=f"the limit is {MAX_QUERY_LENGTH}"):
        Query.parse("a=" + "x" * MAX_QUERY_LENGTH)
