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
    load: UserFunction | None  # None if the system is run by its own recipe.
    is_remote: bool
    parameters: list[str]

    def check(self, model: Path | None) -> None:
        """Check a system that has code.

        That code may load weights in any format, or none at all.
        """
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
        raise code.error(
            "a system needs either `code: FILE.py` or its own `recipe`. Give exactly one."
        )
    for source in fields["sources"].items():
        source.path()
    return SystemEntry(
        name=fields["framework"].text(),
        entry=entry,
        load=UserFunction.named_in(code, "load") if code.is_given else None,
        is_remote=fields["remote"].flag(False),
        parameters=list(fields["parameters"].mapping()),
    )
