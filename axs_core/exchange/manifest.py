"""The description of one entry in an export or a team cache: its data and its files' checksums."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from axs_core.errors import AxsError
from axs_core.language.values import is_call, is_escaped, nests_too_deep
from axs_core.store.digests import MAX_FOLDER_FILES, text_digest
from axs_core.store.files import CODE_FILE, DATA_FILE, RECIPE_FILE
from axs_core.store.stored import ENTRY_FORMAT, READABLE_FORMATS

MANIFEST_FORMAT = 1
MANIFESTS, BLOBS = "entries/", "blobs/"
_NAME = r"\w[^/\0]{0,200}"


@dataclass
class Manifest:
    name: str
    data: dict[str, Any]
    files: dict[str, dict[str, Any]]  # Each with its sha256, size, mtime_ns and executable.
    is_listed: bool = False  # It belongs directly in the work collection, not under results/.
    needs: list[str] = field(default_factory=list)  # Keys of other manifests.
    accompanies: str | None = None  # The key of a manifest that this one is always sent with.

    @property
    def key(self) -> str:
        """The key depends only on the entry's name and content, so nothing is sent twice."""
        checksums = {name: file["sha256"] for name, file in self.files.items()}
        digest = text_digest(json.dumps([self.data, checksums], sort_keys=True))
        return f"{MANIFESTS}{self.name}.{digest[:16]}.json"

    @property
    def size(self) -> int:
        return sum(file["size"] for file in self.files.values())

    @property
    def holds_code(self) -> bool:
        """Whether just reading the entry could run code."""
        hooks = [key for key in self.data if re.match(r"_(?!_)", key)]
        if "contained_entries" in self.data or "collection" in str(self.data.get("tags")):
            return True  # Its members could hold anything.
        programs = {CODE_FILE, RECIPE_FILE} & self.files.keys()
        return bool(hooks or programs) or not _is_inert(list(self.data.values()))

    @property
    def has_shell_syntax(self) -> bool:
        """Whether a shell would act on its name, if that were pasted into a command."""
        return not re.fullmatch(r"[\w .,+=@%:-]+", self.name)

    def encode(self) -> bytes:
        return json.dumps({"format": MANIFEST_FORMAT, **asdict(self)}, indent=1).encode()

    @classmethod
    def decode(cls, content: bytes, key: str) -> Manifest:
        """Parse and validate a manifest, which comes from an untrusted source."""
        try:
            fields = json.loads(content)
            is_readable = fields["data"].get("__format", ENTRY_FORMAT) in READABLE_FORMATS
            if fields.pop("format") != MANIFEST_FORMAT or not is_readable:
                raise AxsError(f"{key} is in a later format", "Upgrade axs.")
            manifest = cls(**fields)
            fault = next(manifest.faults(), None) or (manifest.key != key and "it has been altered")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            fault = "it is not a description of an entry"
        if fault:
            raise AxsError(f"{key} cannot be used: {fault}", "Export or push it again.")
        return manifest

    def faults(self) -> Iterator[str]:
        if not re.fullmatch(_NAME, self.name):
            yield f"{self.name!r} cannot be a folder's name"
        if nests_too_deep(self.data) or len(self.files) > MAX_FOLDER_FILES:
            yield "it is too large"
        if not self.data.get("__completed", True):
            yield "it was never finished"
        if not all(isinstance(key, str) for key in [*self.needs, self.accompanies or ""]):
            yield "its links to other entries are malformed"
        for path, file in self.files.items():
            parts = path.split("/")
            if {"", ".", ".."} & set(parts) or "\0" in path or parts[0] == DATA_FILE:
                yield f"its file {path!r} would be outside its folder"
            numbers = file["size"], file["mtime_ns"]
            is_sound = all(type(number) is int and 0 <= number < 2**63 for number in numbers)
            if not (is_sound and re.fullmatch(r"[0-9a-f]{64}", file["sha256"])):
                yield f"its file {path!r} has an invalid size or checksum"


def _is_inert(value: Any) -> bool:
    if is_escaped(value):
        return True
    if is_call(value):  # Results refer to their input files with this call.
        return value[:2] == ["^^", "get_path"] and _is_inert(value[2:])
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(map(_is_inert, items))
