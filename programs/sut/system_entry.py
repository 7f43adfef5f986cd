"""A system, as its entry describes it. docs/extending.md describes each field."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from programs.entries import KEYS_OF_ANY_ENTRY, Value
from programs.fetch.checkpoint import require_tokenizer, weight_files
from programs.fetch.shards import require_whole_shards
from programs.protocol import Request
from programs.user_code import UserFunction

_KEYS = (
    *(*KEYS_OF_ANY_ENTRY, "framework", "code", "recipe", "remote"),
    *("parameters", "requirements", "sources"),
)


@dataclass(frozen=True)
class SystemEntry:
    name: str
    entry: Value
    load: UserFunction | None  # None if a recipe of its own runs it.
    is_remote: bool
    parameters: list[str]

    def check(self, model: Path | None) -> None:
        """For one that has code, which may load weights of any format, or none."""
        if self.load:
            self.load.check("settings")
        if model:
            require_tokenizer(model)
            if not self.is_remote and (
                len(shards := weight_files(model)) > 1 or shards[0].exists()
            ):
                require_whole_shards(shards)


def system_of(request: Request) -> SystemEntry:
    entry = Value.named_by(request, "framework")
    assert entry is not None
    fields = entry.fields(_KEYS)
    code = fields["code"]
    if code.is_given == fields["recipe"].is_given:
        raise code.error("a system needs `code: FILE.py`, or else a `recipe` of its own. Give one.")
    for source in fields["sources"].items():
        source.path()
    return SystemEntry(
        name=fields["framework"].text(),
        entry=entry,
        load=UserFunction.named_in(code, "load") if code.is_given else None,
        is_remote=fields["remote"].flag(False),
        parameters=list(fields["parameters"].mapping()),
    )
