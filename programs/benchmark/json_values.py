"""Reads a JSON list one item at a time, and keeps each number's original text."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache

BLOCK = 1 << 20
_NOT_SPACE = re.compile(r"[^ \t\r\n]")


class Number(float):
    """A number that remembers how it was written. A copy or a pickle of it is a plain float."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __reduce__(self) -> tuple[type[float], tuple[str]]:
        return float, (self.text,)


@lru_cache(1 << 18)  # Token ids recur by the million.
def _integer(text: str) -> int | Number:
    """An int would lose the sign of -0, and Python refuses to read one of over 4300 digits."""
    return Number(text) if text == "-0" or len(text) > 4300 else int(text)


DECODER = json.JSONDecoder(parse_float=Number, parse_int=_integer)


def as_text(value: object) -> str:
    return value if isinstance(value, str) else _as_json(value)


def _as_json(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_json, value))}]"
    if isinstance(value, dict):
        pairs = (f"{_as_json(as_text(key))}: {_as_json(item)}" for key, item in value.items())
        return f"{{{', '.join(pairs)}}}"
    return value.text if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)


class JsonList:
    """The json module reads only whole documents, and a dataset or a log can exceed 1 GB."""

    def __init__(self, read: Callable[[int], str], longest_item: int) -> None:
        self._read, self._longest_item = read, longest_item
        self._text, self._position = "", 0

    def __iter__(self) -> Iterator[object]:
        """Raises ValueError where the text stops being a single list."""
        if not self._take("["):
            raise ValueError("it is not a JSON list")
        count = 0
        while not self._take("]"):
            try:
                item = self._item()
            except json.JSONDecodeError as error:
                raise ValueError(
                    f"row {count} is cut short, or is not JSON ({error.msg})"
                ) from None
            yield item
            count += 1
            self._take(",")
        if self._peek():
            raise ValueError("it has more content after its JSON list")

    def _take(self, character: str) -> bool:
        is_next = self._peek() == character
        self._position += is_next
        return is_next

    def _peek(self) -> str:
        """Skip white space, and return the next character, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._position)):
            self._position = len(self._text)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def _item(self) -> object:
        while True:
            try:
                item, self._position = DECODER.raw_decode(self._text, self._position)
                return item
            except json.JSONDecodeError:
                if len(self._text) - self._position > self._longest_item or not self._read_more():
                    raise

    def _read_more(self) -> bool:
        rest = self._text[self._position :]
        more = self._read(max(BLOCK, len(rest)))
        self._text, self._position = rest + more, 0
        return bool(more)
