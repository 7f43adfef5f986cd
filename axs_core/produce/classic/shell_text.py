"""Keeps a query's values from being run as shell code.

Classic entries build a command by pasting values into text, through formulas that cannot be told to
quote. So the finished command is inspected instead: wherever a special character of a value has
landed, the quotes around it must make it harmless.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from axs_core.errors import AxsError
from axs_core.language.query import Query

# What the shell acts on: outside quotes, inside double quotes, and inside single quotes.
_ACTIVE = {"": "#;&|<>()$`\\\"'\n", '"': '$`\\"', "'": "'"}
_CONTEXT = 3  # A formula may have cut or recased a value, so only this much around each is sought.


def refuse_values_as_code(command: str, queries: Iterable[Query]) -> None:
    quoting = _quoting(command)
    for query in queries:
        for key, value in query.values.items():
            if key.startswith("shell_cmd"):
                continue  # There, a command is what was asked for.
            for text in _texts(value):
                if character := _active_character(text, command, quoting):
                    raise AxsError(
                        f"the value of {key} holds {character!r}, which the shell would act on "
                        "where this entry's command puts it, so the command was not run",
                        "Use another value, or have the entry give its command as a list.",
                    )


def _active_character(text: str, command: str, quoting: list[str]) -> str | None:
    for index, character in enumerate(text):
        if character not in _ACTIVE[""]:
            continue
        before, after = text[max(index - _CONTEXT, 0) : index], text[index + 1 :][:_CONTEXT]
        sides = [f"(?<={re.escape(before)})"] if before else []
        sides += [f"(?=.{re.escape(after)})"] if after else []
        at_a_word_start = r"(?<!\S)" if character == "#" else ""  # Only there is it a comment.
        pattern = f"(?is)(?:{'|'.join(sides)}){at_a_word_start}{re.escape(character)}"
        if any(character in _ACTIVE[quoting[m.start()]] for m in re.finditer(pattern, command)):
            return character
    return None


def _quoting(command: str) -> list[str]:
    """For each character, the quote that is open when the shell reaches it."""
    states, quote, is_escaped = [], "", False
    for character in command:
        states.append("'" if is_escaped else quote)
        if is_escaped:
            is_escaped = False
        elif character == "\\" and quote != "'":
            is_escaped = True
        elif character in "'\"" and quote in ("", character):
            quote = "" if quote else character
    # Inside $(...) or backticks quoting starts afresh, and sh -c and eval read their text again.
    restarts = re.finditer(r"\$\(|`|\beval\b|sh['\"]?\s+-\w*c\b", command)
    restart = next((match.end() for match in restarts if states[match.start()] != "'"), len(states))
    return states[:restart] + [""] * len(states)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for item in (
        value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    ):
        yield from _texts(item)
