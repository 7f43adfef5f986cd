"""What passes between the main process and its workers. Times are of the monotonic clock."""

from __future__ import annotations

import msgspec

UNREACHABLE = "cannot be reached"  # How a reply's error starts if no connection was made.


class Route(msgspec.Struct):
    """How a worker reaches the server. It is the first message that it gets."""

    host: str
    port: int
    is_tls: bool
    certificates: str | None
    proxy: tuple[str, int] | None
    tunnel_request: bytes  # For the proxy, if the connection has to pass through it unread.
    read_timeout: float


class Job(msgspec.Struct, array_like=True, gc=False):
    id: int
    request: bytes  # As it goes over the wire.
    most_tokens: int
    end_ids: list[int]
    stop_texts: list[str]
    stop_ids: list[list[int]]


class Usage(msgspec.Struct, gc=False):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: dict[str, object] | None = None


class FirstToken(msgspec.Struct, array_like=True, tag=0, gc=False):
    id: int
    at: float
    ids: list[int]
    text: str


class Reply(msgspec.Struct, array_like=True, tag=1, gc=False):
    """It is sent at the last token, and again, as final, if more of the stream follows that."""

    id: int
    started_at: float
    is_final: bool = False
    ids: list[int] = []
    text: str = ""
    finish_reason: str | None = None
    usage: Usage | None = None
    fingerprint: str | None = None
    has_reasoning: bool = False  # Or tool calls: the server may have cut their markup out.
    was_stopped: bool = False  # We hung up, at one of the prompt's stops.
    status: int = 0
    error: str | None = None
    events: int = 0  # Those that held tokens.
    reads: int = 0  # The same, of the socket.
    first_at: float = 0
    last_at: float = 0
    reported_at: float = 0
    # How far the worker's loop was behind at those times, which is how late they may be.
    first_lag: float = 0
    last_lag: float = 0
    cpu_seconds: float = 0  # Of the worker, so far.


def framed(message: msgspec.Struct) -> bytes:
    content = msgspec.msgpack.encode(message)
    return len(content).to_bytes(4) + content


def take_frames(buffer: bytearray) -> list[bytearray]:
    """The whole ones, which are removed from the buffer."""
    frames, start = [], 0
    while (end := start + 4 + int.from_bytes(buffer[start : start + 4])) <= len(buffer):
        frames.append(buffer[start + 4 : end])
        start = end
    del buffer[:start]
    return frames
