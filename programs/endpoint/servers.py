"""Starts and stops servers. The next run of a session reuses a server with the same command.

A slot is a set of files in the session's folder that tracks one server on one set of GPUs.
"""

from __future__ import annotations

import fcntl
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from programs.endpoint.address import Address
from programs.protocol import Failure, say

SERVER_LOG = Path("server.log")
_HEALTHY = (200, 401, 403, 404)  # Some servers have no /health page, or require a key for it.


class _Slot:
    def __init__(self, number: int) -> None:
        gpus = zlib.crc32(repr(os.environ.get("CUDA_VISIBLE_DEVICES")).encode())
        self.path = Path(os.environ["AXS_SESSION"], f"server-{gpus}-{number}")
        self.log = self.path.with_suffix(".log")
        self._description = self.path.with_suffix(".json")

    def lock(self, kind: str, wait: bool = False) -> IO[str] | None:
        """Take a file lock, or return None if another process holds it.

        The run holds the `in_use` lock, and the keeper process holds the `helper` lock.
        """
        file = self.path.with_suffix(f".{kind}").open("a")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            file.close()
            return None
        return file

    @property
    def is_running(self) -> bool:
        if free := self.lock("helper"):
            free.close()
        return free is None

    def port_if_serving(self, command: list[str]) -> int | None:
        described = json.loads(self._description.read_bytes()) if self.is_running else {}
        return int(described["port"]) if described.get("command") == command else None

    def start(self, command: list[str], port: int) -> subprocess.Popen[bytes]:
        argv = [word.replace("{port}", str(port)) for word in command]
        helper = self.lock("helper", wait=True)
        assert helper is not None
        with helper, self.log.open("wb") as log:
            keeper = subprocess.Popen(
                [
                    sys.executable,
                    str(Path(__file__).parents[1]),
                    "endpoint.keeper",
                    self.path,
                    *argv,
                ],
                # The server outlives the run, so it must not write to the run's folder.
                cwd=self.path.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[helper.fileno()],
                start_new_session=True,  # The keeper must survive Ctrl-C, to stop the server.
            )
        self._description.write_text(
            json.dumps({"command": command, "port": port, "pid": keeper.pid})
        )
        return keeper

    def stop(self) -> None:
        if self.is_running:
            with suppress(ProcessLookupError):
                os.kill(json.loads(self._description.read_bytes())["pid"], signal.SIGTERM)
            while self.is_running:
                time.sleep(0.02)


@contextmanager
def running_server(command: list[str], url: str | None, start_timeout: float) -> Iterator[Address]:
    """Replace `{port}` in the command with a free port. If the run fails, stop the server."""
    slots = map(_Slot, itertools.count())
    slot, in_use = next((slot, held) for slot in slots if (held := slot.lock("in_use")))
    with in_use:
        port = slot.port_if_serving(command)
        try:
            if port and (address := _address(url, port)).health() in _HEALTHY:
                say(f"reusing the {command[0]} server that an earlier run started")
            else:
                slot.stop()
                address = _start(slot, command, url, start_timeout)
            yield address
        except BaseException:
            slot.stop()
            raise
        finally:
            with suppress(FileNotFoundError):
                shutil.copyfile(slot.log, SERVER_LOG)


def stop_idle_servers() -> None:
    """Free the memory of these GPUs for a run that loads a model itself."""
    for slot in itertools.takewhile(lambda slot: slot.log.exists(), map(_Slot, itertools.count())):
        if in_use := slot.lock("in_use"):
            with in_use:
                slot.stop()


def _start(slot: _Slot, command: list[str], url: str | None, timeout: float) -> Address:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    if (address := _address(url, port)).health() is not None:
        raise Failure(
            f"another server is already listening at {address}. Stop it, or use another port."
        )
    say(
        f"starting {command[0]}; its output goes to {slot.log}, and is copied to {SERVER_LOG} "
        "after the run"
    )
    keeper, deadline = slot.start(command, port), time.monotonic() + timeout
    while address.health() not in _HEALTHY:
        if keeper.poll() is not None or time.monotonic() > deadline:
            say("\n".join(slot.log.read_text(errors="replace").splitlines()[-10:]))
            raise _not_started(keeper.returncode, timeout)
        time.sleep(0.2)
    return address


def _address(url: str | None, port: int) -> Address:
    return Address(url or f"http://127.0.0.1:{port}")


def _not_started(status: int | None, timeout: float) -> Failure:
    if status is None:
        return Failure(
            f"the server did not pass its health check within {timeout:g} s. Raise "
            "server_start_timeout_s."
        )
    return Failure(
        f"the server exited with status {status} during startup. See {SERVER_LOG.absolute()}"
    )
