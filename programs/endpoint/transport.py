"""HTTP/1.1 over keep-alive connections. Response bodies are passed on without being parsed."""

from __future__ import annotations

import asyncio
import http.client
import math
import random
import socket
import ssl
import struct
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol, cast

import httptools

from programs.endpoint.messages import UNREACHABLE, Route

_CONNECT_SECONDS = 60
_UNANSWERED_SECONDS = 0.05
# With this many requests waiting for a first response, a reset may be an overflowing listen queue.
_BURST = 64
_MAX_RESETS = 5  # For one request.
_ACKNOWLEDGEMENT_SECONDS, _LEAST_PATIENCE = 0.05, 0.2
_ATTEMPTS_PER_SECOND = 1000
# From Linux's struct tcp_info: the timeouts in a row, and the segments that await acknowledgement.
_TCP_INFO = struct.Struct("2xB21xI")


class Receiver(Protocol):
    request: bytes
    resets: int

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
        self._has_answered = self._is_complete = self._is_reusable = False
        self.is_new = True
        self.is_part_of_burst = False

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
        receiver = None if self._has_answered else self._receiver
        # A resent request keeps its timer.
        if receiver and not self.is_new:
            # The server closed a keep-alive connection just as it was reused, or we gave up on it.
            self._pool.resend(receiver)
        elif receiver and error and self.is_part_of_burst and receiver.resets < _MAX_RESETS:
            # A handshake can succeed although the listen queue has no room, and ends in a reset.
            receiver.resets += 1
            self._pool.resend(receiver)
        else:
            self._finish(f"broke the connection ({error})" if error else None)

    def delivery(self) -> tuple[int, int]:
        """How often the request has been retransmitted, and how much of it is unacknowledged."""
        own = self.transport.get_extra_info("socket")
        return _TCP_INFO.unpack(own.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _TCP_INFO.size))

    def give_up(self) -> None:
        """Close the connection, and have its request sent on another."""
        self.is_new = False
        self.transport.abort()

    def hang_up(self, error: str) -> None:
        self._finish(error)
        self.transport.abort()

    def _finish(self, error: str | None) -> None:
        receiver, self._receiver = self._receiver, None
        if receiver:
            receiver.on_end(error)

    def _release(self) -> None:
        if self._is_reusable:
            self._pool.reuse(self)
        else:
            self.transport.abort()

    def _close_unless_released(self) -> None:
        """Close the connection unless the response has ended by now.

        Its last bytes often follow at once. If they do not, closing stops the server generating.
        """
        if self._receiver is None and not self._is_complete:
            self.transport.abort()


class Pool:
    """Requests wait in order for the next free connection, whether it is new or reused.

    Only a few connections are being opened at any time. A server whose listen queue is full ignores
    them, and thousands of handshakes that compete for each free place end in resets.
    """

    def __init__(self, route: Route) -> None:
        self.loop = asyncio.get_running_loop()
        self._route = route
        self._tls = ssl.create_default_context(cafile=route.certificates) if route.is_tls else None
        self._address = route.proxy or (route.host, route.port)
        self._waiting: deque[Receiver] = deque()
        self._connecting: set[asyncio.Task[None]] = set()
        # Connections of a burst, until it is certain that the server's listen queue has them.
        self._unconfirmed: set[Connection] = set()
        self._idle: dict[Connection, None] = {}
        self._last_connected_at, self._fastest_handshake = -math.inf, math.inf
        self.lag = 0.0  # How late the event loop is running, in seconds.
        self.connections: set[Connection] = set()
        # New connections that have had no response yet, oldest first.
        self.unanswered: dict[Connection, float] = {}

    def send(self, receiver: Receiver) -> None:
        while self._idle:
            if not (connection := self._idle.popitem()[0]).transport.is_closing():
                connection.send(receiver)
                return
        self._waiting.append(receiver)
        self._open_more()

    def resend(self, receiver: Receiver) -> None:
        self._waiting.appendleft(receiver)
        self._open_more()

    def reuse(self, connection: Connection) -> None:
        connection.is_new = False
        if self._waiting:
            connection.send(self._waiting.popleft())
        else:
            self._idle[connection] = None

    def forget(self, connection: Connection) -> None:
        self.connections.discard(connection)
        self._idle.pop(connection, None)
        self.unanswered.pop(connection, None)

    def close_idle_if_stalled(self) -> None:
        """Close the idle connections if a new connection has waited too long for a response.

        A server with one thread per connection may have all its threads tied up by idle ones.
        """
        oldest = next(iter(self.unanswered.values()), None)
        while self._idle and oldest and time.monotonic() - oldest > _UNANSWERED_SECONDS:
            self._idle.popitem()[0].transport.close()

    def _open_more(self) -> None:
        room = self._route.max_handshakes - len(self._unconfirmed)
        while len(self._connecting) < min(len(self._waiting), room):
            self._connecting.add(task := self.loop.create_task(self._connect()))
            task.add_done_callback(self._after_connecting)

    def _after_connecting(self, task: asyncio.Task[None]) -> None:
        self._connecting.discard(task)
        task.result()
        self._open_more()

    @property
    def _is_server_up(self) -> bool:
        is_recent = time.monotonic() < self._last_connected_at + _CONNECT_SECONDS
        return is_recent or bool(self.connections)

    def _connect_timeout(self) -> float:
        """How long to wait for a handshake before starting another.

        The kernel pauses for a second after an ignored attempt, and then for longer and longer,
        which would leave the server idle. The attempts are kept out of step with each other.
        """
        if not self._is_server_up:
            return _CONNECT_SECONDS
        paced = len(self._connecting) / _ATTEMPTS_PER_SECOND
        needed = 4 * (self._fastest_handshake + self.lag)
        return random.uniform(1, 2) * max(paced, needed, _LEAST_PATIENCE)

    async def _connect(self) -> None:
        is_burst = len(self.unanswered) + len(self._waiting) >= _BURST
        try:
            connection = await self._open(self._connect_timeout())
        except OSError as error:
            is_overflow = isinstance(error, TimeoutError) or (
                is_burst and isinstance(error, ConnectionResetError)
            )
            if self._waiting and not (is_overflow and self._is_server_up):
                self._waiting.popleft().on_end(f"{UNREACHABLE} ({str(error) or 'it timed out'})")
            return
        self.connections.add(connection)
        self._last_connected_at = time.monotonic()
        if self._waiting:
            self.unanswered[connection] = self._last_connected_at
            connection.is_part_of_burst = is_burst
            connection.send(self._waiting.popleft())
            if is_burst:
                self._confirm_later(connection)
        else:
            self.reuse(connection)

    def _confirm_later(self, connection: Connection) -> None:
        self._unconfirmed.add(connection)
        self.loop.call_later(_ACKNOWLEDGEMENT_SECONDS, self._confirm, connection)

    def _confirm(self, connection: Connection) -> None:
        """If the queue filled up during the handshake, the server ignores what is sent.

        The kernel would retransmit it less and less often, long after the queue has emptied.
        """
        self._unconfirmed.discard(connection)
        if connection in self.unanswered and not connection.transport.is_closing():
            retransmissions, unacknowledged = connection.delivery()
            if retransmissions > 1:
                connection.give_up()
            elif unacknowledged:
                self._confirm_later(connection)
        self._open_more()

    async def _open(self, seconds: float) -> Connection:
        """`seconds` limits only TCP's handshake, since TLS also waits for the server to accept."""
        route, (host, port) = self._route, self._address
        options: dict[str, Any] = {"host": host, "port": port}
        if route.proxy and route.is_tls:
            options = {"sock": await asyncio.to_thread(_tunnel, host, port, route)}
        started = time.monotonic()
        async with asyncio.timeout(seconds):
            transport, connection = await self.loop.create_connection(
                lambda: Connection(self), **options
            )
        self._fastest_handshake = min(self._fastest_handshake, time.monotonic() - started)
        if peer := transport.get_extra_info("peername"):
            self._address = peer[:2]  # Resolve the host name only once.
        if self._tls:
            secured = await self.loop.start_tls(
                transport,
                connection,
                self._tls,
                server_hostname=route.host,
                ssl_handshake_timeout=route.read_timeout if self.connections else _CONNECT_SECONDS,
            )
            connection.transport = cast("asyncio.Transport", secured)
        return connection


def _tunnel(host: str, port: int, route: Route) -> socket.socket:
    """urllib3 tunnels with this class too, but takes far longer to import."""
    proxy = http.client.HTTPConnection(host, port, _CONNECT_SECONDS)
    proxy.set_tunnel(route.host, route.port, route.proxy_headers)
    try:
        proxy.connect()
    except http.client.HTTPException as error:
        raise OSError(f"the proxy did not answer in HTTP: {error!r:.100}") from None
    return proxy.sock
