"""What a `recipe.yaml` says, once it has been checked. docs/recipes.md describes each field.

Import this module only under TYPE_CHECKING: a cached lookup cannot afford `typing`.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

Command = Literal["check", "run", "adopt", "outputs"]
Switch = Literal["exclusive", "resumable"]


class EntrySpec(TypedDict):
    """Of a parameter whose value names an entry."""

    query: str
    named_by: str
    newest: str | None
    counts: list[str] | None  # None if all of its data counts.
    files: bool
    adds: list[str]
    decides: bool


class Additions(TypedDict):
    """What such an entry declares, for the recipes that take it."""

    parameters: dict[str, ParameterSpec]
    requirements: list[str]


class ParameterSpec(TypedDict, total=False):
    type: str
    help: str
    default: Any  # Absent if the parameter is required.
    choices: list[Any]
    aliases: dict[str, Any]
    min: float
    pinned_by: str
    identity: bool
    detected: bool
    secret: bool
    masked: bool  # Its name is that of a secret, and the recipe does not say whether it is one.
    or_name: bool
    when_read: bool
    entry: EntrySpec


class NeedCase(TypedDict, total=False):
    """It has a query, a path, or the key of a named entry that gives one of those."""

    when: str
    query: str
    path: str
    from_entry: str
    adding: str
    stated_at: list[str]  # For one that an entry gave: its file, and then the key's parts.


class RecipeSpec(TypedDict):
    summary: str
    provides: list[str]
    version: int
    revision: int | None
    auto_update: bool
    sources: list[str]  # Absolute paths.
    included: list[str]  # The paths of the files that `include` brought in.
    parameters: dict[str, ParameterSpec]
    needs: dict[str, list[NeedCase]]
    requirements: list[str]
    check: list[str]
    run: list[str]
    adopt: list[str] | None  # None if adoption is refused.
    classic_name: str | None
    outputs: list[str]
    parents: list[str]
    exclusive: bool | str  # Text is a condition on the parameters.
    resumable: bool | str
    measurement: bool | None  # Whether --deep+ makes it again. None if the recipe does not say.
    figures: dict[str, dict[str, Any]]  # Their fields, by name or by a pattern such as loss_*.
    download_size: int | None
