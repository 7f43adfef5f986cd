"""Streams one file to disk in constant memory, hashing it and resuming after interruptions."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from programs.fetch.checksums import Checksums
from programs.fetch.network import mirrored, shown
from programs.fetch.retries import OutageLimit, Retries
from programs.fetch.sources import CannotResume, Interruption, Stream, open_url
from programs.fetch.space import require_space
from programs.protocol import Failure, say

_PAGE_SUFFIXES = ("", ".html", ".htm", ".xhtml", ".php", ".asp", ".aspx")


@dataclass
class Download:
    """The bytes go to a .part file, which becomes `target` once it is complete and checked."""

    url: str
    target: Path
    expected: Mapping[str, str] = field(default_factory=dict)  # Checksums, by algorithm.
    credentials: Mapping[str, str] | None = None
    on_progress: Callable[[int, int | None], None] = lambda done, size: None
    may_be_empty: bool = False
    outage_limit: OutageLimit = field(default_factory=OutageLimit)

    def __post_init__(self) -> None:
        self._part = self.target.with_name(f".{self.target.name}.part")
        self._version_file = self.target.with_name(f".{self.target.name}.version")
        self._checksums = Checksums()

    def run(self) -> dict[str, str]:
        """Return the file's sha256 and md5."""
        self.target.parent.mkdir(parents=True, exist_ok=True)
        if self.expected and self.target.is_file():
            self._resume_from(self.target)
            if not self._checksums.mismatch(self.expected):
                return self._checksums.digests()
            self._checksums = Checksums()
        # Resume only with a version or a checksum. Without either, we could not tell whether the
        # file changed between the two attempts.
        if self._part.is_file() and (self._version() or self.expected):
            self._resume_from(self._part)
        was_resumed = self._checksums.size > 0

        self._transfer()
        if self._checksums.mismatch(self.expected) and was_resumed:
            say(f"the resumed download of {self.target.name} failed its checksum; starting again")
            self._checksums = Checksums()
            self._transfer()
        problem = self._checksums.mismatch(self.expected) or (
            "" if self._checksums.size or self.may_be_empty else "is empty"
        )
        self._version_file.unlink(missing_ok=True)
        if problem:
            self._part.unlink()
            raise Failure(f"{shown(mirrored(self.url))} {problem}. The file was not kept.")
        self._part.replace(self.target)
        return self._checksums.digests()

    def _transfer(self) -> None:
        retries = Retries(shown(mirrored(self.url)), self.outage_limit, self._checksums.size)
        while True:
            try:
                with open_url(
                    self.url, self._checksums.size, self._version(), self.credentials
                ) as stream:
                    self._receive(stream, retries)
                return
            except Interruption as interruption:
                if isinstance(interruption, CannotResume) or not (self._version() or self.expected):
                    self._checksums = Checksums()
                retries.wait(str(interruption), interruption.requested_pause)

    def _receive(self, stream: Stream, retries: Retries) -> None:
        if stream.is_html and not self.expected and self.target.suffix not in _PAGE_SUFFIXES:
            raise Failure(
                f"{shown(mirrored(self.url))} returned a web page, perhaps an error or a login "
                f"form, instead of {self.target.name}. If it is the right file, give its sha256."
            )
        if stream.is_compressed and not self.expected and not self.target.name.endswith("gz"):
            raise Failure(
                f"{shown(mirrored(self.url))} was sent compressed, so it is not "
                f"{self.target.name}. Add file_path={self.target.name}.gz to the query, and "
                "unpack it with `extracted`."
            )
        if not (stream.has_marked_end or self.expected):
            raise Failure(
                f"{shown(mirrored(self.url))} does not say where the file ends, so a truncated "
                "download would go unnoticed. Give its sha256 or md5."
            )
        if stream.offset == 0:
            self._checksums = Checksums()
            self._part.write_bytes(b"")
            self._version_file.write_text(stream.version)
        require_space(self.target.parent, (stream.size or 0) - stream.offset, self.target.name)
        with self._part.open("ab") as file:
            for block in stream.blocks:
                file.write(block)
                self._checksums.add(block)
                retries.note_size(self._checksums.size)
                self.on_progress(self._checksums.size, stream.size)
        if stream.size is not None and self._checksums.size != stream.size:
            raise Interruption(
                f"the transfer ended after {self._checksums.size} of {stream.size} bytes"
            )

    def _version(self) -> str:
        return self._version_file.read_text() if self._version_file.is_file() else ""

    def _resume_from(self, path: Path) -> None:
        self._checksums.add_file(path, lambda done: self.on_progress(done, None))
