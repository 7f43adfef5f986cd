"""Finds out, by trying, what a server understands beyond the common protocol."""

from __future__ import annotations

import uuid
from dataclasses import asdict, dataclass, replace
from typing import Any

from programs.endpoint.client import Client, Event, Refusal
from programs.llm.system import Sampling
from programs.protocol import Failure

# Tokenizers differ widely on it, and a model goes on with it in plain ASCII.
PROBE_TEXT = "Zürich's 1234567 antidisestablishmentarians counted: one, two, three, four, five,"
_SPECIAL_TOKENS_ADDED = 2  # At most, by a server that tokenises text itself.
_BAD_REQUEST = (400, 422)


@dataclass(frozen=True)
class Dialect:
    model: str
    takes_extras: bool = True
    takes_ids: bool = False
    gives_ids: bool = False
    needs_logprobs: bool = False  # llama.cpp gives ids only with those.
    adds_bos: bool = True  # To a prompt that comes as text.

    def body(
        self, prompt: str | list[int], fewest: int, most: int, sampling: Sampling | None = None
    ) -> dict[str, Any]:
        body: dict[str, Any] = {"model": self.model, "prompt": prompt, "max_tokens": most}
        body |= {"temperature": 0, "stream_options": {"include_usage": True}}
        if self.needs_logprobs:
            body["logprobs"] = 1
        if self.takes_extras:
            body |= {"return_token_ids": True, "min_tokens": fewest, "ignore_eos": fewest == most}
            # vLLM's and llama.cpp's names. The rules allow no penalty and no reuse of a prefix.
            body |= {"repetition_penalty": 1.0, "cache_salt": uuid.uuid4().hex}
            body |= {"repeat_penalty": 1.0, "cache_prompt": False}
        if sampling:
            body |= {k: v for k, v in asdict(sampling).items() if k != "top_k"}
            if self.takes_extras:  # Left out, these would have the server's own defaults.
                body |= {"top_k": sampling.top_k or -1, "min_p": 0}
            elif sampling.top_k:
                raise Failure("the server takes no top_k. Take that out of the task's sampling.")
        return body


def learn_dialect(client: Client, model: str | None, tokenizer: Any) -> Dialect:
    """Fails if the server's tokenizer is not this one: every id would then mean something else."""

    def attempt(dialect: Dialect, prompt: str | list[int] = PROBE_TEXT) -> list[Event] | None:
        try:
            return list(client.stream(dialect.body(prompt, 1, 4)))
        except Refusal as refusal:
            if refusal.status not in _BAD_REQUEST:
                raise
            return None

    dialect = Dialect(_served_name(client, model))
    if not (events := attempt(dialect)):
        dialect = replace(dialect, takes_extras=False)
        events = list(client.stream(dialect.body(PROBE_TEXT, 1, 4)))
    if not any(event.ids for event in events):
        with_logprobs = replace(dialect, needs_logprobs=True)
        richer = attempt(with_logprobs) or []
        if any(event.ids for event in richer):
            dialect, events = with_logprobs, richer

    ids = tokenizer.encode(PROBE_TEXT, add_special_tokens=False)
    count = next((e.usage.get("prompt_tokens") for e in reversed(events) if e.usage), None)
    _require_same_tokenizer(events, count, len(ids), tokenizer)
    return replace(
        dialect,
        gives_ids=any(event.ids for event in events),
        takes_ids=bool(attempt(dialect, ids)),
        # If it gives no count, it is taken to do as the tokenizer does.
        adds_bos=(count or len(tokenizer.encode(PROBE_TEXT))) > len(ids),
    )


def spell_the_same(ids: list[int], text: str, tokenizer: Any) -> bool:
    """Servers differ on leading spaces and special tokens, so those are not compared."""
    spellings = (tokenizer.decode(ids, skip_special_tokens=skip) for skip in (True, False))
    return any("".join(spelling.split()) == "".join(text.split()) for spelling in spellings)


def _served_name(client: Client, asked: str | None) -> str:
    """Some servers answer to any name, so the one asked for is looked up, if there is a list."""
    try:
        models = client.models()
    except Refusal as refusal:
        if asked and refusal.status in (404, 405):
            return asked
        raise
    if asked in models or (len(models) == 1 and not asked):
        return asked or models[0]
    listed = ", ".join(models[:10]) or "no model"
    raise Failure(f"{client.url} serves {listed}. Give one of those as served_model=.")


def _require_same_tokenizer(
    events: list[Event], count: int | None, our_count: int, tokenizer: Any
) -> None:
    ids, text = [i for event in events for i in event.ids], "".join(event.text for event in events)
    if count is not None and not 0 <= count - our_count <= _SPECIAL_TOKENS_ADDED:
        sign = f"it counts {count} tokens in a text that has {our_count} here"
    elif ids and text.isascii() and not spell_the_same(ids, text, tokenizer):
        sign = f"its ids for {text!r} mean {tokenizer.decode(ids)!r} here"
    else:
        return
    raise Failure(
        f"the server has another tokenizer: {sign}. "
        "Name its model's with tokenizer_path=FOLDER or tokenizer_path=ORG/NAME."
    )
