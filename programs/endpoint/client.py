"""Sends request bodies through the workers. No request that the server began is ever repeated."""

from __future__ import annotations

import queue
from urllib.parse import urlsplit

import msgspec

from programs.endpoint.address import Address
from programs.endpoint.messages import FirstToken, Job, Reply, Route
from programs.endpoint.workers import Workers
from programs.protocol import Failure


class Client:
    def __init__(self, address: Address, read_timeout: float, workers: int = 1) -> None:
        self.address = address
        parts, proxy = address.parts, urlsplit(address.proxy or "")
        is_tls = parts.scheme == "https"
        if proxy.scheme not in ("", "http"):
            raise Failure(
                f"a {proxy.scheme} proxy cannot be used. List {address.host} in NO_PROXY."
            )
        route = Route(
            parts.hostname or "",
            parts.port or (443 if is_tls else 80),
            is_tls,
            address.certificates,
            (proxy.hostname, proxy.port or 80) if proxy.hostname else None,
            address.tunnel_request(),
            read_timeout,
        )
        self.workers = Workers(route, workers)

    def exchange(self, path: str, body: dict[str, object]) -> Reply:
        """One request, to the end of its stream."""
        messages: queue.SimpleQueue[FirstToken | Reply] = queue.SimpleQueue()
        request = with_body(self.address.head(path), msgspec.json.encode(body))
        self.workers.send(Job(0, request, 1 << 30, [], [], []), messages.put)
        while not (isinstance(reply := messages.get(), Reply) and reply.is_final):
            pass
        self.require_answer(path, reply)
        return reply

    def require_answer(self, path: str, reply: Reply) -> None:
        address = self.address
        if reply.status not in (0, 200):
            raise address.refusal(path, reply.status, reply.error or "")
        if reply.error:
            raise Failure(f"{address.shown(path)} {address.quote(reply.error)}.")
        if not (reply.finish_reason or reply.was_stopped):
            raise Failure(
                f"{address.shown(path)} ended its stream before the response was finished, "
                "or streams nothing."
            )


def with_body(head: bytes, body: bytes) -> bytes:
    return b"%s%d\r\n\r\n%s" % (head, len(body), body)
