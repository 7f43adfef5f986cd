from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.store.entry import Entry

    FilePath = str | int | list[str | int]  # A query parses a name of digits as a number.

_UNCOMPRESSORS = {"gz": "gzip", "xz": "lzma", "bz2": "bz2"}
_DEFAULT_TOOL_QUERY = "shell_tool,can_download_url"


def last_part_of_url(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[2]


def split_path(file_path: FilePath) -> list[str]:
    return _parts(file_path)


def name_after_file(
    split_file_path: list[str], __entry__: Entry, newborn_name_template: str | None = None
) -> object:
    return __entry__.substitute(newborn_name_template or "_".join(["downloaded", *split_file_path]))


def download(
    url: str,
    file_path: FilePath,
    __entry__: Entry,
    md5: str | int | None = None,
    uncompress_format: str | None = None,
    uncompressed_split_file_path: list[str] | None = None,
    abs_patch_path: str | None = None,
    sha256: str | int | None = None,
) -> object:
    """Download `url` into a new entry, with axs's own downloader unless a tool is named."""
    from axs_core.errors import AxsError
    from axs_core.produce.classic.attempt import run_bundled
    from axs_core.produce.classic.newborn import decline, removed_on_failure

    if __entry__.slice("url", "file_path", safe=True) != (
        given := {"url": url, "file_path": file_path}
    ):
        return __entry__.call("download", [], given)  # Formulas see only named arguments.
    if ".." in _parts(path := __entry__["rel_result_path"]):
        __entry__.throw(f"file_path {path!r} leads outside the new entry")
    if uncompress_format and uncompress_format not in _UNCOMPRESSORS:
        __entry__.throw(f"uncompress_format must be one of {', '.join(_UNCOMPRESSORS)}")
    entry, target = __entry__["stored_newborn_entry"], __entry__["abs_result_path"]
    # A query parses an all-digit checksum as a number, which drops leading zeros.
    stated = (("md5", md5, 32), ("sha256", sha256, 64))
    expected = {name: str(x).zfill(width) for name, x, width in stated if x not in (None, "")}
    try:
        with removed_on_failure(entry):
            if _uses_external_tool(__entry__):
                _fetch_with_tool(__entry__, url, target, entry.get_path(), expected)
            else:
                request = {"job": "download", "url": url, "checksums": expected, "target": target}
                run_bundled(__entry__, "fetch.classic", request)
            if uncompress_format:
                target = _uncompress(target, uncompress_format)
            if abs_patch_path:
                patch = os.path.abspath(abs_patch_path)
                request = {"job": "patch", "patch": patch, "target": entry.get_path()}
                run_bundled(__entry__, "fetch.classic", request)
    except AxsError as failure:
        decline(__entry__, f"{url} was not downloaded: {failure.message}")
        return None
    parts = uncompressed_split_file_path
    entry["file_name"] = _parts(entry.trim_path(target)) if parts is None else parts
    return entry.save()


def _uses_external_tool(maker: Entry) -> bool:
    choice = maker["downloading_tool_query"], maker["downloading_tool_cmd_key"]
    is_customised = maker["downloading_tool_params"] or "downloading_tool_entry" in maker
    return bool(is_customised) or choice != (_DEFAULT_TOOL_QUERY, "dload")


def _fetch_with_tool(
    maker: Any, url: str, target: str, folder: str, expected: dict[str, str]
) -> None:
    import hashlib

    query = maker["downloading_tool_query"]
    tool = maker.get("downloading_tool_entry") or maker.get_kernel().byquery(query)
    if tool is None:
        maker.throw(f"its downloading tool is not installed: nothing answers {query}")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    named = {"url": url, "target_path": target, "record_entry_path": folder}
    named["cmd_key"] = maker["downloading_tool_cmd_key"]
    if (status := tool.call("run", [], named | maker["downloading_tool_params"])) != 0:
        maker.throw(f"{tool.get_name()} ended with exit status {status}")
    if os.listdir(folder) == ["data_axs.json"] or (
        os.path.isfile(target) and not os.path.getsize(target)
    ):
        maker.throw(f"{tool.get_name()} wrote nothing")
    for algorithm, checksum in expected.items():
        if not os.path.isfile(target):
            maker.throw(f"cannot check the {algorithm}, since there is no file {target}")
        with open(target, "rb") as file:
            actual = hashlib.file_digest(file, algorithm).hexdigest()
        if actual != checksum.lower():
            maker.throw(f"its {algorithm} is {actual}, not {checksum}")


def _uncompress(path: str, suffix: str) -> str:
    import importlib
    import lzma
    import shutil
    import zlib

    from axs_core.errors import AxsError

    plain = path.removesuffix(f".{suffix}")
    try:
        with importlib.import_module(_UNCOMPRESSORS[suffix]).open(path) as source:
            os.unlink(path)  # The two names may be the same. An open file stays readable.
            with open(plain, "wb") as target:
                shutil.copyfileobj(source, target)
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise AxsError(f"cannot uncompress it as {suffix}: {error}") from error
    return plain


def _parts(file_path: FilePath) -> list[str]:
    text = "/".join(map(str, file_path)) if isinstance(file_path, list) else str(file_path)
    return [part for part in text.split("/") if part]
