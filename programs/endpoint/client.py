"""Sends requests through the workers. A request is never retried once its response has begun."""

from __future__ import annotations

import queue
from urllib.parse import urlsplit

import msgspec

from programs.endpoint.address import Address
from programs.endpoint.messages import FirstToken, Job, Reply, Route
from programs.endpoint.workers import Workers
from programs.protocol import Failure

_MAX_HANDSHAKES = 512  # A quarter of the listen queue of uvicorn, which serves vLLM.


class Client:
    def __init__(self, address: Address, read_timeout: float, workers: int = 1) -> None:
        self.address = address
        parts, proxy = address.parts, urlsplit(address.proxy or "")
        is_tls = parts.scheme == "https"
        if proxy.scheme not in ("", "http"):
            raise Failure(
                f"the client supports only http proxies, not {proxy.scheme}. Add {address.host} to "
                "NO_PROXY to connect directly."
            )
        route = Route(
            parts.hostname or "",
            parts.port or (443 if is_tls else 80),
            is_tls,
            address.certificates,
            (proxy.hostname, proxy.port or 80) if proxy.hostname else None,
            address.proxy_headers(),
            read_timeout,
            max(_MAX_HANDSHAKES // workers, 1),
        )
        self.workers = Workers(route, workers)

    def exchange(self, path: str, body: dict[str, object]) -> Reply:
        """Send one request, and wait for the end of its stream."""
        messages: queue.SimpleQueue[FirstToken | Reply] = queue.SimpleQueue()
        request = with_body(self.address.head(path), msgspec.json.encode(body))
        self.workers.send(Job(0, request, 1 << 30, [], [], []), messages.put)
        while not (isinstance(reply := messages.get(), Reply) and reply.is_final):
            pass
        self.require_success(path, reply)
        return reply

    def require_success(self, path: str, reply: Reply) -> None:
        address = self.address
        if reply.status not in (0, 200):
            raise address.status_error(path, reply.status, reply.error or "")
        if reply.error:
            raise Failure(f"{address.url_of(path)} {address.quote(reply.error)}.")
        if not (reply.finish_reason or reply.was_stopped):
            raise Failure(
                f"{address.url_of(path)} ended its stream before the response was finished, or "
                "does not support streaming."
            )


def with_body(head: bytes, body: bytes) -> bytes:
    return b"%s%d\r\n\r\n%s" % (head, len(body), body)
