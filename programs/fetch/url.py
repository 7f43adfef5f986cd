"""Downloads one URL."""

from __future__ import annotations

import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from programs.fetch.download import Download
from programs.protocol import Failure, ProgressMeter, read_request, with_credentials, write_result

_CHECKSUM_LENGTHS = {"sha256": 64, "md5": 32}
# An entry's own files, and those that would turn a download into code that axs runs.
_RESERVED_NAMES = (
    *("data_axs.json", "code_axs.py", "recipe.yaml"),
    *("request.json", "result.json", "axs.log"),
)


def file_name_for(url: str) -> str:
    name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2].lstrip(".")[-200:]
    return f"file/{name}" if name in _RESERVED_NAMES else name or "download"


def main() -> None:
    request = read_request()
    expected = {name: request[name] for name in _CHECKSUM_LENGTHS if request[name] is not None}
    for name, checksum in expected.items():
        if not re.fullmatch(f"[0-9a-fA-F]{{{_CHECKSUM_LENGTHS[name]}}}", checksum):
            raise Failure(f"{name} is {_CHECKSUM_LENGTHS[name]} hex digits, not {checksum!r}.")
    file_name = file_name_for(request["url"])
    meter = ProgressMeter(None, "bytes")

    def show(done: int, size: int | None) -> None:
        meter.total = size
        meter.update(done)

    url = with_credentials(request, "url")
    digests = Download(url, Path(file_name), expected, on_progress=show).run()
    write_result(
        {"file_name": file_name, **digests, **expected}, (), {file_name: digests["sha256"]}
    )
