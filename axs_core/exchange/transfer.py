"""`export`, `import`, `push` and `pull`."""

from __future__ import annotations

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import unquote, urlsplit

from axs_core.errors import AxsError, NoAnswer, UsageError
from axs_core.exchange.archive import Archive, refuse_to_overwrite_another_file, write_archive
from axs_core.exchange.bucket import Bucket
from axs_core.exchange.manifest import BLOBS, MANIFESTS, Manifest
from axs_core.exchange.packing import Packing
from axs_core.exchange.remotes import Folder, Meter, Remote, Source
from axs_core.exchange.unpacking import KEPT, Unpacking
from axs_core.produce.chain import in_use
from axs_core.produce.workspace import RESULTS
from axs_core.recipe.credentials import redact
from axs_core.store.entry import Entry
from axs_core.store.files import MAX_DATA_BYTES
from axs_core.store.store import Store
from axs_core.upkeep.catalog import is_nameable
from axs_core.upkeep.rows import TransferRow
from axs_core.upkeep.selection import Selection, refuse_gaps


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
        raise UsageError(f"{path} is a file, not a team cache", "`axs import` reads an export.")
    return Folder(os.path.abspath(path))


def export(store: Store, packing: Packing, path: str) -> list[TransferRow]:
    if re.search(r"(?i)(/-|\.(t?gz|bz2|xz|zst|zip))$", path):
        raise UsageError(
            f"cannot write {path}: an export is an uncompressed tar file",
            "Give a file name that ends with .tar",
        )
    refuse_to_overwrite_another_file(path)
    if os.path.exists(path):
        store.reporter.note(f"replacing the earlier export {path}")
    with _meter(store, "export", packing.manifests) as meter:
        write_archive(path, packing, meter)
    return [_row(m, "copied", packing.remarks[m.name]) for m in packing.manifests]


def push(store: Store, packing: Packing, remote: Remote) -> list[TransferRow]:
    """Send each entry's manifest after its files, so that no one finds an incomplete entry."""
    rows = []
    with _meter(store, "push", packing.manifests) as meter:
        for manifest in packing.manifests:
            state = "present"
            for file in manifest.files.values():
                key, digest = BLOBS + file["sha256"], file["sha256"]
                if _checksum_at(store, remote, key) == digest:
                    meter.advance(file["size"])
                    continue
                state = "mended" if remote.stamp(key) is not None or state == "mended" else "copied"
                remote.send(key, packing.sources[digest], meter)
                store.database.remember(
                    "remote", f"{remote}/{key}", remote.stamp(key) or "", digest
                )
            state = _push_manifest(remote, manifest, state)
            rows.append(_row(manifest, state, packing.remarks[manifest.name]))
    return rows


def _checksum_at(store: Store, remote: Remote, key: str) -> str | None:
    """The checksum of the remote copy. It is downloaded once, and again only if it has changed."""
    if (current := remote.stamp(key)) is None:
        return None
    known, digest = store.database.recall("remote", f"{remote}/{key}")
    if not current or current != known:
        found = hashlib.sha256()
        for block in remote.read(key):
            found.update(block)
        store.database.remember("remote", f"{remote}/{key}", current, digest := found.hexdigest())
    return digest


def _push_manifest(remote: Remote, manifest: Manifest, state_of_files: str) -> str:
    """Write the manifest if the remote needs it, and return the state of the whole entry."""
    state = "copied"
    if remote.stamp(manifest.key) is not None:
        try:
            there = _read_manifest(remote, manifest.key)
        except AxsError:
            there = None
        is_intact = there is not None and _sizes(there) == _sizes(manifest)
        state = "present" if is_intact and state_of_files == "present" else "mended"
        # Either push may have left dependencies out, so rewrite it only to add some.
        if there and is_intact and {*manifest.needs} <= {*there.needs}:
            return state
    remote.write(manifest.key, manifest.encode())
    return state


def _sizes(manifest: Manifest) -> dict[str, int]:
    return {name: file["size"] for name, file in manifest.files.items()}


def import_archive(store: Store, path: str, trust: bool) -> list[TransferRow]:
    archive = Archive(path)
    manifests = {key: _read_manifest(archive, key) for key in archive.keys(MANIFESTS)}
    needed = {key for p in manifests.values() if not p.accompanies for key in p.needs}
    wanted = [key for key in manifests if key not in needed]
    return _receive(store, archive, _in_order(manifests, list(manifests), True), wanted, trust)


def pull(
    store: Store, selection: Selection, remote: Remote, dependencies: bool, trust: bool
) -> list[TransferRow]:
    left_out = []

    def read(key: str) -> Manifest | None:
        try:
            return _read_manifest(remote, key)
        except AxsError as error:
            if selection.name is None or key.startswith(f"{MANIFESTS}{selection.name}."):
                left_out.append(f"{error.message}; push that entry again, or delete the file")
            return None

    with ThreadPoolExecutor(8) as threads:
        manifests = {m.key: m for m in threads.map(read, remote.keys(MANIFESTS)) if m}
    if selection.name:
        wanted = [key for key, manifest in manifests.items() if manifest.name == selection.name]
    else:
        keys = {_stand_in(store, manifest): key for key, manifest in manifests.items()}
        wanted = [keys[entry] for entry in selection.among(keys)]
    ordered = _in_order(manifests, wanted, dependencies)
    for manifest in ordered if dependencies else ():
        absent = (key for key in manifest.needs if key not in manifests)
        left_out += [f"{manifest.name} needs {key}, which {remote} lacks" for key in absent]
    if not wanted:
        refuse_gaps("nothing was fetched", sorted(left_out))
        message = f"none of the {len(manifests)} entries in {remote} matches"
        message = message if manifests else f"{remote} does not exist, or holds no entries"
        raise NoAnswer(message, "`axs push QUERY URL` puts entries there.")
    rows = _receive(store, remote, ordered, wanted, trust)
    refuse_gaps("the rest was fetched, but not all", [*sorted(left_out), *selection.left_out])
    return rows


def _stand_in(store: Store, manifest: Manifest) -> Entry:
    """An entry to test conditions on, with only what can be read without running any code."""
    data = manifest.data
    if manifest.holds_code:
        data = {k: v for k, v in data.items() if k == "tags" or isinstance(v, str | int | float)}
        data = {k: v for k, v in data.items() if k[:1] != "_" and "^" not in str(v)}
    path = os.path.join(store.work_path, RESULTS, manifest.name)
    return Entry(store, path, data | {"__parents": []})


def _in_order(
    manifests: dict[str, Manifest], wanted: list[str], dependencies: bool
) -> list[Manifest]:
    """Return the wanted manifests and their companions, dependencies first."""
    ordered, seen, wanted_keys = [], set(), set(wanted)

    def visit(key: str) -> None:
        if key in manifests and key not in seen:
            seen.add(key)
            for need in manifests[key].needs:
                if dependencies or need in wanted_keys:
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
) -> list[TransferRow]:
    names = [m.name for m in manifests if m.holds_code or is_nameable(store, m.data)]
    if names and not trust:
        raise AxsError(
            f"{', '.join(names[:3])} would add formulas or code, which any lookup could then run",
            "If you trust where it came from, add --trust+.",
        )
    if not trust and (names := [m.name for m in manifests if m.has_shell_syntax]):
        raise AxsError(
            f"the name {names[0]!r} holds characters that a shell would act on",
            "Have it renamed; or, if you trust where it came from, add --trust+.",
        )
    wanted_keys = set(wanted)
    rows: list[TransferRow] = []
    gaps: list[str] = []
    with _meter(store, "fetch", manifests) as meter, in_use(store):
        unpacking = Unpacking(store, source, meter)
        for manifest in manifests:
            entry, state, conflicts = unpacking.receive(manifest)
            if manifest.key in wanted_keys:
                store.keep(entry)
                gaps += conflicts if state == KEPT else ()
            rows.append(_row(manifest, state, conflicts) | {"name": str(entry.name)})
    store.settle_index()
    refuse_gaps("the rest was fetched, but not all", gaps)
    store.reporter.warn_or_fail(*(conflict for row in rows for conflict in row["remarks"]))
    return list({row["name"]: row for row in reversed(rows)}.values())[::-1]


def _read_manifest(source: Source, key: str) -> Manifest:
    content = bytearray()
    for block in source.read(key):
        if len(content := content + block) > MAX_DATA_BYTES:
            raise AxsError(f"{key} is over the limit of {MAX_DATA_BYTES // 10**6} MB")
    return Manifest.decode(bytes(content), key)


def _meter(store: Store, task: str, manifests: list[Manifest]) -> Meter:
    return Meter(store.reporter, task, sum(manifest.size for manifest in manifests))


def _row(manifest: Manifest, state: str, remarks: list[str]) -> TransferRow:
    return {"name": manifest.name, "state": state, "size": manifest.size, "remarks": remarks}
