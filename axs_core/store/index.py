"""Selects the members of a collection that may match, so a lookup need not read them all."""

from __future__ import annotations

import os
from os import fsdecode, fsencode

from axs_core.errors import AxsError
from axs_core.store import terms
from axs_core.store.database import DatabaseError
from axs_core.store.files import ABSENT, DATA_FILE, ENTRY_YAML, RECIPE_FILE, read_object, stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    import sqlite3
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from axs_core.store.database import Database
    from axs_core.store.listing import Listing
    from axs_core.store.terms import Wanted

    Rank = int | bytes
    Member = tuple[str, str, bool]  # Name, path, and whether it is a collection.
    Row = tuple[bytes, bytes, str]  # Name, path, and terms.


ITSELF = ""

_SMALL_COLLECTION, _PAGE_ROWS = 128, 256
_COUNT_LIMIT = 500
_ANNOUNCED_MEMBERS = 5000
_HAS_TERM = (
    "EXISTS (SELECT 1 FROM terms u WHERE u.collection = ?1 AND u.rank = t.rank AND u.term IN ({}))"
)


class Index:
    def __init__(self, database: Database, announce: Callable[[str], None]) -> None:
        self._database = database
        self._announce = announce
        #: A lookup walks each collection many times. By path: a small one's stamp, and its rows.
        self._small: dict[str, tuple[str, list[Row]]] = {}

    def select(
        self, listing: Listing, wanted: Sequence[Wanted], thorough: bool
    ) -> Iterator[Member]:
        """Yield, in order, the members that may match or may contain an entry that does.

        The collection itself comes first, under the name ITSELF, if it may match. Members that were
        edited in place are reindexed only if `thorough` is set.
        """
        seen = set()
        while True:
            try:
                for member in self._candidates(listing, wanted, thorough):
                    if member not in seen:
                        seen.add(member)
                        yield member
                return
            except DatabaseError as error:
                self._database.give_up(error)

    def invalidate(self, directory: str, name: str) -> None:
        """Mark a member for reindexing. An edit in place does not change its collection's stamp."""
        self._small.pop(directory, None)
        try:
            for (collection,) in self._database.rows(
                "SELECT id FROM collections WHERE path = ?", fsencode(directory)
            ):
                self._database.rows(
                    "UPDATE members SET stamp = '' WHERE collection = ?1 AND rank IN "
                    "(SELECT rank FROM terms WHERE collection = ?1 AND term = ?2)",
                    *(collection, terms.name_term(name)),
                )
                self._database.rows("UPDATE collections SET stamp = '' WHERE id = ?", collection)
        except DatabaseError as error:
            self._database.give_up(error)

    def forget(self) -> None:
        """Read the database again, since another process may have updated it."""
        self._small.clear()

    def _candidates(
        self, listing: Listing, wanted: Sequence[Wanted], thorough: bool
    ) -> Iterator[Member]:
        for name, path, filed in self._rows(listing, wanted, thorough):
            if filed:
                yield fsdecode(name), fsdecode(path), f",{terms.NESTED}," in f",{filed},"

    def _rows(self, listing: Listing, wanted: Sequence[Wanted], thorough: bool) -> Iterable[Row]:
        known, rows = self._small.get(listing.directory, ("", []))
        current = known if known and listing.is_bundled and not thorough else listing.stamp()
        if thorough or not current or current != known:
            collection = self._update(listing, current, thorough)
            members = "FROM members WHERE collection = ? ORDER BY rank"
            if self._database.rows(
                f"SELECT 1 {members} LIMIT 1 OFFSET {_SMALL_COLLECTION}", collection
            ):
                self._small.pop(listing.directory, None)
                return self._rows_with(collection, wanted)
            rows = self._database.rows(f"SELECT name, path, terms {members}", collection)
            self._small[listing.directory] = "" if listing.has_formulas else current, rows
        return _filter_rows(rows, wanted)  # For a few rows, this is faster than compiling SQL.

    def _rows_with(self, collection: int, wanted: Sequence[Wanted]) -> Iterator[Row]:
        arm = "SELECT rank FROM terms t WHERE collection = ?1 AND rank > ?2 AND term = {}"
        if wanted:
            rarest, *others = self._rarest_first(collection, wanted)
            tests = "".join(" AND " + _HAS_TERM.format(",".join(map(str, w))) for w in others)
            arms = [arm.format(term) + tests for term in rarest]
            arms += [arm.format(terms.NESTED), arm.format(terms.BROKEN)]
        else:
            arms = ["SELECT rank FROM members WHERE collection = ?1 AND rank > ?2"]
        statement = (
            "SELECT rank, name, path, terms FROM members WHERE collection = ?1 AND rank IN "
            f"({' UNION '.join(arms)} ORDER BY rank LIMIT {_PAGE_ROWS}) ORDER BY rank"
        )
        # Fetch a page at a time, so that no read lock is held while a candidate is evaluated.
        after: Rank = -1
        while True:
            page = self._database.rows(statement, collection, after)
            yield from (row[1:] for row in page)
            if len(page) < _PAGE_ROWS:
                return
            after = page[-1][0]

    def _rarest_first(self, collection: int, wanted: Sequence[Wanted]) -> list[Wanted]:
        def count(either: Wanted) -> int:
            statement = (
                "SELECT count(*) FROM (SELECT 1 FROM terms "
                f"WHERE collection = ? AND term IN (?, ?) LIMIT {_COUNT_LIMIT})"
            )
            return int(self._database.rows(statement, collection, either[0], either[-1])[0][0])

        return sorted(wanted[:32], key=count) if len(wanted) > 1 else list(wanted)

    def _update(self, listing: Listing, current: str, thorough: bool) -> int:
        """Bring one collection's rows up to date, and return its id."""
        path = fsencode(listing.directory)
        found = self._database.rows("SELECT id, stamp FROM collections WHERE path = ?", path)
        is_current = bool(found and current and found[0][1] == current)
        if is_current and not (thorough and self._any_member_changed(found[0][0], listing)):
            return int(found[0][0])

        # This may run formulas, so it is done outside the transaction.
        members = {ITSELF: ".", **listing.members()}
        current = "" if listing.has_formulas else current
        if not found and len(members) > _ANNOUNCED_MEMBERS:
            self._announce(
                f"indexing the {len(members) - 1} entries of {listing.directory} (first use)"
            )
        with self._database.writing() as database:
            database.execute("INSERT OR IGNORE INTO collections (path) VALUES (?)", (path,))
            collection: int = database.execute(
                "SELECT id FROM collections WHERE path = ?", (path,)
            ).fetchone()[0]
            _reindex(database, collection, listing, members, thorough)
            database.execute("UPDATE collections SET stamp = ? WHERE id = ?", (current, collection))
        return collection

    def _any_member_changed(self, collection: int, listing: Listing) -> bool:
        return any(
            not known or known != _member_stamp(listing, fsdecode(path))
            for path, known in self._database.rows(
                "SELECT path, stamp FROM members WHERE collection = ?", collection
            )
        )


def _filter_rows(rows: list[Row], wanted: Sequence[Wanted]) -> list[Row]:
    """Filter rows by substring. A term may match inside another, which only adds candidates."""
    nested, broken = str(terms.NESTED), str(terms.BROKEN)
    for either in wanted:
        one, other = str(either[0]), str(either[-1])
        rows = [r for r in rows if one in (t := r[2]) or other in t or nested in t or broken in t]
    return rows


def _reindex(
    database: sqlite3.Connection,
    collection: int,
    listing: Listing,
    members: dict[str, str],
    thorough: bool,
) -> None:
    """Rewrite the rows of members that are new, changed, moved or gone, and no others."""
    outdated = {
        fsdecode(name): (rank, fsdecode(path), known)
        for name, rank, path, known in database.execute(
            "SELECT name, rank, path, stamp FROM members WHERE collection = ?", (collection,)
        )
    }
    fresh: list[tuple[Rank, str, str, str]] = []
    by_name, position = listing.is_automatic(), 0
    for name, path in members.items():
        old = outdated.get(name)
        # Positions only have to rise, so a member keeps its own when others are removed.
        position = max(position + 1, old[0] if old and isinstance(old[0], int) else 0)
        rank: Rank = fsencode(name) if by_name else position
        is_trusted = old and old[2] and old[1] == path and not thorough and name != ITSELF
        current = old[2] if old and is_trusted else _member_stamp(listing, path)
        if current and old == (rank, path, current):
            del outdated[name]
        else:
            fresh.append((rank, name, path, current))

    for rank, _, _ in outdated.values():
        where = "WHERE collection = ? AND rank = ?"
        (filed,) = database.execute(
            f"SELECT terms FROM members {where}", (collection, rank)
        ).fetchone()
        database.execute(f"DELETE FROM terms {where} AND term IN ({filed})", (collection, rank))
        database.execute(f"DELETE FROM members {where}", (collection, rank))
    for rank, name, path, current in fresh:
        # A folder that is not a member gets a row with no terms, so that the index notices when it
        # becomes one.
        filed = (
            {terms.name_term(name), *_member_terms(listing, path)}
            if listing.admits(path)
            else set()
        )
        if name == ITSELF:
            filed.discard(terms.NESTED)
        database.execute(
            "INSERT INTO members VALUES (?, ?, ?, ?, ?, ?)",
            (collection, rank, fsencode(name), fsencode(path), current, ",".join(map(str, filed))),
        )
        database.executemany(
            "INSERT INTO terms VALUES (?, ?, ?)", [(collection, term, rank) for term in filed]
        )


def _locate(listing: Listing, path: str) -> str:
    return path if path[:1] == "/" else f"{listing.directory}/{path}"


def _data_file(path: str) -> str:
    return (
        path if path[-5:].lower() == ".json" and not os.path.isdir(path) else f"{path}/{DATA_FILE}"
    )


def _member_stamp(listing: Listing, path: str) -> str:
    located = _locate(listing, path)
    current = stamp(_data_file(located))
    if current == ABSENT:
        current = stamp(f"{located}/{ENTRY_YAML}")
    if current and os.access(f"{located}/{RECIPE_FILE}", 0):
        return f"{current} recipe"
    return "folder" if current == ABSENT and listing.descends_into(path) else current


def _member_terms(listing: Listing, path: str) -> set[int]:
    located = _locate(listing, path)
    found = {terms.RECIPE, terms.RULES} if os.access(f"{located}/{RECIPE_FILE}", 0) else set()
    try:
        return found | terms.terms_of(_read_data(located))
    except FileNotFoundError:
        return {terms.NESTED} if listing.descends_into(path) else found
    except AxsError:
        return found | {terms.BROKEN}


def _read_data(path: str) -> dict[str, object]:
    try:
        return read_object(_data_file(path))
    except FileNotFoundError:
        if not os.path.isfile(f"{path}/{ENTRY_YAML}"):
            raise
    from axs_core.store.entry_yaml import read_entry_yaml

    return read_entry_yaml(f"{path}/{ENTRY_YAML}")
