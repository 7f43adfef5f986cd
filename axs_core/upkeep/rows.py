"""What the commands return, and print with --json."""

from __future__ import annotations

from typing import NotRequired, TypedDict

from axs_core.resolve.records import EntryRecord, FileRecord, RecipeRecord


class ParameterRow(TypedDict):
    name: str
    type: str
    required: bool
    default: object
    choices: list[object]
    identity: bool
    detected: bool
    help: str


class RecipeRow(TypedDict):
    name: str
    kind: str  # "recipe", or the tag of an entry that a parameter can name.
    summary: str
    provides: list[str]
    parameters: list[ParameterRow]
    path: str


class EntryRow(TypedDict):
    name: str
    state: str
    reason: str | None
    size: int
    modified: str | None  # None if it cannot be read.
    query: str | None
    path: str
    values: NotRequired[dict[str, object]]  # From `list --show`.
    need: NotRequired[str]  # From `prepare`.
    dependents: NotRequired[list[str]]  # From `remove`, as is the next.
    deleted: NotRequired[bool]


class Explanation(TypedDict, total=False):
    """From `why`: an EntryRow and its provenance. A removed dependency has only the first three."""

    name: str
    state: str
    dependencies: dict[str, Explanation]
    reason: str | None
    size: int
    modified: str | None
    query: str | None
    path: str
    recipe: RecipeRecord | None
    packages: dict[str, str]
    host: str
    started: str
    finished: str | None
    adopted: bool
    files: dict[str, FileRecord] | None
    parameters: dict[str, object]
    inputs: dict[str, dict[str, str]]
    entries: dict[str, EntryRecord]
    probes: dict[str, str]
    fetched_from: str | None
    accepted: list[str]
    warnings: list[str]


class UpdateRow(TypedDict):
    name: str
    state: str


class AcceptedRow(TypedDict):
    entry: str
    accepted: list[str]


class VerifiedRow(TypedDict):
    name: str
    ok: bool | None  # None if it has no checksums to compare.
    files: int
    problems: list[str]


class GarbageRow(TypedDict):
    name: str
    reason: str
    size: int
    path: str
    additions: list[str]
    deleted: bool


class TransferRow(TypedDict):
    name: str
    state: str
    size: int
    remarks: list[str]


class PointRow(TypedDict):
    point: str
    state: str
    name: str | None
    error: str | None


class SweepSummary(TypedDict):
    made: int
    cached: int
    failed: int
    points: list[PointRow]
