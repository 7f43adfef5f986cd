"""Where a server is, how to be let in, and what it says of itself. None of this is timed."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

import urllib3
from urllib3.exceptions import HTTPError, SSLError

from programs.fetch.network import (
    basic_authorization,
    certificates,
    is_offline,
    pool_through,
    proxy_for,
    shown,
)
from programs.protocol import Failure

KEY_VARIABLE = "OPENAI_API_KEY"
PATHS = {"chat": "/chat/completions", "completions": "/completions"}
_PAGE_SECONDS = 60


class Refusal(Failure):
    """The server answered, with an error status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def api_named_by(url: str) -> str | None:
    path = urlsplit(url).path.rstrip("/")
    return next((api for api, ending in PATHS.items() if path.endswith(ending)), None)


class Address:
    def __init__(self, url: str) -> None:
        self.parts = parts = urlsplit(url)
        self.named_api = api_named_by(url)
        path = parts.path.rstrip("/").removesuffix(PATHS.get(self.named_api or "", ""))
        #: The paths under which the API may be. /v100 can be a version, or a name.
        self.bases = [path]
        if not (self.named_api or path.endswith("/v1")):
            self.bases.insert(1 if re.search(r"/v\d", path) else 0, f"{path}/v1")
        self.host = parts.netloc.rpartition("@")[2]
        is_local = re.fullmatch(r"localhost|127\.[\d.]+|::1", parts.hostname or "")
        if is_offline() and not is_local:
            raise Failure(f"AXS_OFFLINE is set, and {shown(url)} is on another machine. Unset it.")
        self.proxy = None if is_local else proxy_for(url)
        self.certificates = certificates()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Failure(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        authorization = basic_authorization(url) or (self._key and f"Bearer {self._key}")
        self._headers = {"Authorization": authorization} if authorization else {}

    def __str__(self) -> str:
        return self.shown(self.bases[0])

    def shown(self, path: str) -> str:
        return f"{self.parts.scheme}://{self.host}{path}"

    def head(self, path: str) -> bytes:
        """Of a POST, up to the value of its last header, the length."""
        headers = {"Host": self.host.encode("idna").decode(), **self._headers}
        target = self._with_query(path)
        if self.proxy and self.parts.scheme == "http":
            headers, target = headers | self._proxy_headers(), self.shown(target)
        headers |= {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Accept": "text/event-stream, */*", "User-Agent": "axs"}
        return f"POST {target} HTTP/1.1\r\n{_lines(headers)}Content-Length: ".encode()

    def tunnel_request(self) -> bytes:
        if not (self.proxy and self.parts.scheme == "https"):
            return b""
        target = self.host if self.parts.port else f"{self.host}:443"
        headers = _lines({"Host": target, **self._proxy_headers()})
        return f"CONNECT {target} HTTP/1.1\r\n{headers}\r\n".encode()

    def models(self) -> list[str] | None:
        """None if it has no list. The path that has one is then taken as the API's."""
        for base in self.bases:
            try:
                listed = self.ask(f"{base}/models")
                names = [str(model["id"]) for model in listed["data"]]
            except Refusal as refusal:
                if refusal.status in (401, 403, 407):
                    raise
            except (ValueError, LookupError, TypeError):
                continue
            else:
                self.bases = [base]
                return names
        return None

    def choose_model(self, asked: str | None) -> str:
        """Some servers answer to any name, so the one asked for is looked up in their list."""
        if (models := self.models()) is None:
            if asked:
                return asked
            raise Failure(f"{self}/models gave no list. Check the URL, or give served_model=.")
        if asked in models or (len(models) == 1 and not asked):
            return asked or models[0]
        listed = ", ".join(models[:10]) or "no model"
        raise Failure(f"{self} serves {listed}. Give one of those as served_model=.")

    def version(self) -> str | None:
        """From vLLM's page for it."""
        with suppress(Failure, ValueError, LookupError, TypeError):
            return str(self.ask(f"{self._root}/version")["version"])[:100]
        return None

    def health(self) -> int | None:
        """The status of its health check; None if nothing answers."""
        try:
            with suppress(ValueError):
                self.ask(f"{self._root}/health")
        except Refusal as refusal:
            return refusal.status
        except Failure:
            return None
        return 200

    def refusal(self, path: str, status: int, content: str) -> Refusal:
        cure = f" Set {KEY_VARIABLE} to its key." if status in (401, 403) else ""
        return Refusal(f"{self.shown(path)} answered {status}: {self.quote(content)}{cure}", status)

    def quote(self, content: str) -> str:
        text = " ".join(content.split())
        return (text.replace(self._key, "***") if self._key else text)[:400]

    @property
    def _root(self) -> str:
        return self.bases[0].removesuffix("/v1")

    def _with_query(self, path: str) -> str:
        query = f"?{self.parts.query}" if self.parts.query else ""
        return quote(path + query, safe="%/?=&:@!$'()*+,;~")

    def _proxy_headers(self) -> dict[str, str]:
        authorization = basic_authorization(self.proxy or "")
        return {"Proxy-Authorization": authorization} if authorization else {}

    def ask(self, path: str, body: Any = None, seconds: float = _PAGE_SECONDS) -> Any:
        """The JSON that it answers with: to a GET, or to a POST of `body`."""
        url = self.shown(self._with_query(path))
        timeout = urllib3.Timeout(connect=10, read=seconds)
        headers = self._headers | {"Connection": "close"}
        try:
            response = pool_through(self.proxy).request(
                "GET" if body is None else "POST",
                url,
                json=body,
                headers=headers,
                timeout=timeout,
                retries=False,
            )
        except SSLError as error:
            raise Failure(
                f"the TLS connection to {self.shown(path)} failed: {error}. If its certificate is "
                "your own, set REQUESTS_CA_BUNDLE to that file."
            ) from None
        except (HTTPError, OSError) as error:
            cause = error.__cause__ or error
            raise Failure(
                f"the connection to {self.shown(path)} failed: {cause}. Is the server up?"
            ) from None
        if response.status != 200:
            raise self.refusal(path, response.status, response.data[:2000].decode(errors="replace"))
        return json.loads(response.data)


def _lines(headers: dict[str, str]) -> str:
    return "".join(f"{name}: {value}\r\n" for name, value in headers.items())
