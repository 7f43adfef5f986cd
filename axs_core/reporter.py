"""Writes notes, warnings, program output and progress to stderr. Results are printed elsewhere."""

from __future__ import annotations

import os
import re
import sys
import time

from axs_core.errors import AxsError, UsageError, plain

STRICT_VARIABLE = "AXS_STRICT"
PLAIN_PROGRESS_SECONDS = 10
_MAX_WARNINGS_SHOWN = 50
# A program's warning, or that of a nested axs, after the names of any tasks that passed it on.
_WARNING_IN_OUTPUT = r"(?:^| \| )(?:axs: )?warning: (.*)"
_INDENT_IN_OUTPUT = r"(?:^| \| )  "


class Progress:
    """How far one production has come."""

    __slots__ = ("detail", "done", "seconds_left", "total", "unit")

    def __init__(
        self,
        done: float,
        total: float | None = None,
        unit: str = "",
        detail: str = "",
        seconds_left: float | None = None,
    ) -> None:
        self.done = float(done)
        self.total = float(total) if total else None
        self.unit = str(unit)
        self.detail = str(detail)
        self.seconds_left = None if seconds_left is None else int(seconds_left)

    def __str__(self) -> str:
        amounts = [self.done] if self.total is None else [self.done, self.total]
        if self.unit == "bytes":
            count = " of ".join(map(format_size, amounts))
        else:
            count = f"{'/'.join(f'{amount:.0f}' for amount in amounts)} {self.unit}".rstrip()
        left = "" if self.seconds_left is None else f"{format_duration(self.seconds_left)} left"
        return plain(", ".join(filter(None, [count, self.detail, left])))


class Reporter:
    """Writes plain lines to stderr. Any thread may call it."""

    def __init__(self, quiet: bool = False, strict: bool = False) -> None:
        self.quiet = quiet
        self.strict = strict
        self._printed: set[str] = set()
        self._shows_warning: dict[str, bool] = {}  # For each task that is in the middle of one.
        self._progress_shown_at: dict[str, float] = {}

    def note(self, message: str) -> None:
        """Print a status message, unless --quiet was given."""
        if not self.quiet:
            self._write(f"axs: {message}")

    def note_once(self, message: str) -> None:
        if self._is_new(message):
            self.note(message)

    def warn(self, message: str) -> None:
        """Print a warning, even with --quiet. The same warning is printed only once."""
        first, *rest = map(str.strip, message.strip().split("\n"))
        if self._is_new(first):
            # The indent tells an outer axs that these lines are part of the warning.
            self._write("\n  ".join([f"axs: warning: {first}", *rest]))

    def warn_or_fail(self, *messages: str) -> None:
        """Warn that the answer may be wrong or incomplete.

        In strict mode, raise an error instead.
        """
        shown = list(dict.fromkeys(messages))
        if len(shown) > _MAX_WARNINGS_SHOWN:
            shown[_MAX_WARNINGS_SHOWN:] = [
                f"and {len(shown) - _MAX_WARNINGS_SHOWN} similar messages"
            ]
        if self.strict and shown:
            raise AxsError("\n".join(shown), "In strict mode, that is an error.")
        for message in shown:
            self.warn(message)

    def output(self, task: str, line: str) -> None:
        """Print a line of a program's output, prefixed with the name of its task.

        A warning is treated like those of axs itself, however deep the program that gave it.
        """
        if warning := re.search(_WARNING_IN_OUTPUT, line):
            self._shows_warning[task] = self._is_new(warning[1].strip())
        elif not re.search(_INDENT_IN_OUTPUT, line):
            self._shows_warning.pop(task, None)
        if self._shows_warning.get(task, not self.quiet):
            self._write(f"{task} | {line}")

    def progress(self, task: str, progress: Progress) -> None:
        now = time.monotonic()
        if now - self._progress_shown_at.get(task, -PLAIN_PROGRESS_SECONDS) >= (
            PLAIN_PROGRESS_SECONDS
        ):
            self._progress_shown_at[task] = now
            self.output(task, str(progress))

    def finished(self, task: str) -> None:
        """Stop showing the task's progress. This is called whether or not the task succeeded."""
        self._progress_shown_at.pop(task, None)
        self._shows_warning.pop(task, None)

    def _is_new(self, message: str) -> bool:
        # All that is made from a provisional result is provisional for the same reason.
        gist = message.rpartition(" is provisional: ")[2]
        is_new = gist not in self._printed
        self._printed.add(gist)
        return is_new

    def _write(self, line: str) -> None:
        try:
            sys.stderr.write(plain(line) + "\n")
            sys.stderr.flush()
        except OSError:
            self.quiet = True  # A closed terminal must not end a run of several days.


def strict_by_default() -> bool:
    value = os.environ.get(STRICT_VARIABLE, "").strip().lower()
    if value not in ("1", "true", "yes", "on", "", "0", "false", "no", "off"):
        raise UsageError(f"{STRICT_VARIABLE} must be 1 or 0, not {value!r:.50}")
    return value in ("1", "true", "yes", "on")


def format_size(size: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} TB"


def format_duration(seconds: float) -> str:
    minutes, seconds = divmod(max(int(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d {hours % 24}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"
