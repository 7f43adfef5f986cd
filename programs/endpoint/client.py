"""Streamed completions over HTTP. Nothing is retried, since that would falsify a measurement."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import urllib3
from urllib3.exceptions import HTTPError, ReadTimeoutError

from programs.fetch.network import basic_authorization, is_offline, pool_for, shown
from programs.protocol import Failure

KEY_VARIABLE = "OPENAI_API_KEY"
_CONNECT_SECONDS = 10
_LONGEST_LINE = 16 << 20


class Refusal(Failure):
    """The server answered, with an error status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Event:
    text: str
    ids: list[int]
    finish_reason: str | None
    usage: dict[str, Any] | None


class Client:
    def __init__(self, url: str, patience: float) -> None:
        """`patience` is how many seconds the server may stay silent."""
        base = shown(url).rstrip("/").removesuffix("/completions").removesuffix("/chat")
        self.url = base if re.search(r"/v\d", urlsplit(base).path) else f"{base}/v1"
        is_local = re.fullmatch(r"localhost|127\.[\d.]+|::1", urlsplit(url).hostname or "")
        if is_offline() and not is_local:
            raise Failure(f"AXS_OFFLINE is set, and {self.url} is on another machine. Unset it.")
        self._pool = urllib3.PoolManager() if is_local else pool_for(url)
        self._patience = patience
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise Failure(f"{KEY_VARIABLE} holds a character that no key has. Set it again.")
        # A kept connection can be closed by the server just as it is used again.
        self._headers = {"Connection": "close"}
        if authorization := basic_authorization(url) or (self._key and f"Bearer {self._key}"):
            self._headers["Authorization"] = authorization

    def models(self) -> list[str]:
        content = b"".join(self._lines("GET", f"{self.url}/models"))
        try:
            return [str(model["id"]) for model in json.loads(content)["data"]]
        except (ValueError, LookupError, TypeError):
            raise Failure(f"{self.url}/models gave no list of models. Check the URL.") from None

    def health(self) -> int | None:
        """The status of its health check; None if nothing answers."""
        try:
            list(self._lines("GET", f"{self.url.removesuffix('/v1')}/health"))
        except Refusal as refusal:
            return refusal.status
        except Failure:
            return None
        return 200

    def stream(self, body: dict[str, Any]) -> Iterator[Event]:
        """Leaving it early closes the connection, on which servers stop generating."""
        has_finished = False
        for line in self._lines("POST", f"{self.url}/completions", body | {"stream": True}):
            field, _, content = map(bytes.strip, line.partition(b":"))
            if field in (b"data", b"error") and content not in (b"[DONE]", b""):
                event = self._event(content)
                has_finished = has_finished or event.finish_reason is not None
                yield event
        if not has_finished:
            raise Failure(
                f"{self.url} ended its stream before the response was finished, or streams nothing."
            )

    def _event(self, content: bytes) -> Event:
        try:
            data = json.loads(content)
            choice = (data["choices"] or [{}])[0]
            logged = (choice.get("logprobs") or {}).get("content") or []
            ids = choice.get("token_ids") or [item["id"] for item in logged if "id" in item]
            usage = data.get("usage")
            return Event(choice.get("text") or "", ids, choice.get("finish_reason"), usage)
        except (ValueError, LookupError, AttributeError, TypeError):
            raise Failure(f"{self.url} sent no completion, but: {self._quote(content)}") from None

    def _lines(self, method: str, url: str, body: Any = None) -> Iterator[bytes]:
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=self._patience)
        try:
            with self._pool.request(
                method,
                url,
                json=body,
                headers=self._headers,
                timeout=timeout,
                retries=False,
                preload_content=False,
            ) as response:
                if response.status != 200:
                    raise self._refusal(url, response.status, response.read(2000))
                pending = b""
                while block := response.read1(1 << 16):
                    *lines, pending = (pending + block).split(b"\n")
                    yield from lines
                    if len(pending) > _LONGEST_LINE:
                        raise Failure(f"{url} sent a line of over {_LONGEST_LINE >> 20} MB.")
                yield pending
        except ReadTimeoutError:
            raise Failure(
                f"{url} was silent for {self._patience:g} s. Raise request_timeout_s if it is slow."
            ) from None
        except (HTTPError, OSError) as error:
            cause = error.__cause__ or error
            raise Failure(f"the connection to {url} failed: {cause}. Is the server up?") from None

    def _refusal(self, url: str, status: int, content: bytes) -> Refusal:
        cure = f" Set {KEY_VARIABLE} to its key." if status in (401, 403) else ""
        return Refusal(f"{url} answered {status}: {self._quote(content)}{cure}", status)

    def _quote(self, content: bytes) -> str:
        text = " ".join(content.decode(errors="replace").split())
        return (text.replace(self._key, "***") if self._key else text)[:400]
