"""Runs a recipe's check or probe: a short command that reads the request and prints an answer."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from axs_core.errors import AxsError

_SECONDS_ALLOWED = 120


class Declined(AxsError):
    """The command exited with a non-zero status. The message is what it wrote to stderr."""


def inquire(
    what: str,
    argv: list[str],
    request: str,
    scrub: Callable[[str], str],
    variables: dict[str, str] | None = None,
) -> str:
    """Return the command's stdout, unscrubbed. `what` names the command in messages."""
    try:
        done = subprocess.run(
            argv,
            input=request,
            env=os.environ | (variables or {}),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS_ALLOWED,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise AxsError(scrub(f"{what} did not run: {error}")) from None
    if done.returncode:
        raise Declined(scrub(done.stderr.strip()) or f"exit status {done.returncode}")
    return done.stdout
