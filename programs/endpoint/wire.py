"""Parses the server-sent events of a completion or chat stream. It does no I/O or timing."""

from __future__ import annotations

from array import array
from typing import Annotated

import msgspec

from programs.endpoint.messages import Job, Reply, Usage

LONGEST_LINE = 16 << 20
_TokenId = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


class _Function(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: str | None = None


class _ToolCall(msgspec.Struct, gc=False):
    function: _Function | None = None


class _Delta(msgspec.Struct, gc=False):
    content: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Token(msgspec.Struct, gc=False):
    id: _TokenId | None = None


class _Logprobs(msgspec.Struct, gc=False):
    content: list[_Token] | None = None


class _Choice(msgspec.Struct, gc=False):
    text: str | None = None
    delta: _Delta | None = None
    token_ids: list[_TokenId] | None = None
    logprobs: _Logprobs | None = None  # llama.cpp returns token ids only here.
    finish_reason: str | None = None


class _Event(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    system_fingerprint: str | None = None
    error: object = None


_decode = msgspec.json.Decoder(_Event).decode


class Transcript:
    """Builds a Reply from the bytes of a stream, however they are split into chunks."""

    __slots__ = (
        "_job",
        "_pending",
        "_tail",
        "first",
        "has_ended",
        "has_last_token",
        "ids",
        "reply",
        "text",
    )

    def __init__(self, job: Job, reply: Reply) -> None:
        self._job = job
        self._pending = b""
        self._tail = ""  # The end of the text so far, in which a stop sequence could have begun.
        self.reply = reply
        # As Python objects, the tokens of thousands of long responses would take gigabytes.
        self.ids, self.text = array("i"), bytearray()
        # The ids and text of the first event that held a token.
        self.first: tuple[list[int], str] = ([], "")
        self.has_last_token = self.has_ended = False

    def feed(self, data: bytes) -> None:
        *lines, self._pending = (self._pending + data).split(b"\n")
        for line in lines:
            if len(line) > 6 and not self.has_ended:
                self._read_line(line)
        if len(self._pending) > LONGEST_LINE:
            self._fail(f"sent a line of over {LONGEST_LINE >> 20} MB".encode())

    def _read_line(self, line: bytes) -> None:
        if not line.startswith(b"data:"):
            if line.startswith(b"error:"):
                self._fail(b"sent an error: " + line[6:])
            return
        try:
            event = _decode(line[5:])
        except (msgspec.DecodeError, UnicodeError):
            if line[5:].strip() == b"[DONE]":
                self.has_ended = True
            elif line[5:].strip():
                self._fail(b"sent an event that is not a completion: " + line[5:])
            return
        if event.choices:
            self._read_choice(event.choices[0])
        if event.usage is not None:
            self.reply.usage = event.usage
        if event.system_fingerprint is not None:
            self.reply.fingerprint = event.system_fingerprint
        if event.error is not None:
            self._fail(b"sent an error: " + line[5:])

    def _read_choice(self, choice: _Choice) -> None:
        job, reply, text, ids = self._job, self.reply, choice.text, choice.token_ids
        if choice.delta is not None:
            text = self._text_of(choice.delta)
        if not ids and choice.logprobs and choice.logprobs.content:
            ids = [token.id for token in choice.logprobs.content if token.id is not None]
        if choice.finish_reason:
            reply.finish_reason, self.has_last_token = choice.finish_reason, True
        if not (text or ids):
            return
        if not reply.events:
            self.first = ids or [], text or ""
        reply.events += 1
        if text:
            self.text += text.encode()
        if ids:
            self.ids.fromlist(ids)
            if len(self.ids) >= job.max_tokens or ids[-1] in job.end_ids:
                self.has_last_token = True
        if job.stop_texts or job.stop_ids:
            self._look_for_stop(text or "", len(ids or ()))

    def _text_of(self, delta: _Delta) -> str | None:
        thought = delta.reasoning or delta.reasoning_content
        if not (thought or delta.tool_calls):
            return delta.content
        self.reply.has_reasoning = True
        functions = (call.function for call in delta.tool_calls or () if call.function)
        calls = "".join(f"{f.name or ''}{f.arguments or ''}" for f in functions)
        return f"{thought or ''}{delta.content or ''}{calls}"

    def _look_for_stop(self, text: str, new_ids: int) -> None:
        """Detect stop sequences in the client.

        A server would strip the stop sequence, but MLPerf's rules keep it in the response.
        """
        job, ids = self._job, self.ids
        self._tail += text
        if len(ids) == 1:
            return  # Never stop at the first token: LoadGen logs an error for a one-token response.
        ends = range(len(ids) - new_ids + 1, len(ids) + 1)
        is_found = any(
            ids[end - len(stop) : end].tolist() == stop for stop in job.stop_ids for end in ends
        )
        if is_found or any(stop in self._tail for stop in job.stop_texts):
            self.reply.was_stopped = self.has_ended = True
        self._tail = self._tail[-max(map(len, job.stop_texts), default=1) :]

    def _fail(self, cause: bytes) -> None:
        self.reply.error, self.has_ended = cause[:2000].decode(errors="replace"), True
