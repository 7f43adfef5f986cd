"""A server's URL, its credentials and its information pages. These requests are not timed."""

from __future__ import annotations

import json
import os
import re
import ssl
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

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
_READ_TIMEOUT_S = 60

ModelCards = dict[str, dict[str, object]]  # The items of /v1/models, by name.


class StatusError(Failure):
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
        #: The candidate base paths of the API, most likely first. A path such as /v100 may be an
        #: API version or just a name.
        self.bases = [path]
        if not (self.named_api or path.endswith("/v1")):
            self.bases.insert(1 if re.search(r"/v\d", path) else 0, f"{path}/v1")
        self.host = parts.netloc.rpartition("@")[2]
        is_local = re.fullmatch(r"localhost|127\.[\d.]+|::1", parts.hostname or "")
        if is_offline() and not is_local:
            raise Failure(
                f"AXS_OFFLINE is set, but {shown(url)} is on another machine. Unset AXS_OFFLINE to "
                "use that server."
            )
        self.proxy = None if is_local else proxy_for(url)
        self.certificates = certificates()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Failure(
                f"{KEY_VARIABLE} contains a non-ASCII or control character. Set it to the key "
                "alone."
            )
        authorization = basic_authorization(url) or (self._key and f"Bearer {self._key}")
        self.has_key = bool(authorization)
        self._headers = {"Authorization": authorization} if authorization else {}

    def __str__(self) -> str:
        return self.url_of(self.bases[0])

    def url_of(self, path: str) -> str:
        return f"{self.parts.scheme}://{self.host}{path}"

    def head(self, path: str) -> bytes:
        """Return the header of a POST request, ending where the Content-Length value goes."""
        headers = {"Host": self.host.encode("idna").decode(), **self._headers}
        target = self._with_query(path)
        if self.proxy and self.parts.scheme == "http":
            headers, target = headers | self.proxy_headers(), self.url_of(target)
        headers |= {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        headers |= {"Accept": "text/event-stream, */*", "User-Agent": "axs"}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        return f"POST {target} HTTP/1.1\r\n{lines}Content-Length: ".encode()

    def proxy_headers(self) -> dict[str, str]:
        authorization = basic_authorization(self.proxy or "")
        return {"Proxy-Authorization": authorization} if authorization else {}

    def model_cards(self) -> ModelCards | None:
        """Return the served models, or None if the server does not list them.

        The base path that returns a list is used for all later requests.
        """
        for base in self.bases:
            try:
                listed = self.ask(f"{base}/models")
                cards = {str(card["id"]): card for card in listed["data"]}
            except StatusError as error:
                if error.status in (401, 403, 407):
                    raise
            except (ValueError, LookupError, TypeError):
                continue
            else:
                self.bases = [base]
                return cards
        return None

    def choose_model(self, requested: str | None) -> str:
        return self.choose_among(self.model_cards(), requested)

    def choose_among(self, cards: ModelCards | None, requested: str | None) -> str:
        """Look the requested model up in the server's list, since some servers accept any name."""
        if cards is None:
            if requested:
                return requested
            raise Failure(
                f"{self}/models did not return a list of models. Check the URL, or name the model "
                "with served_model=."
            )
        models = list(cards)
        if requested in models or (len(models) == 1 and not requested):
            return requested or models[0]
        listed = ", ".join(models[:10]) or "no model"
        raise Failure(f"{self} serves {listed}. Set served_model= to a model that it serves.")

    def version(self) -> str | None:
        """Return the version from vLLM's /version page, or None if there is no such page."""
        with suppress(Failure, ValueError, LookupError, TypeError):
            return str(self.ask(f"{self.root}/version")["version"])[:100]
        return None

    def health(self) -> int | None:
        """Return the HTTP status of the /health page, or None if nothing answers."""
        try:
            with suppress(ValueError):
                self.ask(f"{self.root}/health")
        except StatusError as error:
            return error.status
        except Failure:
            return None
        return 200

    def status_error(self, path: str, status: int, content: str) -> StatusError:
        advice = f" Set {KEY_VARIABLE} to the server's API key." if status in (401, 403) else ""
        return StatusError(
            f"{self.url_of(path)} answered {status}: {self.quote(content)}{advice}", status
        )

    def quote(self, content: str) -> str:
        """Shorten the server's text for use in a message, and mask the API key in it."""
        text = " ".join(content.split())
        return (text.replace(self._key, "***") if self._key else text)[:400]

    @property
    def root(self) -> str:
        return self.bases[0].removesuffix("/v1")

    def _with_query(self, path: str) -> str:
        query = f"?{self.parts.query}" if self.parts.query else ""
        return quote(path + query, safe="%/?=&:@!$'()*+,;~")

    def ask(self, path: str, body: object = None, seconds: float = _READ_TIMEOUT_S) -> Any:
        """Send a GET, or a POST of `body` if there is one, and return the JSON response."""
        return json.loads(self.content_of(path, body, seconds))

    def prepare(self) -> None:
        """Do the slow part of a first request, so that parallel requests do not each repeat it."""
        settings = pool_through(self.proxy).connection_pool_kw
        if self.parts.scheme == "https" and "ssl_context" not in settings:
            with suppress(OSError):  # The request will report a file that cannot be read.
                context = ssl.create_default_context(cafile=self.certificates)
                settings.update(ssl_context=context, ca_certs=None)

    def content_of(self, path: str, body: object = None, seconds: float = _READ_TIMEOUT_S) -> bytes:
        # Imported here because runs of every system import this module, and only servers' need it.
        import urllib3
        from urllib3.exceptions import HTTPError, SSLError

        url = self.url_of(self._with_query(path))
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
                f"the TLS connection to {self.url_of(path)} failed: {error}. If the server uses a "
                "self-signed certificate or a private CA, set REQUESTS_CA_BUNDLE to that "
                "certificate file."
            ) from None
        except (HTTPError, OSError) as error:
            cause = error.__cause__ or error
            raise Failure(
                f"the connection to {self.url_of(path)} failed: {cause}. Is the server up?"
            ) from None
        if response.status != 200:
            raise self.status_error(
                path, response.status, response.data[:2000].decode(errors="replace")
            )
        return response.data
