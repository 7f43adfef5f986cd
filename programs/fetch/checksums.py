"""SHA-256 and MD5 of one stream of bytes."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Mapping
from pathlib import Path

from programs.protocol import Failure

_LENGTHS = {"sha256": 64, "md5": 32}


def expected_checksums(sha256: str | None, md5: str | None) -> dict[str, str]:
    given = {"sha256": sha256, "md5": md5}
    expected = {name: checksum for name, checksum in given.items() if checksum is not None}
    for name, checksum in expected.items():
        if not re.fullmatch(f"[0-9a-fA-F]{{{_LENGTHS[name]}}}", checksum):
            raise Failure(f"{name} must be {_LENGTHS[name]} hex digits, not {checksum!r}.")
    return expected


class Checksums:
    def __init__(self) -> None:
        self._hashes = {"sha256": hashlib.sha256(), "md5": hashlib.md5(usedforsecurity=False)}
        self.size = 0

    def add(self, block: bytes) -> None:
        for digest in self._hashes.values():
            digest.update(block)
        self.size += len(block)

    def add_file(self, path: Path, on_progress: Callable[[int], None] = lambda size: None) -> None:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                self.add(block)
                on_progress(self.size)

    def digests(self) -> dict[str, str]:
        return {name: digest.hexdigest() for name, digest in self._hashes.items()}

    def mismatch(self, expected: Mapping[str, str]) -> str:
        """Describe any mismatch, in words that follow the file's name. Empty if all match."""
        actual = self.digests()
        wrong = [name for name, wanted in expected.items() if actual[name] != wanted.lower()]
        return "; ".join(f"has {name} {actual[name]}, not {expected[name]}" for name in wrong)
