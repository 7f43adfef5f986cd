"""Sends each sample to the server, and holds what comes back against the server's own counts."""

from __future__ import annotations

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from programs.endpoint.client import Client
from programs.endpoint.dialect import Dialect, spell_the_same
from programs.llm.system import OnTokens, Prompt
from programs.protocol import Failure

_TOLERATED_DRIFT = 0.05  # Text can be tokenised in more than one way.


@dataclass
class _Reply:
    ids: list[int] = field(default_factory=list)
    text: str = ""
    finish_reason: str | None = None  # None if we hung up, at the prompt's stop.
    usage: dict[str, Any] = field(default_factory=dict)


class Endpoint:
    """The work is on threads, which call back. So it is idle, unless it has a failure to raise."""

    def __init__(
        self, client: Client, dialect: Dialect, tokenizer: Any, lengths: range, concurrency: int
    ) -> None:
        self.dialect = dialect
        self.counts: Counter[str] = Counter()
        self._client = client
        self._tokenizer = tokenizer
        self._lengths = lengths
        self._threads = ThreadPoolExecutor(concurrency)
        self._counting = threading.Lock()
        self._failures: list[BaseException] = []

    @property
    def generated_tokens(self) -> int:
        return self.counts["tokens"]

    @property
    def is_idle(self) -> bool:
        return not self._failures

    def step(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        raise self._failures[0]

    def submit(self, prompt: Prompt, on_first_token: OnTokens, on_finish: OnTokens) -> None:
        def work() -> None:
            try:
                if not self._failures:
                    on_finish(self.complete(prompt, self._lengths, on_first_token))
            except BaseException as failure:
                self._failures.append(failure)

        self._threads.submit(work)

    def complete(self, prompt: Prompt, lengths: range, on_first_token: OnTokens) -> list[int]:
        reply = self._receive(prompt, lengths, on_first_token)
        self._require_whole(prompt, reply, lengths[-1])
        counted = reply.usage.get("completion_tokens")
        # llama.cpp leaves out ids that end inside a character.
        has_all_ids = len(reply.ids) == counted or (
            bool(reply.ids) and spell_the_same(reply.ids, reply.text, self._tokenizer)
        )
        tokens = reply.ids if has_all_ids else self._encode(reply.text)
        end = self._tokenizer.eos_token_id
        if reply.finish_reason == "stop" and len(tokens) != counted and tokens[-1:] != [end]:
            tokens = [*tokens, end]
        if has_all_ids and counted not in (None, len(tokens)):
            raise Failure(f"the server counted {counted} tokens in a response of {len(tokens)}.")
        if not tokens:
            raise Failure("the server finished a response that has no token at all.")
        made = counted or len(tokens)
        if len(lengths) == 1 and reply.finish_reason == "stop" and made < lengths[0]:
            raise Failure(
                f"the server gave {made} tokens for {lengths[0]}. It must honour ignore_eos."
            )
        if not (reply.ids or reply.text):
            on_first_token(tokens[:1])
        with self._counting:
            self.counts.update(tokens=len(tokens), samples=1, retokenised=not has_all_ids)
            details = reply.usage.get("prompt_tokens_details") or {}
            self.counts.update(reused=details.get("cached_tokens") or 0)
            if counted is not None:
                self.counts.update(checked=1, ours=len(tokens), theirs=counted)
        return tokens

    def require_agreeing_counts(self) -> None:
        ours, theirs = self.counts["ours"], self.counts["theirs"]
        if abs(ours - theirs) > _TOLERATED_DRIFT * theirs + self.counts["retokenised"]:
            raise Failure(
                f"the server counted {theirs} tokens in text that has {ours} here, so every token "
                "figure would be wrong. Name its model's tokenizer with tokenizer_path=."
            )

    def _receive(self, prompt: Prompt, lengths: range, on_first_token: OnTokens) -> _Reply:
        sent = prompt.tokens if self.dialect.takes_ids else self._text_of(prompt)
        body = self.dialect.body(sent, lengths[0], lengths[-1], prompt.sampling)
        reply = _Reply()
        for event in self._client.stream(body):
            if not (reply.ids or reply.text) and (event.ids or event.text):
                on_first_token((event.ids or self._encode(event.text))[:1])
            reply.text += event.text
            reply.usage = event.usage or reply.usage
            reply.finish_reason = event.finish_reason or reply.finish_reason
            # The stop is ours to find: servers cut it off, and the rules keep it in the response.
            for token in event.ids:
                reply.ids.append(token)
                if prompt.is_stopped_by(reply.ids):
                    return _Reply(reply.ids, _up_to(prompt.stop_texts, reply.text))
            if not self.dialect.gives_ids and any(stop in reply.text for stop in prompt.stop_texts):
                return _Reply([], _up_to(prompt.stop_texts, reply.text))
        return reply

    def _text_of(self, prompt: Prompt) -> str:
        has_bos = prompt.tokens[0] == self._tokenizer.bos_token_id
        tokens = prompt.tokens[1:] if has_bos and self.dialect.adds_bos else prompt.tokens
        return str(self._tokenizer.decode(tokens))

    def _require_whole(self, prompt: Prompt, reply: _Reply, most: int) -> None:
        if reply.finish_reason not in (None, "stop", "length"):
            raise Failure(f"the server ended a response with {reply.finish_reason!r}.")
        sent = len(prompt.tokens)
        read = reply.usage.get("prompt_tokens", sent)
        if abs(read - sent) > (0 if self.dialect.takes_ids else 3 + _TOLERATED_DRIFT * sent):
            raise Failure(
                f"the server read {read} tokens of a prompt of {sent}. Raise its context."
            )
        made = reply.usage.get("completion_tokens", most)
        if (most_made := max(made, len(reply.ids))) > most:
            raise Failure(f"the server gave {most_made} tokens, where max_tokens was {most}.")
        if reply.finish_reason == "length" and made < most:
            raise Failure(
                f"the server cut a response at {made} of {most} tokens, after a prompt of {sent}. "
                "Raise its context (for llama-server, -c is the total over all slots)."
            )

    def _encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False))


def _up_to(stops: tuple[str, ...], text: str) -> str:
    return min(("".join(text.partition(stop)[:2]) for stop in stops), key=len, default=text)
