"""The content of a validated `recipe.yaml`. docs/recipes.md describes each field.

Import this module only under TYPE_CHECKING: importing `typing` would slow down a cached lookup.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

Command = Literal["check", "run", "adopt", "outputs"]
Switch = Literal["exclusive", "resumable"]


class EntrySpec(TypedDict):
    """The `entry` field of a parameter whose value names an entry."""

    query: str
    named_by: str
    newest: str | None
    counts: list[str] | None  # The keys that affect the result, or None for all of them.
    files: bool
    adds: list[str]
    decides: bool


class Additions(TypedDict):
    """The parameters and requirements that a named entry adds to the recipes that use it."""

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
    unset_means: str
    same_as: str  # The parameter for which this is another name. The other fields are copies.
    identity: bool
    detected: bool
    secret: bool
    masked: bool  # The name suggests a secret, and the recipe does not set `secret` either way.
    or_name: bool
    when_read: bool
    entry: EntrySpec


class NeedCase(TypedDict, total=False):
    """One case of a dependency: a query, a path, or the key of a named entry that holds either."""

    when: str
    query: str
    path: str
    from_entry: str
    adding: str
    stated_at: list[str]  # If an entry declared the case: its file, then the parts of the key.


class ProbeSpec(TypedDict):
    when: str  # Empty if it always applies.
    run: list[str]
    service: list[str]  # If it asks a running service: the parameters that say which one.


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
    probes: dict[str, ProbeSpec]
    acceptable: bool
    reports: list[str]
    commands: list[str]  # The parameters whose values are command lines.
    run: list[str]
    adopt: list[str] | None  # None if adoption is refused.
    classic_name: str | None
    outputs: list[str]
    parents: list[str]
    exclusive: bool | str  # A string is a condition on the parameters.
    resumable: bool | str
    measurement: bool | None  # Whether --deep+ makes it again. None if the recipe does not say.
    figures: dict[str, dict[str, Any]]  # Each figure's fields, by name or a pattern such as loss_*.
    download_size: int | None
