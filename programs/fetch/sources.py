"""Opens an HTTP(S) or file:// URL as a stream of bytes, resuming at an offset if possible."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

import urllib3

from programs.fetch.network import basic_authorization, mirrored, pool_for, refuse_if_offline, shown
from programs.fetch.retries import TRANSIENT_STATUSES, requested_pause
from programs.protocol import Failure

BLOCK_BYTES = 1 << 20
_MAX_REDIRECTS = 10
_STATUS_HINTS = {
    401: "The server needs credentials.",
    403: "Access was refused: credentials are missing or have expired.",
    404: "Check the URL, and AXS_MIRRORS if it is set.",
}


class Interruption(Exception):
    """A transient failure, which is worth retrying."""

    def __init__(self, cause: str, requested_pause: float | None = None) -> None:
        super().__init__(cause)
        self.requested_pause = requested_pause


class CannotResume(Interruption):
    """The next attempt has to start from the beginning."""


@dataclass(frozen=True)
class Stream:
    blocks: Iterator[bytes]
    offset: int  # Where the blocks begin: the requested offset, or 0.
    size: int | None  # The size of the whole file.
    version: str  # Changes when the file does. Empty if the source does not say.
    is_html: bool = False
    has_marked_end: bool = True  # Otherwise a broken connection looks like the end of the file.
    is_compressed: bool = False  # The server compressed it, although we asked it not to.


@contextmanager
def open_url(
    url: str, offset: int = 0, version: str = "", credentials: Mapping[str, str] | None = None
) -> Iterator[Stream]:
    """Resume at `offset`, unless the file is no longer that `version`."""
    location = mirrored(url)
    scheme = urlsplit(location).scheme.lower()
    if scheme == "file":
        with _open_file(location, offset, version) as stream:
            yield stream
        return
    if scheme not in ("http", "https"):
        raise Failure(
            f"cannot download {shown(location)}: the URL must start with https, http or file."
        )
    refuse_if_offline(shown(location))

    headers = {"Accept-Encoding": "identity", "User-Agent": "axs"}
    if offset:
        headers |= {"Range": f"bytes={offset}-", **({"If-Range": version} if version else {})}
    try:
        # A mirror is a different host, so it must not receive the original host's credentials.
        response = _get(location, headers, credentials if location == url else None)
        try:
            yield _stream_of(response, location, offset)
        finally:
            response.close()
    except (urllib3.exceptions.SSLError, urllib3.exceptions.LocationValueError) as error:
        if "EOF" in str(error):
            raise Interruption(str(error)) from None
        raise Failure(f"cannot download {shown(location)}: {error}") from None
    except urllib3.exceptions.HTTPError as error:
        raise Interruption(re.sub(r"^\S+Connection\S*\(.*?\): ", "", str(error))) from None


def _get(
    url: str, headers: dict[str, str], credentials: Mapping[str, str] | None
) -> urllib3.BaseHTTPResponse:
    """Follow redirects here, since urllib3 would use the first URL's proxy for every host."""
    secrets = dict(credentials or {})
    if authorization := basic_authorization(url):
        secrets["Authorization"] = authorization
    url = re.sub(r"^(\w+://)[^/]*@", r"\1", url)
    origin = urlsplit(url)[:2]
    timeout = _timeout()
    for _ in range(_MAX_REDIRECTS):
        response = pool_for(url).request(
            "GET",
            url,
            headers=headers | (secrets if urlsplit(url)[:2] == origin else {}),
            timeout=urllib3.Timeout(connect=min(timeout, 15), read=timeout),
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        if not (target := response.get_redirect_location()):
            return response
        response.close()
        url = urljoin(url, target)
    raise Failure(f"{shown(url)} redirects more than {_MAX_REDIRECTS} times.")


def _timeout() -> float:
    text = os.environ.get("AXS_DOWNLOAD_TIMEOUT", "").strip().removesuffix("s") or "60"
    if not re.fullmatch(r"\d+(\.\d+)?", text) or not float(text):
        raise Failure(f"AXS_DOWNLOAD_TIMEOUT must be a number of seconds above 0, not {text!r}.")
    return float(text)


def _stream_of(response: urllib3.BaseHTTPResponse, url: str, offset: int) -> Stream:
    headers, status = response.headers, response.status
    etag = headers.get("ETag", "")
    version = etag if etag and not etag.startswith("W/") else headers.get("Last-Modified", "")
    blocks = iter(lambda: response.read1(BLOCK_BYTES, decode_content=False), b"")
    span = re.fullmatch(r"bytes (?:(\d+)-\d+|\*)/(\d+)", headers.get("Content-Range", ""))
    if status == 200:
        length = headers.get("Content-Length", "")
        is_html = headers.get("Content-Type", "").startswith("text/html")
        is_compressed = headers.get("Content-Encoding", "identity").lower() != "identity"
        size = int(length) if length.isdecimal() else None
        is_chunked = "chunked" in headers.get("Transfer-Encoding", "").lower()
        has_marked_end = size is not None or is_chunked
        return Stream(blocks, 0, size, version, is_html, has_marked_end, is_compressed)
    if status == 206 and span and span[1] == str(offset):
        return Stream(blocks, offset, int(span[2]), version)
    if status == 416 and span and int(span[2]) == offset:
        return Stream(iter(()), offset, offset, version)  # The download was already complete.
    if status in (206, 416):
        raise CannotResume(f"the server cannot resume at byte {offset}")
    answer = f"HTTP {status} {response.reason or ''}".rstrip()
    if status in TRANSIENT_STATUSES:
        raise Interruption(answer, requested_pause(status, headers))
    raise Failure(f"{shown(url)} answered {answer}. {_STATUS_HINTS.get(status, '')}".rstrip())


def local_path(file_url: str) -> str:
    return url2pathname(re.sub(r"(?i)^file:(//(localhost)?)?", "", file_url).partition("?")[0])


@contextmanager
def _open_file(url: str, offset: int, version: str) -> Iterator[Stream]:
    path = local_path(url)
    if not os.path.isabs(path) or not os.path.isfile(path):
        hint = "" if os.path.isabs(path) else " Write file:///ABSOLUTE/PATH."
        raise Failure(f"there is no file {path}.{hint}")
    with open(path, "rb") as file:
        status = os.fstat(file.fileno())
        current = f"{status.st_size}:{status.st_mtime_ns}"
        start = file.seek(offset if version == current else 0)
        yield Stream(iter(lambda: file.read(BLOCK_BYTES), b""), start, status.st_size, current)
