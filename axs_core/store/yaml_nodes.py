"""Parses YAML into strings with line numbers. `3.10`, `no` and `010` are kept as written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import TypeVar

import yaml

from axs_core.errors import AxsError, UsageError

T = TypeVar("T")
MAX_BYTES = 256_000
MAX_DEPTH = 16
_NULLS = ("", "~", "null")


@dataclass(frozen=True)
class Node:
    """A scalar (None if left empty), list or mapping, and where it was written."""

    value: str | list[Node] | dict[str, Node] | None
    path: str
    line: int
    is_quoted: bool = False

    def error(self, message: str, hint: str = "") -> AxsError:
        return AxsError(f"{self.path}, line {self.line}: {message}", hint)

    def text(self, what: str) -> str:
        if not isinstance(self.value, str):
            raise self.error(f"{what} must be text", "Put it in quotes if it holds { [ or : .")
        return self.value

    def mapping(self, what: str) -> dict[str, Node]:
        if not isinstance(self.value, dict | None):
            raise self.error(f"{what} must be a mapping of `key: value` lines")
        return self.value or {}

    def items(self) -> list[Node]:
        """A single item is treated as a list of one."""
        return self.value if isinstance(self.value, list) else [] if self.value is None else [self]

    def at(self, key: str) -> Node:
        """The value of a key in any letter case. An absent one is empty, and has this line."""
        children = self.value if isinstance(self.value, dict) else {}
        matches = (child for name, child in children.items() if name.lower() == key.lower())
        return children.get(key) or next(matches, Node(None, self.path, self.line))

    def read(self, parse: Callable[[str], T], what: str = "the value") -> T:
        """Parse this text, and add the file and line to any refusal."""
        try:
            return parse(self.text(what))
        except UsageError as error:
            raise self.error(error.message, error.hint) from None

    def read_each(self, parse: Callable[[str], T]) -> list[T]:
        return [item.read(parse) for item in self.items()]


def read_yaml(path: str) -> Node:
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise AxsError(f"{path} is over the limit of {MAX_BYTES // 1000} kB")
        events = yaml.parse(raw, yaml.SafeLoader)
        documents = [
            _read_node(next(events), events, path, 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except OSError as error:
        raise AxsError(f"cannot read {path}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        problem = f"{error.reason} at position {error.position}"
        raise AxsError(f"{path} is not UTF-8 text: {problem}", "Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "Indent with spaces, and put text that holds ${...}, @ or a colon in quotes."
        if ":\N{NO-BREAK SPACE}".encode() in raw:  # As in text copied from a web page.
            hint = "A colon is followed by a no-break space. Replace it with an ordinary space."
        raise AxsError(f"{path}, line {line}: not valid YAML: {error.problem}", hint) from None
    except (yaml.YAMLError, ValueError) as error:
        raise AxsError(f"{path} is not valid YAML: {error}") from None
    documents = [document for document in documents if document.value is not None]
    if len(documents) > 1:
        raise documents[1].error("a second YAML document begins here", "Keep one.")
    return documents[0] if documents else Node(None, path, 1)


def _read_node(
    event: yaml.Event, events: Iterator[yaml.Event], path: str, depth: int, line: int = 0
) -> Node:
    here = Node(None, path, line or (event.start_mark.line + 1 if event.start_mark else 1))
    if depth > MAX_DEPTH:
        raise here.error(f"nested more than {MAX_DEPTH} levels deep")
    if isinstance(event, yaml.ScalarEvent):
        is_null = event.style is None and event.value.lower() in _NULLS
        return here if is_null else Node(event.value, path, here.line, bool(event.style))
    if isinstance(event, yaml.SequenceStartEvent):
        items = []
        while not isinstance(event := next(events), yaml.SequenceEndEvent):
            items.append(_read_node(event, events, path, depth + 1))
        return Node(items, path, here.line)
    if isinstance(event, yaml.MappingStartEvent):
        mapping: dict[str, Node] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            key = _read_node(event, events, path, depth + 1)
            name = key.text("a key")
            if name in mapping:
                raise key.error(
                    f"{name} is given twice, first on line {mapping[name].line}", "Keep one."
                )
            mapping[name] = _read_node(next(events), events, path, depth + 1, key.line)
        return Node(mapping, path, here.line)
    raise here.error(
        "YAML aliases (*name) are not supported",
        "Write the value out, or in a recipe use `include`.",
    )


def place_in(path: str, *keys: str) -> str:
    """The file and line of a nested key, or of its nearest parent if the key is absent."""
    return f"{path}, line {reduce(Node.at, keys, read_yaml(path)).line}"
