"""Runs a recipe's program: logs its output, shows its progress, and reports how it ended."""

from __future__ import annotations

import json
import os
import re
import selectors
import signal
import subprocess
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from axs_core.errors import AxsError, ProgramFailed, plain
from axs_core.reporter import Progress, Reporter
from axs_core.store.locks import FileLock

PROGRESS_PREFIX = "::progress "
_TAIL_LINES = 15
_MAX_LINE_BYTES = 1 << 16
_GRACE_SECONDS = 5
_SIGNAL_HINTS = {
    signal.SIGKILL: "The system may have run out of memory, or someone ran kill -9. ",
}

_running: set[subprocess.Popen[bytes]] = set()


@dataclass(frozen=True)
class Program:
    task: str
    argv: Sequence[str]
    directory: str
    environment: Mapping[str, str]
    scrub: Callable[[str], str]
    umask: int = -1  # -1 keeps the umask of this process.

    def run(self, log: TextIO, locks: Sequence[FileLock], reporter: Reporter) -> None:
        """The child inherits the locks, so no second attempt starts beside it if axs is killed."""
        child = self._start(locks)
        tail: deque[str] = deque(maxlen=_TAIL_LINES)
        with supervised(child), _reporting(self.task, reporter):
            for lock in locks:
                lock.name_holder(child.pid)
            for line in map(self.scrub, map(plain, _lines_of(child))):
                if progress := _read_progress(line):
                    reporter.progress(self.task, progress)
                else:
                    tail.append(line)
                    reporter.output(self.task, line)
                    log.write(line + "\n")
                    log.flush()
            status = child.wait()
        if status:
            failure = _failure(self.task, status, log.name)
            if status > 0 and tail:
                failure.message += f": {tail[-1].strip()[:300]}"
            failure.log_tail = "\n".join(tail)
            log.write(f"axs: {failure.message}\n")
            raise failure

    def _start(self, locks: Sequence[FileLock]) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                self.argv,
                cwd=self.directory,
                umask=self.umask,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[lock.descriptor for lock in locks],
            )
        except (OSError, ValueError) as error:
            raise AxsError(
                f"{self.task} cannot start {self.argv[0]}: {getattr(error, 'strerror', error)}",
                "Install it, or correct `run` in the recipe.",
            ) from None


@contextmanager
def supervised(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """Make sure that the child has ended when the block exits, for any reason."""
    _running.add(child)
    try:
        yield
    finally:
        _stop(child)
        _running.discard(child)


@contextmanager
def _reporting(task: str, reporter: Reporter) -> Iterator[None]:
    try:
        yield
    finally:
        reporter.finished(task)


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Stop the child and all its descendants, such as the runs that a submission started."""
    if child.poll() is not None:
        return
    descendants = _descendants(child.pid)
    child.terminate()
    for number in (signal.SIGTERM, signal.SIGKILL):
        for pid in descendants:
            with suppress(OSError):
                os.kill(pid, number)
        deadline = time.monotonic() + _GRACE_SECONDS
        while (descendants or child.poll() is None) and time.monotonic() < deadline:
            time.sleep(0.02)
            descendants = [pid for pid in descendants if _parent_of(pid)]
        child.kill()
    child.wait()


def _descendants(root: int) -> list[int]:
    """Read /proc, since a new process group would cut programs off from the terminal and Ctrl-C."""
    children = defaultdict(list)
    for pid in (int(path.name) for path in Path("/proc").glob("[0-9]*")):
        children[_parent_of(pid)].append(pid)
    found = list(children[root])
    for pid in found:
        found += children[pid]
    return found


def _parent_of(pid: int) -> int | None:
    """Return None if the process has ended."""
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()[:2]
    except (OSError, ValueError):
        return None
    return None if state == b"Z" else int(parent)


def stop_all() -> None:
    """Stop every running program. Only the main thread receives an interrupt, so it calls this."""
    for child in list(_running):
        _stop(child)


def _lines_of(child: subprocess.Popen[bytes]) -> Iterator[str]:
    """Yield output lines until the child exits, even if a descendant keeps the pipe open."""
    assert child.stdout is not None
    pending = b""
    with child.stdout, selectors.DefaultSelector() as selector:
        selector.register(child.stdout, selectors.EVENT_READ)
        reads_after_exit = 0
        while reads_after_exit < 16:  # Enough to empty a full pipe.
            has_ended = child.poll() is not None
            reads_after_exit += has_ended
            if not selector.select(0 if has_ended else 0.2):
                continue
            chunk = os.read(child.stdout.fileno(), 1 << 16)
            if not chunk:
                break
            *lines, pending = re.split(rb"\r\n?|\n", pending + chunk)
            if len(pending) > _MAX_LINE_BYTES:
                lines, pending = [*lines, pending], b""
            yield from (line.decode(errors="replace") for line in lines)
    if pending:
        yield pending.decode(errors="replace")


def _read_progress(line: str) -> Progress | None:
    if line.startswith(PROGRESS_PREFIX):
        with suppress(ValueError, TypeError, OverflowError):
            return Progress(**json.loads(line.removeprefix(PROGRESS_PREFIX)))
    return None


def _failure(task: str, status: int, log_path: str) -> ProgramFailed:
    next_step = f"This step was not cached, so run the query again to retry. The log is {log_path}"
    if status > 0:
        return ProgramFailed(f"{task} failed with exit status {status}", next_step)
    name = next((s.name for s in signal.Signals if s == -status), f"signal {-status}")
    cause = next((hint for number, hint in _SIGNAL_HINTS.items() if number == -status), "")
    return ProgramFailed(f"{task} was killed by {name}", cause + next_step)
