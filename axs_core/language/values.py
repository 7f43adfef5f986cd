"""Parses, copies, compares and escapes plain values."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

ESCAPE = "AS^IS"
CALL_MARKS = ("^", "^^")
MAX_NESTING = 100

_NUMBER_CHARACTERS = frozenset("0123456789+-.eE")


def is_quoted(text: str) -> bool:
    return len(text) >= 2 and text[0] == text[-1] == '"'


def unquote(text: str) -> str:
    return text[1:-1] if is_quoted(text) else text


def coerce(text: str) -> int | float | str:
    """Read a word as a number if it is one; double quotes keep it text."""
    if is_quoted(text):
        return text[1:-1]
    # Python alone would also take "1_0" and "nan", and read a checksum like "12e999" as infinity.
    if _NUMBER_CHARACTERS.issuperset(text):
        for number_type in (int, float):
            try:
                number = number_type(text)
            except ValueError:
                continue
            if abs(number) != float("inf"):
                return number
    return text


def is_call(value: object) -> bool:
    return type(value) is list and bool(value) and _is_one_of(value[0], CALL_MARKS)


def is_escaped(value: object) -> bool:
    if type(value) is list:
        return bool(value) and _is_one_of(value[0], (ESCAPE,))
    return type(value) is dict and len(value) == 1 and ESCAPE in value


def _is_one_of(value: object, marks: tuple[str, ...]) -> bool:
    return type(value) is str and value in marks


def escape(value: object) -> Any:
    """Return a value that evaluates to `value`. Data that contains no formula is unchanged."""
    if is_call(value) or is_escaped(value):
        return [ESCAPE, *value] if type(value) is list else {ESCAPE: value}
    if type(value) is list:
        return [escape(item) for item in value]
    if type(value) is dict:
        return {key: escape(item) for key, item in value.items()}
    return value


def copy_data(value: object) -> Any:
    """Copy lists and dicts, and share everything else, entries included."""
    if type(value) is list:
        return [copy_data(item) for item in value]
    if type(value) is dict:
        return {key: copy_data(item) for key, item in value.items()}
    return value


def nests_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = [
            item
            for container in containers
            for item in (container.values() if isinstance(container, dict) else container)
        ]
    return True


def freeze(value: Any) -> object:
    """A dictionary key for any value, under which 1, 1.0 and True differ."""
    if type(value) in (list, tuple):
        return type(value), tuple(map(freeze, value))
    if type(value) is dict:
        return dict, tuple((key, freeze(item)) for key, item in value.items())
    try:
        hash(value)
    except TypeError:
        return object()  # An unhashable value may have been mutated, so it matches no key.
    return type(value), value


def is_among(value: object, candidates: Iterable[object]) -> bool:
    """Whether a candidate has the same type and value, so that 0 does not equal false."""
    return any(_kind(other) is _kind(value) and value == other for other in candidates)


def _kind(value: object) -> type:
    """Count subclasses of int, such as a failed command's exit status, as int. bool is not one."""
    return int if isinstance(value, int) and not isinstance(value, bool) else type(value)
