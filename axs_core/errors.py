"""The errors that axs explains to the user. cli/main.py prints all of them."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

# A control sequence, such as a colour; a command, such as setting the title; any other escape.
_ESCAPE = r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[]P^_X][^\a\x1b\n]*(?:\a|\x1b\\)|\x1b[ -/]*[0-~]"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


class AxsError(Exception):
    """A failure with its cause and, where one is known, the next step."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return plain(f"{self.message}\n{self.hint}" if self.hint else self.message)


class UsageError(AxsError):
    """The command, query or value is malformed, so retrying it unchanged cannot work."""

    exit_status = 2


class Missing(AxsError, KeyError):
    """A parameter or path has no value. It is a KeyError so that `entry[name]` acts as a dict."""


class MissingParent(AxsError):
    """An entry inherits from one that is in no attached collection."""


class NoAnswer(AxsError):
    """A search found nothing. Formulas see None; a command that ends here exits with 1."""


class Outdated(AxsError):
    """The result that would answer is stale or damaged, and is not being made again."""


class ProgramFailed(AxsError):
    """A recipe's program failed or was killed. `log_tail` holds its last lines of output."""

    log_tail = ""


def plain(text: str) -> str:
    """Make text safe for a terminal: drop its escapes, and spell out other control characters."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    text = re.sub(_ESCAPE, "", text).replace("\r\n", "\n")
    return re.sub(_CONTROL, lambda control: ascii(control[0])[1:-1], text)


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suggestion to use as a hint, or nothing if no known word is close."""
    from difflib import get_close_matches

    folded = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold(), folded, n=1)
    return f"Did you mean {folded[close[0]]}?" if close else ""
