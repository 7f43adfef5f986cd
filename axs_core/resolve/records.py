"""The provenance that a result stores. docs/architecture.md describes the format.

Import this module only under TYPE_CHECKING: a cached lookup cannot afford `typing`.
Fields that are NotRequired are missing from results of version 0.1.0, unless a comment says more.
"""

from __future__ import annotations

from typing import Any, NotRequired, TypedDict


class RecipeRecord(TypedDict):
    name: str
    version: int
    digest: str  # A digest of every byte of the recipe's files.
    collection: NotRequired[str]  # Identifies the work collection in which it ran.
    meaning: NotRequired[str]
    revision: NotRequired[int | None]


class PathRecord(TypedDict):
    path: str  # Relative to the result, if it is inside the work collection.
    stamp: str
    sha256: str
    links: NotRequired[str]
    is_declared: NotRequired[bool]  # It is the `path` of a need, not a parameter.
    copied: NotRequired[bool]  # Deleting it is no change, as when the result has a copy.


class NeedRecord(TypedDict):
    name: str
    content: str | None  # None unless a recipe made it.
    outcome: NotRequired[str]  # A fingerprint of its files and values.
    is_declared: NotRequired[bool]  # The recipe declares it. Otherwise its program queried it.
    is_damaged: NotRequired[bool]  # It was already damaged when it was used.
    # For an entry that no recipe made:
    stamp: NotRequired[str]
    sha256: NotRequired[str]  # The digest of its main file or folder.
    filled: NotRequired[dict[str, str]]  # Fingerprints of the values that placeholders read.
    is_product: NotRequired[bool]  # A classic rule made it.


class EntryRecord(TypedDict):
    """The entry that a parameter named, or that was used by default."""

    value: str
    name: str
    checksum: str
    is_bundled: bool


class FileRecord(TypedDict):
    size: int
    mtime_ns: int
    sha256: str
    stamp: NotRequired[str]


class Caveat(TypedDict):
    message: str
    watch: dict[str, list[str]]
    observed: dict[str, str]


class Acceptance(TypedDict):
    """A change that the user declared harmless. A result lists them as `__accepted`."""

    reason: str
    state: str  # Identifies the change. Empty if the result was partly made before it.


class DeepRecord(TypedDict):
    fresh_id: str | None  # Shared by the results of one command with --fresh+ --deep+.
    labels_of_needs: dict[str, dict[str, Any]]  # The labels that were added to each need's query.


class MadeFrom(TypedDict):
    """Every input of one result."""

    query: str
    identity: str
    recipe: RecipeRecord
    parameters: dict[str, Any]
    defaults: NotRequired[list[str]]  # The parameters that had their defaults.
    secrets: NotRequired[list[str]]  # The parameters that were given a secret.
    labels: NotRequired[dict[str, Any]]
    deep: NotRequired[DeepRecord]  # Only if it was made with --deep+.
    inputs: dict[str, PathRecord]
    dependencies: dict[str, NeedRecord]
    entries: NotRequired[dict[str, EntryRecord]]  # By parameter.
    probes: NotRequired[dict[str, str]]  # The output of each probe, if any applied.
    # What leaving each parameter unset amounts to, if the program reported that.
    unset_means: NotRequired[dict[str, Any]]
    adopted: bool
    counts_hidden: NotRequired[bool]  # Its checksums cover hidden folders.
    caveats: NotRequired[list[Caveat]]  # Added when it is finished.


class Ancestor(MadeFrom):
    """A copy of a dependency's inputs, used to check it for staleness after it is removed."""

    folder: str  # Relative to the result that holds the copy.


class Provenance(MadeFrom):
    ancestors: NotRequired[dict[str, Ancestor]]  # Direct and indirect dependencies, by name.
    packages: dict[str, str]
    host: str
    hardware: NotRequired[dict[str, Any]]
    is_host_specific: bool
    is_requested: bool  # A user requested it, rather than another recipe.
    started: str
    earlier_seconds: NotRequired[float]  # Taken by the attempts that it resumed, if any.
    # These are added when it is finished.
    finished: NotRequired[str]
    files: NotRequired[dict[str, FileRecord]]
    content: NotRequired[str]
    refers_to: NotRequired[list[str]]  # The fingerprints of the inputs whose paths it holds.
