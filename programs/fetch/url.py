"""Downloads one URL."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict
from urllib.parse import unquote, urlsplit

from programs.fetch.checksums import expected_checksums
from programs.fetch.download import Download
from programs.fetch.network import mirrored, shown
from programs.fetch.sources import local_path
from programs.protocol import ProgressMeter, read_request, with_credentials, write_result

# These would overwrite an entry's own files, or make axs run a download as code.
_RESERVED_NAMES = (
    *("data_axs.json", "code_axs.py", "recipe.yaml"),
    *("request.json", "result.json", "axs.log"),
)


class UrlRequest(TypedDict):
    url: str
    sha256: str | None
    md5: str | None
    file_path: str | None


def file_name_for(path: str) -> str:
    name = path.rstrip("/").rpartition("/")[2].lstrip(".")[-200:]
    return f"file/{name}" if name in _RESERVED_NAMES else name or "download"


def main() -> None:
    request: UrlRequest = read_request()
    expected = expected_checksums(request["sha256"], request["md5"])
    file_name = file_name_for(request["file_path"] or unquote(urlsplit(request["url"]).path))
    meter = ProgressMeter(None, "bytes")

    url = with_credentials(request, "url")
    digests = Download(url, Path(file_name), expected, on_progress=meter.update_of).run()
    sources = [local_path(url)] if urlsplit(url).scheme == "file" and mirrored(url) == url else []
    result = {"file_name": file_name, "fetched_from": shown(mirrored(url)), **digests, **expected}
    write_result(result, (), {file_name: digests["sha256"]}, sources)
