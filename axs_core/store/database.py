"""A disposable SQLite cache for one user on one node. It can be rebuilt from the directories."""

from __future__ import annotations

import os
from binascii import crc32
from contextlib import contextmanager, suppress

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Iterator
    from typing import Any
else:
    import _sqlite3 as sqlite3  # Importing `sqlite3` adds 2 ms for its date adapters.

DatabaseError = sqlite3.Error

_LAYOUT = 3  # Increase this whenever the schema, or the terms that terms.py derives, change.
_BUSY_SECONDS = 3
# Paths and names are blobs because a file name need not be valid UTF-8.
_SCHEMA = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS facts (kind, path, stamp, value, PRIMARY KEY (kind, path));
CREATE TABLE IF NOT EXISTS collections (id INTEGER PRIMARY KEY, path UNIQUE, stamp);
CREATE TABLE IF NOT EXISTS members (
    collection, rank, name, path, stamp, terms, PRIMARY KEY (collection, rank)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS terms (
    collection, term, rank, PRIMARY KEY (collection, term, rank)) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""


def cache_directory() -> str | None:
    """Defaults to /tmp, because home folders are often on NFS, where SQLite's locks fail."""
    path = os.environ.get("AXS_CACHE_DIR") or f"/tmp/axs-{os.getuid()}"
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
        return path if os.stat(path).st_uid == os.getuid() else None
    except OSError:
        return None


class Database:
    """Falls back to an in-memory database after any error.

    That costs a rescan, but changes no answer.
    """

    def __init__(self, work_collection: str) -> None:
        directory = cache_directory()
        name = f"index-{_LAYOUT}-{crc32(os.fsencode(work_collection)):08x}.sqlite"
        self._path = directory and os.path.join(directory, name)
        try:
            self._connection = _connect(self._path or ":memory:")
        except sqlite3.Error as error:
            self.give_up(error)

    def give_up(self, error: sqlite3.Error) -> None:
        if not self._path:
            raise error
        if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
            with suppress(OSError):
                os.unlink(self._path)  # The next process rebuilds it.
        self._path = None
        self._connection = _connect(":memory:")

    def rows(self, statement: str, *parameters: object) -> list[Any]:
        return self._connection.execute(statement, parameters).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        self._connection.execute("PRAGMA cache_size = -64000")  # In kB, allocated on demand.
        with self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield self._connection

    def recall(self, kind: str, path: str) -> tuple[str, str]:
        """The stamp and value last remembered for a file, or two empty strings."""
        try:
            found = self.rows(
                "SELECT stamp, value FROM facts WHERE kind = ? AND path = ?",
                kind,
                os.fsencode(path),
            )
        except sqlite3.Error as error:
            self.give_up(error)
            found = []
        return found[0] if found else ("", "")

    def remember(self, kind: str, path: str, stamp: str, value: str) -> None:
        try:
            self.rows(
                "REPLACE INTO facts VALUES (?, ?, ?, ?)", kind, os.fsencode(path), stamp, value
            )
        except sqlite3.Error as error:
            self.give_up(error)


def _connect(path: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None)
    connection.execute("PRAGMA synchronous = OFF")
    if not connection.execute("PRAGMA user_version").fetchone()[0]:
        connection.executescript(_SCHEMA)
    return connection
