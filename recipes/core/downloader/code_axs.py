from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNCOMPRESSORS = {"gz": "gzip", "xz": "lzma", "bz2": "bz2"}
_ANY_TOOL = "shell_tool,can_download_url"


def last_part_of_url(url: str) -> str:
    return url.partition("?")[0].rstrip("/").rpartition("/")[2]


def name_after_file(file_path: Any) -> str:
    return "downloaded_" + "_".join(_parts(file_path))


def download(
    url: str,
    file_path: Any,
    downloading_tool_query: Any,
    __entry__: Any,
    md5: Any = None,
    uncompress_format: str | None = None,
    uncompressed_split_file_path: list[str] | None = None,
) -> Any:
    """Fetch `url` into a new entry: by axs's own downloader, unless a tool is named."""
    from axs_core.errors import AxsError
    from axs_core.produce.classic.attempt import run_bundled

    if ".." in _parts(file_path):
        __entry__.throw(f"file_path {file_path!r} leads outside the new entry")
    if uncompress_format not in (None, *_UNCOMPRESSORS):
        __entry__.throw(f"uncompress_format is one of {', '.join(_UNCOMPRESSORS)}")
    entry = __entry__["stored_newborn_entry"]
    target = entry.get_path(_parts(file_path))
    md5 = None if md5 is None else str(md5).zfill(32)  # A query takes one of digits for a number.
    try:
        if downloading_tool_query == _ANY_TOOL:
            request = {"job": "download", "url": url, "md5": md5, "target": target}
            run_bundled(__entry__, "fetch.classic", request)
        else:
            _fetch_with_tool(__entry__, url, target, entry.get_path(), md5)
    except AxsError as failure:
        entry.get_kernel().reporter.warn(f"{url} was not downloaded: {failure.message}")
        entry.remove()
        return None
    if uncompress_format:
        file_path = os.path.relpath(_uncompress(target, uncompress_format), entry.get_path())
    parts = uncompressed_split_file_path
    entry["file_name"] = _parts(file_path) if parts is None else parts
    return entry.save()


def _fetch_with_tool(maker: Any, url: str, target: str, folder: str, md5: str | None) -> None:
    import hashlib

    query = maker["downloading_tool_query"]
    tool = maker.get_kernel().byquery(query) or maker.throw("its downloading tool is not installed")
    os.makedirs(os.path.dirname(target), exist_ok=True)
    named = {"url": url, "target_path": target, "record_entry_path": folder}
    named["cmd_key"] = maker["downloading_tool_cmd_key"]
    if (status := tool.call("run", [], named | maker["downloading_tool_params"])) != 0:
        maker.throw(f"{tool.get_name()} ended with exit status {status}")
    if os.listdir(folder) == ["data_axs.json"] or (
        os.path.isfile(target) and not os.path.getsize(target)
    ):
        maker.throw(f"{tool.get_name()} wrote nothing")
    if md5:
        if not os.path.isfile(target):
            maker.throw(f"there is no file {target} to check the md5 of")
        with open(target, "rb") as file:
            actual = hashlib.file_digest(file, "md5").hexdigest()
        if actual != md5.lower():
            maker.throw(f"its md5 is {actual}, not {md5}")


def _uncompress(path: str, suffix: str) -> str:
    import importlib
    import shutil

    plain = path.removesuffix(f".{suffix}")
    with importlib.import_module(_UNCOMPRESSORS[suffix]).open(path) as source:
        os.unlink(path)  # It stays readable while it is open, and the two names may be one.
        with open(plain, "wb") as target:
            shutil.copyfileobj(source, target)
    return plain


def _parts(file_path: Any) -> list[str]:
    text = "/".join(map(str, file_path)) if isinstance(file_path, list) else str(file_path)
    return [part for part in text.split("/") if part]
