"""Parses YAML into strings with line numbers. `3.10`, `no` and `010` are kept as written."""

from __future__ import annotations

import codecs
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from axs_core.errors import AxsError, did_you_mean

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

    def items(self, what: str) -> list[Node]:
        if not isinstance(self.value, list):
            raise self.error(f"{what} must be a list", 'Write it as ["one", "two"].')
        return self.value

    def one_or_more(self) -> list[Node]:
        return self.value if isinstance(self.value, list) else [self]

    def mapping(self, what: str) -> dict[str, Node]:
        if not isinstance(self.value, dict | None):
            raise self.error(f"{what} must be a mapping of `key: value` lines")
        return self.value or {}

    def fields(self, what: str, known: Collection[str]) -> dict[str, Node]:
        """Read a mapping whose keys must be among `known`, in any letter case."""
        found: dict[str, Node] = {}
        for key, node in self.mapping(what).items():
            if key.lower() not in known:
                hint = did_you_mean(key, known) or f"The keys are {', '.join(known)}."
                if node.value is None and " " in key:
                    hint = "Inside { }, put text that holds a comma in quotes."
                raise node.error(f"unknown key {key!r} in {what}", hint)
            if found.setdefault(key.lower(), node) is not node:
                raise node.error(f"{key} is given twice in {what}", "Keep one.")
        return found


def read_yaml(path: str) -> Node:
    try:
        with open(path, "rb") as file:
            raw = file.read(MAX_BYTES + 1)
        if len(raw) > MAX_BYTES:
            raise AxsError(f"{path} is over the limit of {MAX_BYTES // 1000} kB")
        is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        events = yaml.parse(raw.decode("utf-16" if is_utf16 else "utf-8-sig"), yaml.SafeLoader)
        documents = [
            _read_node(next(events), events, path, 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except OSError as error:
        raise AxsError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeError as error:
        raise AxsError(f"{path} is not UTF-8 text: {error}", "Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise AxsError(
            f"{path}, line {line}: not valid YAML: {error.problem}",
            "Indent with spaces, and put text that holds ${...}, @ or a colon in quotes.",
        ) from None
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
    node = read_yaml(path)
    for key in keys:
        children = node.value.items() if isinstance(node.value, dict) else ()
        node = next((child for name, child in children if name.lower() == key.lower()), node)
    return f"{path}, line {node.line}"
