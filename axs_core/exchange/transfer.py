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
from axs_core.exchange.manifest import BLOBS, MANIFESTS, Manifest
from axs_core.exchange.packing import Packing
from axs_core.exchange.remotes import Folder, Meter, Remote, Source
from axs_core.exchange.unpacking import Unpacking
from axs_core.language.query import Query
from axs_core.produce.chain import IN_USE, lock_path
from axs_core.produce.workspace import RESULTS, keep
from axs_core.recipe.credentials import redact
from axs_core.resolve.answers import satisfies
from axs_core.store.entry import Entry
from axs_core.store.files import MAX_DATA_BYTES
from axs_core.store.locks import FileLock
from axs_core.store.store import Store

Rows = list[dict[str, Any]]


def open_remote(url: str) -> Remote:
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
        raise UsageError(f"a team cache is a folder or s3://BUCKET/PREFIX, not {redact(url)!r}")
    path = unquote(parts.path) if "://" in url else os.path.expanduser(url)
    if os.path.isfile(path):
        raise UsageError(f"{path} is a file, and no team cache", "`axs import` reads an export.")
    return Folder(os.path.abspath(path))


def export(store: Store, packing: Packing, path: str) -> Rows:
    if re.search(r"(?i)(/-|\.(t?gz|bz2|xz|zst|zip))$", path):
        raise UsageError(
            f"an export is a plain tar in a file, which {path} is not", "End it with .tar"
        )
    refuse_to_overwrite_another_file(path)
    if os.path.exists(path):
        store.reporter.note(f"replacing the earlier export {path}")
    with _meter(store, "export", packing.manifests) as meter:
        write_archive(path, packing, meter)
    return [_row(manifest, "copied") for manifest in packing.manifests]


def push(store: Store, packing: Packing, remote: Remote) -> Rows:
    """An entry's description goes last, so that no one finds it before its files."""
    rows = []
    with _meter(store, "push", packing.manifests) as meter:
        for manifest in packing.manifests:
            is_new = remote.size(manifest.key) is None
            for file in manifest.files.values():
                if remote.size(key := BLOBS + file["sha256"]) == file["size"]:
                    meter.advance(file["size"])
                else:
                    remote.send(key, packing.sources[file["sha256"]], meter)
                    is_new = True
            if is_new or manifest.needs:  # It may have been pushed without them.
                remote.write(manifest.key, manifest.encode())
            rows.append(_row(manifest, "copied" if is_new else "present"))
    return rows


def import_archive(store: Store, path: str, trust: bool) -> Rows:
    archive = Archive(path)
    manifests = {key: _read_manifest(archive, key) for key in archive.keys(MANIFESTS)}
    needed = {key for p in manifests.values() if not p.accompanies for key in p.needs}
    wanted = [key for key in manifests if key not in needed]
    return _receive(store, archive, _in_order(manifests, list(manifests), True), wanted, trust)


def pull(
    store: Store, which: list[Query] | str, remote: Remote, dependencies: bool, trust: bool
) -> Rows:
    """`which` is filters, of which one must pass; or a name."""

    def read(key: str) -> Manifest | None:
        try:
            return _read_manifest(remote, key)
        except AxsError as error:
            store.reporter.warn(f"skipping {error.message}")
            return None

    def is_wanted(manifest: Manifest) -> bool:
        if isinstance(which, str):
            return manifest.name == which
        data = manifest.data
        if manifest.holds_code:  # Only what can be read without running any.
            data = {
                k: v for k, v in data.items() if k == "tags" or isinstance(v, str | int | float)
            }
            data = {k: v for k, v in data.items() if k[:1] != "_" and "^" not in str(v)}
        path = os.path.join(store.work_path, RESULTS, manifest.name)
        entry = Entry(store, path, data | {"__parents": []})
        return any(satisfies(entry, query) for query in which)

    with ThreadPoolExecutor(8) as threads:
        manifests = {
            manifest.key: manifest
            for manifest in threads.map(read, remote.keys(MANIFESTS))
            if manifest
        }
    if not (wanted := [key for key, manifest in manifests.items() if is_wanted(manifest)]):
        message = f"none of the {len(manifests)} entries in {remote} matches"
        message = message if manifests else f"{remote} does not exist, or holds no entries"
        raise NoAnswer(message, "`axs push QUERY URL` puts entries there.")
    return _receive(store, remote, _in_order(manifests, wanted, dependencies), wanted, trust)


def _in_order(
    manifests: dict[str, Manifest], wanted: list[str], dependencies: bool
) -> list[Manifest]:
    """With their companions, and each after those that it needs."""
    ordered, seen = [], set()

    def visit(key: str) -> None:
        if key in manifests and key not in seen:
            seen.add(key)
            for need in manifests[key].needs:
                if dependencies or need in wanted:
                    visit(need)
            ordered.append(manifests[key])

    for key in wanted:
        visit(key)
    for key, manifest in manifests.items():
        if manifest.accompanies in seen:
            visit(key)
    return ordered


def _receive(
    store: Store, source: Source, manifests: list[Manifest], wanted: list[str], trust: bool
) -> Rows:
    if not trust and (names := [manifest.name for manifest in manifests if manifest.holds_code]):
        raise AxsError(
            f"{', '.join(names[:3])} would bring formulas or code, which a mere lookup can run",
            "If you trust where it came from, add --trust+.",
        )
    rows = []
    in_use = FileLock(lock_path(store, IN_USE), shared=True)  # Against `gc`.
    with _meter(store, "fetch", manifests) as meter, in_use:
        unpacking = Unpacking(store, source, meter)
        for manifest in manifests:
            entry, is_new = unpacking.receive(manifest)
            if manifest.key in wanted:
                keep(entry)
            rows.append(
                _row(manifest, "copied" if is_new else "present") | {"name": entry.get_name()}
            )
    store.settle_index()
    return list({row["name"]: row for row in reversed(rows)}.values())[::-1]


def _read_manifest(source: Source, key: str) -> Manifest:
    content = bytearray()
    for block in source.read(key):
        if len(content := content + block) > MAX_DATA_BYTES:
            raise AxsError(f"{key} is over the limit of {MAX_DATA_BYTES // 10**6} MB")
    return Manifest.decode(bytes(content), key)


def _meter(store: Store, task: str, manifests: list[Manifest]) -> Meter:
    return Meter(store.reporter, task, sum(manifest.size for manifest in manifests))


def _row(manifest: Manifest, state: str) -> dict[str, Any]:
    return {"name": manifest.name, "state": state, "size": manifest.size}
