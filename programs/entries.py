"""Reads an entry that a parameter names, such as a task. Errors give the file and line."""

from __future__ import annotations

import difflib
import json
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from programs.protocol import Failure, Request

KEYS_OF_ANY_ENTRY = ("tags", "summary", "aliases")


class NamedEntry(TypedDict):
    """An entry as it appears in request.json."""

    file: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Value:
    """A value inside an entry, and the keys that lead to it. `raw` is None if it was omitted."""

    raw: Any
    file: Path
    keys: tuple[str | int, ...] = ()

    @classmethod
    def of(cls, entry: NamedEntry) -> Value:
        return cls(entry["data"], Path(entry["file"]))

    @classmethod
    def named_by(cls, request: Request, parameter: str) -> Value | None:
        entry = request["__entries"].get(parameter)
        return cls.of(entry) if entry else None

    @property
    def is_given(self) -> bool:
        return self.raw is not None

    def error(self, message: str) -> Failure:
        return Failure(f"{self.file}, line {self._find()[0]}: {message}")

    def fields(self, known: Collection[str]) -> dict[str, Value]:
        """Read a mapping that may have only the `known` keys, in any letter case.

        The result has every known key. For one that was omitted, `is_given` is false.
        """
        spellings = {key.lower(): key for key in known}
        found: dict[str, Value] = {}
        for key, value in self.mapping().items():
            if key.lower() not in spellings:
                raise value.error(f"unknown key {key!r}. {suggestion(key, known)}")
            if found.setdefault(spellings[key.lower()], value) is not value:
                raise value.error(f"{key} is given twice. Keep one.")
        return {key: found.get(key, self._part(key, None)) for key in known}

    def mapping(self) -> dict[str, Value]:
        self._require(isinstance(self.raw, dict | None), "a mapping, such as {KEY: VALUE}")
        return {key: self._part(key, item) for key, item in (self.raw or {}).items()}

    def items(self) -> list[Value]:
        """Read a list. A single item is treated as a list of one."""
        if isinstance(self.raw, list):
            return [self._part(number, item) for number, item in enumerate(self.raw)]
        return [self] if self.is_given else []

    def text(self, default: str | None = None) -> str:
        value = default if self.raw is None else self.raw
        self._require(type(value) in (str, int, float), "text. Put it in quotes")
        if type(self.raw) is float and (written := self._find()[1]) not in (None, str(value)):
            raise self.error(f"{written} would be read as {value}. Put it in quotes.")
        return str(value)

    def path(self) -> Path:
        """Read a path that must exist. A relative path starts from the entry's folder."""
        if not (path := self.file.parent / Path(self.text()).expanduser()).exists():
            raise self.error(f"there is no {path}. Create it, or correct this path.")
        return path

    def optional_text(self) -> str | None:
        return self.text() if self.is_given else None

    def choice(self, choices: Collection[str], default: str | None = None) -> str:
        value = self.text(default).lower()
        self._require(value in choices, f"one of {', '.join(choices)}")
        return value

    def whole(self, least: int, default: int | None = None) -> int:
        value = self._as_number(default)
        self._require(type(value) is int and value >= least, f"a whole number, {least} or more")
        return int(value or 0)

    def optional_whole(self, least: int) -> int | None:
        return self.whole(least) if self.is_given else None

    def number(self, default: float | None = None, least: float = -math.inf) -> float:
        value = self._as_number(default)
        wanted = "a number" if least == -math.inf else f"a number, {least:g} or more"
        self._require(type(value) in (int, float) and (value or 0) >= least, wanted)
        return value or 0

    def flag(self, default: bool) -> bool:
        value = {"yes": True, "no": False}.get(str(self.raw).lower(), self.raw)
        self._require(isinstance(value, bool | None), "true or false")
        return default if value is None else value

    def _as_number(self, default: float | None) -> Any:
        """Accept a number in quotes as well as a plain one."""
        if isinstance(self.raw, str) and re.fullmatch(r"-?(0|[1-9]\d{0,30})(\.\d+)?", self.raw):
            return json.loads(self.raw)
        return default if self.raw is None else self.raw

    def _part(self, key: str | int, raw: Any) -> Value:
        return Value(raw, self.file, (*self.keys, key))

    def _require(self, is_valid: bool, wanted: str) -> None:
        if not is_valid:
            name = ".".join(key for key in self.keys if isinstance(key, str))
            found = "is missing or empty" if self.raw is None else f"is {self.raw!r:.60}"
            raise self.error(f"{name} {found}, and must be {wanted}.")

    def _find(self) -> tuple[int, Any]:
        """The value's line in the file, and what is written there."""
        import yaml

        node, line = yaml.compose(self.file.read_bytes(), yaml.SafeLoader), 0
        for key in self.keys:
            if isinstance(key, int) and isinstance(node, yaml.SequenceNode):
                places = [(node.value[key], node.value[key])]
            else:
                pairs = node.value if isinstance(node, yaml.MappingNode) else []
                places = [pair for pair in pairs if pair[0].value.lower() == str(key).lower()]
            if not places:
                return line + 1, None  # The key was omitted, so report the line of its parent.
            start, node = places[0]
            line = start.start_mark.line
        return line + 1, node and node.value


def suggestion(word: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Use one of {', '.join(known)}."
