"""Reads conversations in the common formats, and tokenises them with a model's chat template."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from programs.fetch.tokenizer_files import read_json_object
from programs.llm.tokenizers import Tokenizer
from programs.protocol import Failure

Message = dict[str, Any]  # A role and its content, and perhaps tool calls.

_ROLES = {
    **{role: role for role in ("system", "developer", "user", "assistant", "tool")},
    "human": "user",
    "observation": "tool",
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "model"), "assistant"),
}
_NO_TEMPLATE = (
    "has no chat template. Use a chat model, or add chat_template- to send the prompts without a "
    "template."
)
_MARK = "\ue000"  # A private-use character, which no template contains.


def read_messages(turns: Sequence[object]) -> list[Message]:
    """Accept OpenAI's keys (role and content) or ShareGPT's (from and value)."""
    messages = []
    for number, turn in enumerate(turns, 1):
        if not isinstance(turn, dict):
            raise Failure(f"turn {number} is not an object with a role and its content")
        fields = {str(k).strip().lower(): v for k, v in turn.items() if v is not None}
        speaker = fields.pop("role", None) or fields.pop("from", None)
        content = fields.pop("content", fields.pop("value", "" if "tool_calls" in fields else None))
        if (role := _ROLES.get(str(speaker).strip().lower())) is None:
            raise Failure(
                f"the role of turn {number} is {speaker!r}, not system, user or assistant"
            )
        if isinstance(content, list) and all(_is_text_part(part) for part in content):
            content = "".join(part["text"] for part in content)
        if not isinstance(content, str):
            raise Failure(f"the content of turn {number} is missing, or is not text")
        messages.append(fields | {"role": role, "content": content})
    return messages


def split_reply(messages: list[Message]) -> tuple[list[Message], str | None]:
    """Split a conversation into the prompt messages and the assistant's final reply, if any."""
    end = len(messages)
    while end and messages[end - 1]["role"] == "assistant":
        end -= 1
    return messages[:end], messages[end]["content"] if messages[end:] else None


def require_template_in(folder: Path) -> None:
    """Check for a chat template without loading the tokenizer."""
    config = folder / "tokenizer_config.json"
    is_in_config = config.is_file() and read_json_object(config).get("chat_template")
    if not (is_in_config or any(folder.glob("chat_template.*"))):
        raise Failure(f"{folder} {_NO_TEMPLATE}")


class ChatTemplate:
    """The template adds BOS if the model needs it, so the tokenizer must not add another."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        if not tokenizer.chat_template:
            raise Failure(f"the model {_NO_TEMPLATE}")
        self._tokenizer = tokenizer

    def encode(self, messages: list[Message], tools: list[object] | None = None) -> list[int]:
        if self.is_applied_to(messages):
            text, bos = messages[0]["content"], self._tokenizer.bos_token or ""
            text = (
                bos + text.removeprefix(bos) if self._prefix_and_suffix[0].startswith(bos) else text
            )
        else:
            text = self._apply(messages, tools)
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def is_applied_to(self, messages: list[Message]) -> bool:
        """Whether the text is already formatted: it ends with the start of the assistant's turn."""
        ending = self._prefix_and_suffix[1].strip() if len(messages) == 1 else ""
        return bool(ending and messages[0]["content"].rstrip().endswith(ending))

    def _apply(self, messages: list[Message], tools: list[object] | None = None) -> str:
        options = {"tools": tools, "tokenize": False, "add_generation_prompt": True}
        return str(self._tokenizer.apply_chat_template(messages, **options))

    @cached_property
    def _prefix_and_suffix(self) -> list[str]:
        """The text that the template puts before and after a single user message."""
        return list(self._apply([{"role": "user", "content": _MARK}]).partition(_MARK)[::2])


def _is_text_part(part: object) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)
