"""Chooses a sandbox for model-written code, and runs a program in it.

No one sandbox serves every host. Bubblewrap needs user namespaces, which Docker and Ubuntu 24.04
withhold, and Landlock needs Linux 5.13, which many clusters lack. Bubblewrap comes first, since
more programs work in it: they get their own /tmp, /dev/shm and sockets.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from programs.protocol import Caveat, Failure, caveat
from programs.scoring.readable import with_system
from programs.scoring.supervisor import COULD_NOT_START, Job, Limits

Kind = Literal["bubblewrap", "landlock", "none"]
SANDBOXES: tuple[Kind, ...] = ("bubblewrap", "landlock")
LIMITS = Limits(memory_bytes=2 << 30, starts=256, files=256, folder_bytes=256 << 20)
_SCRATCH = "/tmp"  # Where a program in bubblewrap sees its folder.
_SIGNALS_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGINT)
_APPARMOR_SETTING = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# The last is new after a restart, in a new container, and on another host.
_SETTINGS = ("/etc/sysctl.conf", "/etc/sysctl.d", "/etc/apparmor.d", "/proc/sys/kernel/osrelease")


@dataclass(frozen=True)
class Outcome:
    status: int | None  # None if it ran out of time.
    output: bytes

    @property
    def was_killed(self) -> bool:
        """A signal is reported as status 128 + N, except that g++ reports it in a message."""
        statuses = [status for n in _SIGNALS_FROM_OUTSIDE for status in (-n, 128 + n)]
        compiler_was_killed = self.status == 1 and b"signal terminated program" in self.output
        return self.status in statuses or compiler_was_killed

    @property
    def error_summary(self) -> str:
        lines = self.output.decode(errors="replace").strip().splitlines()
        summary = next(
            (line for line in lines if "error" in line.lower()), lines[-1] if lines else ""
        )
        return summary.strip()[:160] or f"exit status {self.status}"


class CannotStart(Failure):
    """The sandbox failed before the program began, so this says nothing about the program."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"the sandbox could not start a program: {cause}.")
        self.cause = cause


def run(
    kind: Kind,
    command: list[str],
    folder: Path,
    seconds: float,
    environment: dict[str, str],
    readable: Iterable[str] = (),
    limits: Limits = LIMITS,
) -> Outcome:
    paths = [] if kind == "none" else with_system(readable)
    scratch = _SCRATCH if kind == "bubblewrap" else str(folder)
    home = {} if kind == "none" else {"HOME": scratch}
    job = Job(
        command=_in_bubblewrap(command, folder, paths) if kind == "bubblewrap" else command,
        folder=str(folder),
        environment=environment | {"TMPDIR": scratch} | home,
        cpu_seconds=int(seconds) * 4 + 1,
        limits=limits,
        sandbox=kind,
        readable=paths,
    )
    python, programs = os.environ.get("AXS_PYTHON", sys.executable), Path(__file__).parents[1]
    with (
        tempfile.TemporaryFile() as output,
        subprocess.Popen(
            [python, programs, "scoring.supervisor"],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as supervisor,
    ):
        status, complaint = None, b""
        try:
            with suppress(subprocess.TimeoutExpired):
                complaint = supervisor.communicate(json.dumps(job).encode(), seconds)[1].strip()
                status = supervisor.returncode
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(supervisor.pid, signal.SIGKILL)
        if status == COULD_NOT_START and complaint:
            raise CannotStart(complaint.splitlines()[-1].decode(errors="replace"))
        output.seek(0)
        return Outcome(status, output.read())


def first_working(kinds: Iterable[Kind] = SANDBOXES) -> Kind | None:
    return next((kind for kind in kinds if not fault_of(kind)), None)


def obstacle(kinds: tuple[Kind, ...] = SANDBOXES) -> str | None:
    """Why none of these sandboxes works, and how to get one on this host. None if one works."""
    if first_working(kinds):
        return None
    return f"{'; '.join(f'{kind}: {fault_of(kind)}' for kind in kinds)}. {_advice()}"


def unavailable_error(obstacle: str) -> Failure:
    return Failure(f"this needs a sandbox, but none works here: {obstacle}.")


def watching(message: str, commands: Iterable[str] = ()) -> Caveat:
    """A caveat that makes the score stale once a sandbox may be available."""
    return caveat(message, paths=_SETTINGS, commands=["bwrap", *commands])


@cache
def fault_of(kind: Kind) -> str | None:
    if kind == "bubblewrap" and not _bwrap():
        return "bwrap is not on PATH"
    with tempfile.TemporaryDirectory(prefix="axs-") as scratch:
        try:
            outcome = run(kind, ["/bin/sh", "-c", ":"], Path(scratch), 60, {})
        except CannotStart as error:
            return error.cause.removeprefix("OSError: ")
    return None if outcome.status == 0 else outcome.error_summary.rstrip(".")


def _advice() -> str:
    steps = [] if _bwrap() else ["install bubblewrap (apt-get install bubblewrap)"]
    if _APPARMOR_SETTING.exists() and _APPARMOR_SETTING.read_text().strip() == "1":
        steps.append(
            f"put kernel.{_APPARMOR_SETTING.name}=0 in a new file in /etc/sysctl.d, and run "
            "`sysctl --system`"
        )
    if any(map(os.path.exists, ("/.dockerenv", "/run/.containerenv"))):
        steps.append(
            "start the container with --security-opt for each of seccomp=unconfined, "
            "apparmor=unconfined and systempaths=unconfined"
        )
    if sys.platform != "linux":
        steps = ["score on Linux"]
    default = "allow user namespaces (user.max_user_namespaces, in a new file in /etc/sysctl.d)"
    return f"To get one, {', and '.join(steps) or default}"


@cache
def _bwrap() -> str | None:
    return (found := shutil.which("bwrap")) and os.path.abspath(found)


def _in_bubblewrap(command: list[str], folder: Path, readable: list[str]) -> list[str]:
    return [
        _bwrap() or "bwrap",
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--bind", str(folder), _SCRATCH, "--chdir", _SCRATCH),
        *("--proc", "/proc", "--dev", "/dev", "--bind", str(folder), "/dev/shm"),
        *(word for path in readable for word in ("--ro-bind", path, path)),
        *(word for path in ("/proc", "/dev", "/") for word in ("--remount-ro", path)),
        "--",
        *command,
    ]
