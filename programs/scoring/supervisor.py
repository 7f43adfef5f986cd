"""Runs one program, and holds it to its limits on memory, processes and files.

The job arrives on stdin, and the program's output goes to stdout. This process leads the program's
process group, and its caller kills that group afterwards. It runs in axs's own interpreter.
"""

from __future__ import annotations

import json
import os
import resource
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from typing import NoReturn, TypedDict

COULD_NOT_START = 125  # The cause is then on stderr, which the program cannot write to.
_FILE_BYTES = 64 << 20
_SECONDS_BETWEEN_COUNTS = 0.05
_THREADS_PER_WORKER = 32


class Limits(TypedDict):
    memory_bytes: int
    starts: int  # How many processes and threads the program may start, in all.
    files: int  # How many it may add to its folder.
    folder_bytes: int


class Job(TypedDict):
    command: list[str]
    folder: str
    environment: dict[str, str]
    cpu_seconds: int
    limits: Limits
    sandbox: str  # With bubblewrap, the command already starts with bwrap.
    readable: list[str]


def main() -> None:
    try:
        _supervise(json.load(sys.stdin))
    except Exception:
        traceback.print_exc()
        os._exit(COULD_NOT_START)


def _supervise(job: Job) -> NoReturn:
    files, size = _usage(job["folder"], sys.maxsize)
    most = files + job["limits"]["files"], size + job["limits"]["folder_bytes"]
    ours, theirs = socket.socketpair()
    if not (child := os.fork()):
        _become_program(job, theirs)
    theirs.close()
    if listeners := socket.recv_fds(ours, 1, 1)[1]:
        from programs.scoring.restrictions import answer_calls

        arguments = listeners[0], job["limits"]["starts"]
        threading.Thread(target=answer_calls, args=arguments, daemon=True).start()
    threading.Thread(target=_watch, args=(job["folder"], *most), daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    _fail_if_overfull(job["folder"], *most)
    os._exit(status if status >= 0 else 128 - status)


def _become_program(job: Job, supervisor: socket.socket) -> NoReturn:
    os.chdir(job["folder"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, _FILE_BYTES)
    _lower(resource.RLIMIT_CPU, job["cpu_seconds"])
    # Not the address space, since node reserves far more than it uses.
    _lower(resource.RLIMIT_DATA, job["limits"]["memory_bytes"])
    if (listener := _restrict(job)) is not None:
        socket.send_fds(supervisor, [b"."], [listener])
    os.dup2(1, 2)
    try:
        os.execvpe(job["command"][0], job["command"], job["environment"])
    except OSError as error:
        os.write(1, f"{job['command'][0]}: {error.strerror}\n".encode())
        os._exit(127)


def _restrict(job: Job) -> int | None:
    """Return the file descriptor on which the kernel asks whether a call may go ahead, if any."""
    if job["sandbox"] == "landlock":
        from programs.scoring import restrictions

        return restrictions.confine(job["folder"], job["readable"])
    if job["sandbox"] == "bubblewrap":
        # Seccomp needs Linux 5.7 here, and would stop a setuid bwrap from working.
        with suppress(ImportError, OSError):
            from programs.scoring import restrictions

            if not os.stat(job["command"][0]).st_mode & 0o4000:
                return restrictions.count_starts()
    # This limit covers all the user's threads, including those of the other workers.
    if threads := _threads_of_user():
        room = job["limits"]["starts"] + _THREADS_PER_WORKER * (os.cpu_count() or 1)
        _lower(resource.RLIMIT_NPROC, threads + room)
    return None


def _lower(kind: int, limit: int) -> None:
    if not 0 <= resource.getrlimit(kind)[0] < limit:
        with suppress(ValueError, OSError):  # macOS refuses some limits.
            resource.setrlimit(kind, (limit, limit))


def _threads_of_user() -> int:
    count = 0
    for name in filter(str.isdecimal, os.listdir("/proc") if sys.platform == "linux" else ()):
        with suppress(OSError):
            if os.stat(f"/proc/{name}").st_uid == os.getuid():
                count += len(os.listdir(f"/proc/{name}/task"))
    return count


def _watch(folder: str, files: int, size: int) -> None:
    scorer = os.getppid()
    while os.getppid() == scorer:
        time.sleep(_SECONDS_BETWEEN_COUNTS)
        _fail_if_overfull(folder, files, size)
    os.killpg(0, signal.SIGKILL)


def _fail_if_overfull(folder: str, files: int, size: int) -> None:
    with suppress(OSError):  # A folder that cannot be listed could hide any amount.
        found, used = _usage(folder, files)
        if found <= files and used <= size:
            return
    with suppress(OSError):
        os.write(1, b"error: the program wrote too many files, or too much\n")
    os._exit(1)


def _usage(top: str, enough: int) -> tuple[int, int]:
    """The number of files and folders under `top`, and their size. It stops beyond `enough`."""
    count, size, folders = 0, 0, [top]
    for folder in folders:
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
            for entry in entries:
                if (count := count + 1) > enough:
                    return count, size
                with suppress(FileNotFoundError):
                    size += entry.stat(follow_symlinks=False).st_size
                folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
    return count, size
