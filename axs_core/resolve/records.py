"""The provenance that a result stores. docs/architecture.md describes the format.

Import this module only under TYPE_CHECKING: a cached lookup cannot afford `typing`.
"""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict


class RecipeRecord(TypedDict):
    name: str
    version: int
    digest: str


class PathRecord(TypedDict):
    path: str  # Relative to the result, if it is inside the work collection.
    stamp: str
    sha256: str
    copied: NotRequired[bool]  # The result holds a copy, so the original may go.


class NeedRecord(TypedDict):
    name: str
    content: str | None


class FileRecord(TypedDict):
    size: int
    mtime_ns: int
    sha256: str


class Caveat(TypedDict):
    message: str
    watch: dict[str, list[str]]
    observed: dict[str, str]


class Provenance(TypedDict):
    query: str
    identity: str
    recipe: RecipeRecord
    parameters: dict[str, Any]
    inputs: dict[str, PathRecord]
    dependencies: dict[str, NeedRecord]
    packages: dict[str, str]
    host: str
    hardware: NotRequired[dict[str, Any]]
    is_host_specific: bool
    is_requested: bool  # By a user, rather than by another recipe.
    adopted: bool
    started: str
    # These are added when it is finished.
    finished: NotRequired[str]
    files: NotRequired[dict[str, FileRecord]]
    content: NotRequired[str]
    caveats: NotRequired[list[Caveat]]
