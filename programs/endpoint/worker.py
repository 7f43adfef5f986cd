"""A process that sends requests and times their streams. Its stdin is a socket to its parent."""

from __future__ import annotations

import asyncio
import gc
import math
import os
import socket
import time
from collections.abc import Callable
from time import monotonic
from typing import cast

import msgspec
import uvloop

from programs.endpoint.messages import FirstToken, Job, Reply, Route, framed, take_frames
from programs.endpoint.transport import Pool
from programs.endpoint.wire import Transcript
from programs.protocol import abort

_TICK_SECONDS = 0.005
_MIN_STREAMS_TO_PAUSE = 32
_LONGEST_PAUSE, _PAUSE_SHARE_OF_TTFT = 0.002, 0.02  # A token waits for half a pause, on average.


class Stream:
    """One streamed response. Only events that hold tokens are timed."""

    __slots__ = (
        *("_events", "_is_reported", "_reply", "_worker"),
        *("on_body", "request", "resets", "transcript"),
    )

    def __init__(self, worker: Worker, job: Job) -> None:
        self._worker = worker
        self._reply = Reply(job.id, monotonic())
        self._events = 0
        self._is_reported = False
        self.request, job.request = job.request, b""
        self.resets = 0
        self.transcript = Transcript(job, self._reply)
        self.on_body: Callable[[bytes], None] = self.transcript.feed

    def on_status(self, status: int) -> None:
        self._reply.status = status
        self.request = b""  # It is never resent now, and long prompts add up to gigabytes.
        self.on_body = self.transcript.feed if status == 200 else self._on_error_body

    def after_read(self) -> bool:
        self._time_new_tokens()
        if not self._worker.will_pause:
            self._worker.pause_after_this_turn()
        transcript = self.transcript
        if transcript.has_ended:
            return False
        if not self._is_reported and transcript.has_last_token:
            self._report()
        return True

    def on_end(self, error: str | None) -> None:
        self.transcript.feed(b"\n")
        self._time_new_tokens()
        self._reply.error = self._reply.error or error
        self._reply.is_final, self._reply.cpu_seconds = True, time.process_time()
        self._report()
        self._worker.open -= 1
        self._worker.last_activity_at = monotonic()
        del self.on_body  # Break a possible reference cycle.

    def _on_error_body(self, data: bytes) -> None:
        self._reply.error = ((self._reply.error or "") + data.decode(errors="replace"))[:2000]

    def _time_new_tokens(self) -> None:
        reply, worker = self._reply, self._worker
        if reply.events == self._events:
            return
        reply.last_at = worker.last_activity_at = now = monotonic()
        reply.reads += 1
        if not self._events:
            reply.first_at, reply.first_lag = now, worker.lag_at(now)
            worker.shortest_ttft = min(worker.shortest_ttft, now - reply.started_at)
            worker.send(FirstToken(reply.id, now, *self.transcript.first))
        self._events = reply.events

    def _report(self) -> None:
        reply = self._reply
        if not self._is_reported:
            self._is_reported, reply.reported_at = True, monotonic()
            reply.last_lag = self._worker.lag_at(reply.reported_at)
        reply.ids, reply.text = self.transcript.ids.tolist(), self.transcript.text.decode()
        self._worker.send(reply)
        reply.ids = []


class Worker(asyncio.Protocol):
    def __init__(self) -> None:
        self._received = bytearray()
        self._decode_job = msgspec.msgpack.Decoder(Job).decode
        self._pool: Pool | None = None
        self._lag, self._tick_due = 0.0, monotonic()
        self._is_ticking = self.will_pause = False
        self.open = 0
        self.shortest_ttft = math.inf
        self.last_activity_at = monotonic()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast("asyncio.Transport", transport)

    def connection_lost(self, error: Exception | None) -> None:
        os._exit(0)

    def data_received(self, data: bytes) -> None:
        self._received += data
        for frame in take_frames(self._received):
            if self._pool is None:
                self._route = msgspec.msgpack.decode(frame, type=Route)
                self._pool = Pool(self._route)
                # Tell the parent that this worker is ready.
                self.send(Reply(0, monotonic(), cpu_seconds=time.process_time()))
                continue
            self.open += 1
            self._pool.send(Stream(self, self._decode_job(frame)))
            if not self._is_ticking:
                self.last_activity_at = self._tick_due = monotonic()
                self._tick(self._pool)

    def send(self, message: msgspec.Struct) -> None:
        self._transport.write(framed(message))

    def pause_after_this_turn(self) -> None:
        """Pause briefly so that tokens are read in batches: a wake-up costs more than a read."""
        self.will_pause = True
        asyncio.get_running_loop().call_soon(self._pause, monotonic())

    def _pause(self, turn_began: float) -> None:
        self.will_pause = False
        if self.open >= _MIN_STREAMS_TO_PAUSE:
            pause = min(_LONGEST_PAUSE, _PAUSE_SHARE_OF_TTFT * self.shortest_ttft)
            time.sleep(max(turn_began + pause - monotonic(), 0))

    def lag_at(self, now: float) -> float:
        """An upper bound on how long bytes waited: the lag of the previous or the current tick."""
        return max(self._lag, now - self._tick_due)

    def _tick(self, pool: Pool) -> None:
        now, timeout = monotonic(), self._route.read_timeout
        self._lag, self._tick_due = max(now - self._tick_due, 0), now + _TICK_SECONDS
        pool.lag = self._lag
        pool.close_idle_if_stalled()
        if now - self.last_activity_at > timeout + self._lag:
            for connection in list(pool.connections):
                connection.hang_up(
                    f"was silent for {timeout:g} s. If the server is just slow, raise "
                    "request_timeout_s"
                )
        self._is_ticking = self.open > 0
        if self._is_ticking:
            pool.loop.call_later(_TICK_SECONDS, self._tick, pool)


def main() -> None:
    gc.freeze()
    uvloop.run(_serve())


async def _serve() -> None:
    loop = asyncio.get_running_loop()
    loop.set_exception_handler(lambda _, fault: abort(fault.get("exception") or OSError(fault)))
    await loop.create_unix_connection(Worker, sock=socket.socket(fileno=0))
    await asyncio.Event().wait()
