"""`export`, `import`, `push` and `pull`."""

from __future__ import annotations

import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import unquote, urlsplit

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.exchange.archive import Archive, refuse_to_overwrite_another_file, write_archive
from axs_core.exchange.bucket import Bucket
from axs_core.exchange.packing import Packing
from axs_core.exchange.parcel import BLOBS, PARCELS, Parcel
from axs_core.exchange.shelves import Folder, Meter, Shelf, Source
from axs_core.exchange.unpacking import Unpacking
from axs_core.language.query import Query
from axs_core.resolve.answers import satisfies
from axs_core.resolve.chain import IN_USE, lock_path
from axs_core.resolve.credentials import public
from axs_core.resolve.kernel import Entry, Kernel
from axs_core.resolve.workspace import RESULTS, keep
from axs_core.store.files import MAX_DATA_BYTES
from axs_core.store.locks import FileLock

Rows = list[dict[str, Any]]


def open_shelf(url: str) -> Shelf:
    parts = urlsplit(url)
    if parts.scheme == "s3" and re.fullmatch(r"[\w.-]+", parts.netloc):
        if os.getenv("AXS_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off"):
            raise AxsError(f"AXS_OFFLINE is set, and {url} needs the network", "Unset it.")
        return Bucket(parts.netloc, parts.path)
    if "@" in parts.netloc:
        raise UsageError(
            "the URL holds credentials", "Set AWS_ACCESS_KEY_ID and its secret instead."
        )
    if not url or (re.match(r"[^/]*:", url) and not url.startswith("file:///")):
        raise UsageError(f"a team cache is a folder or s3://BUCKET/PREFIX, not {public(url)!r}")
    path = unquote(parts.path) if "://" in url else os.path.expanduser(url)
    if os.path.isfile(path):
        raise UsageError(f"{path} is a file, and no team cache", "`axs import` reads an export.")
    return Folder(os.path.abspath(path))


def export(kernel: Kernel, packing: Packing, path: str) -> Rows:
    if re.search(r"(?i)(/-|\.(t?gz|bz2|xz|zst|zip))$", path):
        raise UsageError(
            f"an export is a plain tar in a file, which {path} is not", "End it with .tar"
        )
    refuse_to_overwrite_another_file(path)
    if os.path.exists(path):
        kernel._reporter.note(f"replacing the earlier export {path}")
    with _meter(kernel, "export", packing.parcels) as meter:
        write_archive(path, packing, meter)
    return [_row(parcel, "copied") for parcel in packing.parcels]


def push(kernel: Kernel, packing: Packing, shelf: Shelf) -> Rows:
    """An entry's description goes last, so that no one finds it before its files."""
    rows = []
    with _meter(kernel, "push", packing.parcels) as meter:
        for parcel in packing.parcels:
            is_new = shelf.size(parcel.key) is None
            for file in parcel.files.values():
                if shelf.size(key := BLOBS + file["sha256"]) == file["size"]:
                    meter.advance(file["size"])
                else:
                    shelf.send(key, packing.sources[file["sha256"]], meter)
                    is_new = True
            if is_new or parcel.needs:  # It may have been pushed without them.
                shelf.write(parcel.key, parcel.encode())
            rows.append(_row(parcel, "copied" if is_new else "present"))
    return rows


def import_archive(kernel: Kernel, path: str, trust: bool) -> Rows:
    archive = Archive(path)
    parcels = {key: _read_parcel(archive, key) for key in archive.keys(PARCELS)}
    needed = {key for p in parcels.values() if not p.accompanies for key in p.needs}
    wanted = [key for key in parcels if key not in needed]
    return _receive(kernel, archive, _in_order(parcels, list(parcels), True), wanted, trust)


def pull(
    kernel: Kernel, which: list[Query] | str, shelf: Shelf, dependencies: bool, trust: bool
) -> Rows:
    """`which` is filters, of which one must pass; or a name."""

    def read(key: str) -> Parcel | None:
        try:
            return _read_parcel(shelf, key)
        except AxsError as error:
            kernel._reporter.warn(f"skipping {error.message}")
            return None

    def is_wanted(parcel: Parcel) -> bool:
        if isinstance(which, str):
            return parcel.name == which
        data = parcel.data
        if parcel.holds_code:  # Only what can be read without running any.
            data = {
                k: v for k, v in data.items() if k == "tags" or isinstance(v, str | int | float)
            }
            data = {k: v for k, v in data.items() if k[:1] != "_" and "^" not in str(v)}
        path = os.path.join(kernel._work_path, RESULTS, parcel.name)
        entry = Entry(kernel, path, data | {"__parents": []})
        return any(satisfies(entry, query) for query in which)

    with ThreadPoolExecutor(8) as threads:
        parcels = {
            parcel.key: parcel for parcel in threads.map(read, shelf.keys(PARCELS)) if parcel
        }
    if not (wanted := [key for key, parcel in parcels.items() if is_wanted(parcel)]):
        message = f"none of the {len(parcels)} entries in {shelf} matches"
        message = message if parcels else f"{shelf} does not exist, or holds no entries"
        raise NoAnswer(message, "`axs push QUERY URL` puts entries there.")
    return _receive(kernel, shelf, _in_order(parcels, wanted, dependencies), wanted, trust)


def _in_order(parcels: dict[str, Parcel], wanted: list[str], dependencies: bool) -> list[Parcel]:
    """With their companions, and each after those that it needs."""
    ordered, seen = [], set()

    def visit(key: str) -> None:
        if key in parcels and key not in seen:
            seen.add(key)
            for need in parcels[key].needs:
                if dependencies or need in wanted:
                    visit(need)
            ordered.append(parcels[key])

    for key in wanted:
        visit(key)
    for key, parcel in parcels.items():
        if parcel.accompanies in seen:
            visit(key)
    return ordered


def _receive(
    kernel: Kernel, source: Source, parcels: list[Parcel], wanted: list[str], trust: bool
) -> Rows:
    if not trust and (names := [parcel.name for parcel in parcels if parcel.holds_code]):
        raise AxsError(
            f"{', '.join(names[:3])} would bring formulas or code, which a mere lookup can run",
            "If you trust where it came from, add --trust+.",
        )
    rows = []
    in_use = FileLock(lock_path(kernel, IN_USE), shared=True)  # Against `gc`.
    with _meter(kernel, "fetch", parcels) as meter, in_use:
        unpacking = Unpacking(kernel, source, meter)
        for parcel in parcels:
            entry, is_new = unpacking.receive(parcel)
            if parcel.key in wanted:
                keep(entry)
            rows.append(
                _row(parcel, "copied" if is_new else "present") | {"name": entry.get_name()}
            )
    kernel.settle_index()
    return list({row["name"]: row for row in reversed(rows)}.values())[::-1]


def _read_parcel(source: Source, key: str) -> Parcel:
    content = bytearray()
    for block in source.read(key):
        if len(content := content + block) > MAX_DATA_BYTES:
            raise AxsError(f"{key} is over the limit of {MAX_DATA_BYTES // 10**6} MB")
    return Parcel.decode(bytes(content), key)


def _meter(kernel: Kernel, task: str, parcels: list[Parcel]) -> Meter:
    return Meter(kernel._reporter, task, sum(parcel.size for parcel in parcels))


def _row(parcel: Parcel, state: str) -> dict[str, Any]:
    return {"name": parcel.name, "state": state, "size": parcel.size}
