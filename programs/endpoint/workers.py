"""Starts the worker processes, distributes jobs among them, and delivers their messages."""

from __future__ import annotations

import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import cast

import msgspec

from programs.endpoint.messages import FirstToken, Job, Reply, Route, framed, take_frames
from programs.protocol import Failure, abort

Listener = Callable[[FirstToken | Reply], None]


class Workers:
    """Listeners are called on background threads of this process, one thread per worker."""

    def __init__(self, route: Route, count: int) -> None:
        self._is_closed = False
        self._lock = threading.Lock()
        self._sending = [threading.Lock() for _ in range(count)]
        self._listeners: dict[int, Listener] = {}
        self._loads = [0] * count
        self._last_id = 0
        self.cpu_seconds = [0.0] * count
        self._ready = threading.Semaphore(0)
        self._sockets = [self._start(number, route) for number in range(count)]
        for _ in range(count):
            self._ready.acquire()

    def send(self, job: Job, listener: Listener) -> None:
        with self._lock:
            job.id = self._last_id = self._last_id + 1
            self._listeners[job.id] = listener
            number = self._loads.index(min(self._loads))
            self._loads[number] += 1
        with self._sending[number]:
            self._sockets[number].sendall(framed(job))

    def close(self) -> None:
        self._is_closed = True
        for channel in self._sockets:
            channel.shutdown(socket.SHUT_RDWR)

    def _start(self, number: int, route: Route) -> socket.socket:
        ours, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, str(Path(__file__).parents[1]), "endpoint.worker"]
            process = subprocess.Popen(argv, stdin=theirs.fileno())
        ours.sendall(framed(route))
        threading.Thread(target=self._listen, args=(number, ours, process), daemon=True).start()
        return ours

    def _listen(
        self, number: int, channel: socket.socket, process: subprocess.Popen[bytes]
    ) -> None:
        decode, received = msgspec.msgpack.Decoder(FirstToken | Reply).decode, bytearray()
        try:
            with channel:
                while data := channel.recv(1 << 18):
                    received += data
                    for frame in take_frames(received):
                        self._deliver(number, decode(frame))
            raise Failure(
                f"a client worker process exited unexpectedly, with status {process.wait()}."
            )
        except BaseException as error:
            if not self._is_closed:
                abort(error)

    def _deliver(self, number: int, message: FirstToken | Reply) -> None:
        if message.id == 0:  # The worker is reporting that it is ready.
            self.cpu_seconds[number] = cast("Reply", message).cpu_seconds
            self._ready.release()
            return
        listener = self._listeners[message.id]
        if isinstance(message, Reply) and message.is_final:
            with self._lock:
                del self._listeners[message.id]
                self._loads[number] -= 1
                self.cpu_seconds[number] = message.cpu_seconds
        listener(message)
