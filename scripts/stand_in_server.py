"""A completions server on uvicorn, as vLLM's is, that gives stand_in_data.py's responses.

    python scripts/stand_in_server.py RESPONSES TOKENIZER PORT SLOTS TPOT_MS

It works on SLOTS requests at a time. After a response's first token it sends 32 in each event, so
that one core can serve long responses as fast as a node of GPUs.
"""

from __future__ import annotations

import asyncio
import pickle
import resource
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import uvicorn
from tokenizers import Tokenizer

TTFT_S = 0.1
_TOKENS_IN_AN_EVENT = 32
Message = dict[str, Any]


@dataclass(frozen=True)
class Responses:
    prose: list[int]
    texts: list[str]  # By token id.
    end_id: int
    by_prompt: dict[int, tuple[int, int, list[int]]]  # A range of the prose, and an ending.

    def to(self, prompt: list[int]) -> list[int]:
        start, end, ending = self.by_prompt.get(key_of(prompt), (1, 16, []))
        return [*self.prose[start:end], *ending, self.end_id]


def key_of(prompt: list[int]) -> int:
    return hash((len(prompt), *prompt[-32:]))


@dataclass(frozen=True)
class Application:
    responses: Responses
    tokenizer: Any
    slots: asyncio.Semaphore
    tpot_s: float

    async def __call__(
        self,
        scope: Message,
        receive: Callable[[], Awaitable[Message]],
        send: Callable[[Message], Awaitable[None]],
    ) -> None:
        async def write(content: bytes, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": content, "more_body": more})

        async def write_event(**event: Any) -> None:
            await write(b"data: %s\n\n" % msgspec.json.encode(event))

        body = b""
        while (message := await receive()).get("more_body"):
            body += message["body"]
        await send({"type": "http.response.start", "status": 200, "headers": []})
        if scope["method"] == "GET":
            await write(b'{"data": [{"id": "stand-in"}], "version": "1"}', more=False)
            return
        request = msgspec.json.decode(body + message["body"])
        if isinstance(prompt := request.pop("prompt"), str):
            prompt = self.tokenizer.encode(prompt).ids
        ids, prompt_tokens = self.responses.to(prompt)[: request["max_tokens"]], len(prompt)
        del body, message, prompt  # Thousands of requests may be waiting for a slot.
        async with self.slots:
            clock = asyncio.get_running_loop().time
            first_at, start = clock() + TTFT_S, 0
            for end in (*range(1, len(ids), _TOKENS_IN_AN_EVENT), len(ids)):
                await asyncio.sleep(first_at + (end - 1) * self.tpot_s - clock())
                text = "".join(map(self.responses.texts.__getitem__, ids[start:end]))
                await write_event(choices=[{"text": text, "token_ids": ids[start:end]}])
                start = end
        await write_event(
            choices=[{"finish_reason": "stop" if ids[-1] == self.responses.end_id else "length"}],
            usage={"prompt_tokens": prompt_tokens, "completion_tokens": len(ids)},
        )
        await write(b"data: [DONE]\n\n", more=False)


def main() -> None:
    responses, tokenizer, port, slots, tpot_ms = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    application = Application(
        pickle.loads(Path(responses).read_bytes()),
        Tokenizer.from_file(f"{tokenizer}/tokenizer.json"),
        asyncio.Semaphore(int(slots)),
        float(tpot_ms) / 1000,
    )
    uvicorn.run(application, port=int(port), lifespan="off", log_level="warning")


if __name__ == "__main__":
    main()
