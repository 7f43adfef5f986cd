"""HTTP/1.1 over keep-alive connections. Response bodies are passed on without being parsed."""

from __future__ import annotations

import asyncio
import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, Protocol, cast

import httptools

from programs.endpoint.messages import UNREACHABLE, Route

_CONNECT_SECONDS = 60
_UNANSWERED_SECONDS = 0.05


class Receiver(Protocol):
    request: bytes

    def on_status(self, status: int) -> None: ...

    @property
    def on_body(self) -> Callable[[bytes], None]: ...

    def after_read(self) -> bool:
        """Return whether to keep reading the response."""

    def on_end(self, error: str | None) -> None: ...


class Connection(asyncio.Protocol):
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._parser = httptools.HttpResponseParser(self)
        self._receiver: Receiver | None = None
        self._has_answered = self._is_complete = self._is_reusable = self._was_used = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)

    def send(self, receiver: Receiver) -> None:
        self._receiver, self._has_answered, self._is_complete = receiver, False, False
        self.transport.write(receiver.request)

    def data_received(self, data: bytes) -> None:
        if not self._has_answered:
            self._has_answered = True
            self._pool.unanswered.pop(self, None)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError as error:
            self.hang_up(f"sent an invalid HTTP response ({error})")
            return
        if self._is_complete:
            self._finish(None)
            self._release()
        elif self._receiver and not self._receiver.after_read():
            self._finish(None)
            self._pool.loop.call_later(0.01, self._close_unless_released)

    def on_headers_complete(self) -> None:
        self._is_reusable = self._parser.should_keep_alive()
        if self._receiver:
            self._receiver.on_status(self._parser.get_status_code())

    def on_body(self, data: bytes) -> None:
        if self._receiver:
            self._receiver.on_body(data)

    def on_message_complete(self) -> None:
        self._is_complete = self._parser.get_status_code() >= 200

    def connection_lost(self, error: Exception | None) -> None:
        self._pool.forget(self)
        if self._receiver and self._was_used and not self._has_answered:
            # The server closed a keep-alive connection just as it was reused. Resend the request on
            # a new one, without resetting its timer.
            self._pool.connect(self._receiver)
        else:
            self._finish(f"broke the connection ({error})" if error else None)

    def hang_up(self, error: str) -> None:
        self._finish(error)
        self.transport.abort()

    def _finish(self, error: str | None) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver:
            receiver.on_end(error)

    def _release(self) -> None:
        self._was_used = True
        if self._is_reusable:
            self._pool.idle[self] = None
        else:
            self.transport.abort()

    def _close_unless_released(self) -> None:
        """Close the connection unless the response has ended by now.

        Its last bytes often follow at once. If they do not, closing stops the server generating.
        """
        if self._receiver is None and not self._is_complete:
            self.transport.abort()


class Pool:
    def __init__(self, route: Route) -> None:
        self.loop = asyncio.get_running_loop()
        self._route = route
        self._tls = ssl.create_default_context(cafile=route.certificates) if route.is_tls else None
        self._connecting: set[asyncio.Task[None]] = set()
        self._address = route.proxy or (route.host, route.port)
        self.connections: set[Connection] = set()
        self.idle: dict[Connection, None] = {}
        # New connections that have had no response yet, oldest first.
        self.unanswered: dict[Connection, float] = {}

    def send(self, receiver: Receiver) -> None:
        while self.idle:
            if not (connection := self.idle.popitem()[0]).transport.is_closing():
                connection.send(receiver)
                return
        self.connect(receiver)

    def connect(self, receiver: Receiver) -> None:
        self._connecting.add(task := self.loop.create_task(self._connect_and_send(receiver)))
        task.add_done_callback(self._connecting.discard)

    def forget(self, connection: Connection) -> None:
        self.connections.discard(connection)
        self.idle.pop(connection, None)
        self.unanswered.pop(connection, None)

    def close_idle_if_stalled(self) -> None:
        """Close the idle connections if a new connection has waited too long for a response.

        A server with one thread per connection may have all its threads tied up by idle ones.
        """
        oldest = next(iter(self.unanswered.values()), None)
        while self.idle and oldest and time.monotonic() - oldest > _UNANSWERED_SECONDS:
            self.idle.popitem()[0].transport.close()

    async def _connect_and_send(self, receiver: Receiver) -> None:
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                connection = await self._open()
        except OSError as error:
            receiver.on_end(f"{UNREACHABLE} ({error or 'it timed out'})")
            return
        self.connections.add(connection)
        self.unanswered[connection] = time.monotonic()
        connection.send(receiver)

    async def _open(self) -> Connection:
        route, (host, port) = self._route, self._address
        options: dict[str, Any] = {"host": host, "port": port}
        if route.tunnel_request:
            options = {"sock": await asyncio.to_thread(_tunnel, host, port, route.tunnel_request)}
        if self._tls:
            options |= {"ssl": self._tls, "server_hostname": route.host}
        transport, connection = await self.loop.create_connection(
            lambda: Connection(self), **options
        )
        if peer := transport.get_extra_info("peername"):
            self._address = peer[:2]  # Resolve the host name only once.
        return connection


def _tunnel(host: str, port: int, request: bytes) -> socket.socket:
    tunnel = socket.create_connection((host, port), _CONNECT_SECONDS)
    tunnel.sendall(request)
    answer = b""
    while b"\r\n\r\n" not in answer and (more := tunnel.recv(4096)):
        answer += more
    if answer.split()[1:2] != [b"200"]:
        tunnel.close()
        raise OSError(f"the proxy answered {answer[:60]!r}")
    return tunnel
