"""Queries as values that print, hash and compare.

query     = condition ("," condition)*      commas inside double quotes do not split
condition = ["!" | "^" | "-"] tag
          | key ("." | "!." | "+" | "-")
          | key operator value
          | "@" name                        a preset, which is expanded before any search
          | tag "-:" query                  in a rule only
key       = word ("." word)*

A query may also be a list, of such strings and of [key, value] or [key, operator, value].
Text that starts with "[" is such a list in JSON, which can hold any value.
"""

from __future__ import annotations

import json
import operator
import re

from axs_core.errors import UsageError
from axs_core.language.values import coerce, freeze, nests_too_deep, unquote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any

MAX_QUERY_LENGTH = 65_536

TAG, NOT_TAG, SHORTHAND, PRESET = "tag", "!tag", "-:", "@"
EQUALITIES = ("=", "===", "?=")
_SETTERS = ("=", "===", ":=", "+", "-")
_SPELLINGS = {"==": "=", "<>": "!="}
_UNARY_VALUES = {".": None, "!.": None, "+": True, "-": False}
_TESTS: dict[str, Callable[[Any, Any], Any]] = {
    **dict.fromkeys((*EQUALITIES, ":="), operator.eq),
    **dict.fromkeys(("!=", "!=="), operator.ne),
    **dict.fromkeys((TAG, SHORTHAND, ":"), lambda x, v: isinstance(x, list) and v in x),
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    NOT_TAG: lambda x, v: not (isinstance(x, list) and v in x),
    "!:": lambda x, v: isinstance(x, list) and v not in x,
    ".": lambda x, _: x is not None,
    "!.": lambda x, _: x is None,
    "+": lambda x, _: x,
    "-": lambda x, _: not x,
}
_CONDITION = (
    r"(?s)(?P<key>\w+(?:\.\w+)*)\s*"
    r"(?:(?P<op>===|!==|==|!=|<>|<=|>=|:=|!:|\?=|-:|[=<>:])\s*(?P<text>.*)|(?P<unary>!\.|[.+-]))"
    r"|(?P<negation>[!^-]?)(?P<tag>\w+(?:-\w+)*)"
)


class Condition:
    """One test of one key.

    `text` is the value as typed, which a recipe converts to its own type.
    """

    __slots__ = ("key", "op", "text", "value")

    def __init__(self, key: str, op: str, value: Any, text: str | None = None) -> None:
        self.key = key
        self.op = op
        self.value = value
        self.text = text

    @property
    def is_tag(self) -> bool:
        return self.op in (TAG, NOT_TAG, SHORTHAND, PRESET)

    @property
    def sets_value(self) -> bool:
        return self.op in _SETTERS

    def holds(self, value: object) -> bool:
        if self.op == PRESET:
            raise UsageError(f"the preset {self} cannot be used here", "Write out its query.")
        try:
            return bool(_TESTS[self.op](value, self.value))
        except TypeError:
            return False  # Null, or text against a number: neither is less or greater.

    def __str__(self) -> str:
        if self.op == SHORTHAND:
            return f"{self.value}{SHORTHAND}{self.text}"
        if self.op == PRESET:
            return f"@{self.value}"
        if self.is_tag:
            return f"!{self.value}" if self.op == NOT_TAG else str(self.value)
        if self.op in _UNARY_VALUES:
            return self.key + self.op
        if self.text is not None:
            return self.key + self.op + " " * self.text.startswith(("=", ">")) + self.text
        if self.op in ("=", ":=") and isinstance(self.value, list):
            return f"{self.key}:={':'.join(_format_value(item, ',:') for item in self.value)}"
        if self.op == "=" and isinstance(self.value, bool):
            return self.key + ("+" if self.value else "-")
        return self.key + self.op + _format_value(self.value)

    def __repr__(self) -> str:
        return f"Condition({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Condition) and self._meaning() == other._meaning()

    def __hash__(self) -> int:
        return hash(self._meaning())

    def _meaning(self) -> tuple[object, ...]:
        return self.key, self.op, freeze(self.value)


class Query:
    """Conditions in the order given."""

    __slots__ = ("_source", "conditions")

    def __init__(self, conditions: Iterable[Condition], source: object = None) -> None:
        self.conditions = tuple(conditions)
        self._source = source

    @property
    def source(self) -> Any:
        """The string or list that the conditions came from."""
        return str(self) if self._source is None else self._source

    @classmethod
    def parse(cls, source: object, in_rule: bool = False) -> Query:
        if isinstance(source, Query):
            return source
        items = _items_in(source) if isinstance(source, str) else source or []
        if not isinstance(items, list | tuple):
            raise UsageError(f"a query is text or a list of conditions, not {source!r}")
        conditions = [_parse_item(item) for item in items if item not in (None, "")]
        for condition in conditions:
            if condition.op == SHORTHAND and not in_rule:
                raise UsageError(f"'{condition}' is allowed only in a rule's conditions")
        return cls(conditions, source)

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys(c.value for c in self if c.op in (TAG, SHORTHAND)))

    @property
    def has_presets(self) -> bool:
        return any(c.op == PRESET for c in self)

    @property
    def negated_tags(self) -> list[str]:
        return [c.value for c in self if c.op == NOT_TAG]

    @property
    def values(self) -> dict[str, Any]:
        """The values that the query sets, by key."""
        return {c.key: c.value for c in self if c.sets_value}

    def mentions(self, key: str) -> bool:
        return any(c.key == key for c in self)

    def holds(self, value_of: Callable[[str], object]) -> bool:
        return all(c.holds(value_of(c.key)) for c in self)

    def refuse_contradictions(self) -> None:
        """Fail now if the query sets a value that another of its conditions rejects."""
        setters = {c.key: c for c in self if c.sets_value}
        for condition in self:
            setter = setters.get(condition.key)
            if setter and not condition.holds(setter.value):
                raise UsageError(f"the query asks for both {condition} and {setter}", "Keep one.")

    def __iter__(self) -> Iterator[Condition]:
        return iter(self.conditions)

    def __len__(self) -> int:
        return len(self.conditions)

    def __str__(self) -> str:
        # The text form cannot express a double quote inside a value.
        if any(c.text is None and '"' in str(c.value) for c in self):
            return json.dumps(self.as_list(), default=str)
        return ",".join(map(str, self))

    def as_list(self) -> list[Any]:
        """The list form of the query, which `parse` reads back exactly for any values."""
        return [str(c) if c.is_tag or c.text is not None else [c.key, c.op, c.value] for c in self]


def _items_in(text: str) -> Any:
    if not text.startswith("[") or len(text) > MAX_QUERY_LENGTH:
        return split_conditions(text)
    try:
        items = json.loads(text)
        if not nests_too_deep(items):
            return items
    except (ValueError, RecursionError):
        pass
    raise UsageError(f"the query {_excerpt(text)} starts with [ but is not a valid JSON list")


def split_conditions(text: str) -> list[str]:
    if len(text) > MAX_QUERY_LENGTH:
        raise UsageError(f"the query has {len(text)} characters; the limit is {MAX_QUERY_LENGTH}")
    if text.count('"') % 2:
        raise UsageError(f"the query {_excerpt(text)} has a double quote that is never closed")
    return [part.strip() for part in split_unquoted(text, ",")]


def split_unquoted(text: str, delimiter: str) -> list[str]:
    parts: list[str] = []
    quote_is_open = False
    for piece in text.split(delimiter):
        if quote_is_open:
            parts[-1] += delimiter + piece
        else:
            parts.append(piece)
        quote_is_open ^= bool(piece.count('"') % 2)
    return parts


def parse_condition(text: str) -> Condition:
    if text[:1] == "@" and re.fullmatch(r"\w[\w.-]*", text[1:]):
        return Condition("tags", PRESET, text[1:])
    # Handle the most common forms without the regex, which takes 1 ms to compile.
    key, equals, value = text.partition("=")
    if key.isascii() and key.isidentifier() and not value.startswith("="):
        value = value.lstrip()
        return Condition(key, "=", coerce(value), value) if equals else Condition("tags", TAG, key)
    if text[-1:] in _UNARY_VALUES and text.isascii() and text[:-1].isidentifier():
        return Condition(text[:-1], text[-1], _UNARY_VALUES[text[-1]])
    match = re.fullmatch(_CONDITION, text)
    if not match:
        raise UsageError(
            f"cannot read the condition {_excerpt(text)}",
            "Write a tag or key=value, with commas between conditions. "
            'Put a value that holds a comma in double quotes: key="a,b".',
        )
    if match["tag"]:
        return Condition("tags", NOT_TAG if match["negation"] else TAG, match["tag"])
    if match["unary"]:
        return Condition(match["key"], match["unary"], _UNARY_VALUES[match["unary"]])
    key, op, text = match["key"], _SPELLINGS.get(match["op"], match["op"]), match["text"]
    if op == SHORTHAND:
        return Condition("tags", op, key, text)
    if op == ":=":
        return Condition(key, op, [coerce(item) for item in split_unquoted(text, ":")], text)
    return Condition(key, op, text if op in ("===", "!==") else coerce(text), text)


def literal_text(condition: Condition) -> str | None:
    """The value as the user typed it, without quotes. None if it was not given as text."""
    if condition.text is None or condition.op in ("===", "!=="):
        return condition.text
    return unquote(condition.text)


def _parse_item(item: object) -> Condition:
    match item:
        case str():
            return parse_condition(item.strip())
        case [str(key), value]:
            return Condition(key, "=", value)
        case [str(key), str(op), value] if _SPELLINGS.get(op, op) in _TESTS and op != SHORTHAND:
            return Condition(key, _SPELLINGS.get(op, op), _UNARY_VALUES.get(op, value))
    raise UsageError(
        f"cannot read the condition {item!r}",
        "In a list, a condition is a string, [key, value] or [key, operator, value].",
    )


def _format_value(value: object, delimiters: str = ",") -> str:
    text = str(value)
    ambiguous = coerce(text) != text or text != text.strip() or text[:1] in "=>"
    ambiguous = ambiguous or any(delimiter in text for delimiter in delimiters)
    return f'"{text}"' if isinstance(value, str) and ambiguous else text


def _excerpt(text: str) -> str:
    return repr(text if len(text) <= 200 else text[:200] + "...")
