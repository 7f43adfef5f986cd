"""Finds out, by trying, what a server understands beyond the common protocol."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from programs.endpoint.address import PATHS, Refusal
from programs.endpoint.client import Client
from programs.endpoint.messages import Reply
from programs.llm.system import Sampling
from programs.protocol import Failure

# Tokenizers differ widely on it, and a model goes on with it in plain ASCII.
PROBE_TEXT = "Zürich's 1234567 antidisestablishmentarians counted: one, two, three, four, five,"
SALT = "cache_salt"
_SPECIAL_TOKENS_ADDED = 2  # At most, by a server that tokenises text itself.
_NOT_UNDERSTOOD = (400, 422, 500, 501, 502)  # A gateway may turn a 400 into one of the last.
_PROBE_LENGTHS = range(1, 5)
_PROBE_SAMPLING = Sampling(temperature=0.5, top_p=0.9)

Content = str | list[int] | list[dict[str, Any]]  # A prompt as text or ids, or chat messages.


def _optional_fields(lengths: range, sampling: Sampling | None) -> dict[str, Any]:
    """vLLM's and llama.cpp's. The rules allow no penalty, and no reuse of a prefix."""
    fields = {
        "stream_options": {"include_usage": True},
        "return_token_ids": True,
        "skip_special_tokens": False,  # Otherwise such a token would come as an empty event.
        "min_tokens": lengths[0],
        "ignore_eos": len(lengths) == 1,
        "repetition_penalty": 1.0,
        "repeat_penalty": 1.0,
        "cache_prompt": False,
        SALT: "0",
    }
    if sampling:  # Left out, the last two would have the server's own defaults.
        fields |= {"seed": sampling.seed, "top_k": sampling.top_k or -1, "min_p": 0}
    return fields


@dataclass(frozen=True)
class Dialect:
    model: str
    api: str
    path: str
    refused: frozenset[str] = frozenset()  # Of the optional fields.
    takes_ids: bool = False
    gives_ids: bool = False
    needs_logprobs: bool = False
    adds_bos: bool = True  # To a prompt that comes as text.
    version: str | None = None
    probe_answer: str = ""  # It tells one model from another of the same name.

    def body(self, content: Content, lengths: range, sampling: Sampling | None) -> dict[str, Any]:
        is_chat = self.api == "chat"
        if is_chat and isinstance(content, str):
            content = [{"role": "user", "content": content}]
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body = {
            "model": self.model,
            "messages" if is_chat else "prompt": content,
            limit: lengths[-1],
            "stream": True,
            "temperature": sampling.temperature if sampling else 0,
            **({"top_p": sampling.top_p} if sampling else {}),
            **({"logprobs": True if is_chat else 1} if self.needs_logprobs else {}),
        }
        if sampling and sampling.top_k and "top_k" in self.refused:
            raise Failure("the server takes no top_k. Take that out of the task's sampling.")
        optional = _optional_fields(lengths, sampling).items()
        return body | {name: value for name, value in optional if name not in self.refused}


def learn_dialect(
    client: Client, model: str | None, tokenizer: Any, api: str | None = None, samples: bool = False
) -> Dialect:
    """Fails if the server's tokenizer is not this one: every id would then mean something else."""
    sampling = _PROBE_SAMPLING if samples else None
    optional = frozenset(_optional_fields(_PROBE_LENGTHS, sampling))

    def ask(dialect: Dialect, content: Content = PROBE_TEXT, how: Sampling | None = None) -> Reply:
        return client.exchange(dialect.path, dialect.body(content, _PROBE_LENGTHS, how))

    def attempt(dialect: Dialect, content: Content = PROBE_TEXT) -> Reply | None:
        for _ in range(2):  # A 5xx may also be a passing fault.
            try:
                return ask(dialect, content, sampling)
            except Refusal as refusal:
                if refusal.status not in _NOT_UNDERSTOOD:
                    raise
                if refusal.status < 500:
                    break
        return None

    plain = _plainest_dialect(client, client.address.choose_model(model), api, optional)
    dialect = replace(plain, refused=plain.refused - optional)
    if not attempt(dialect):
        taken = {
            f for f in sorted(optional) if attempt(replace(plain, refused=plain.refused - {f}))
        }
        dialect = replace(plain, refused=plain.refused - taken)
    if not (reply := ask(dialect)).ids:
        richer = attempt(with_logprobs := replace(dialect, needs_logprobs=True))
        if richer and richer.ids:
            dialect, reply = with_logprobs, ask(with_logprobs)

    ids, is_chat = tokenizer.encode(PROBE_TEXT, add_special_tokens=False), dialect.api == "chat"
    count = reply.usage.prompt_tokens if reply.usage else None
    _require_same_tokenizer(reply, None if is_chat else count, len(ids), tokenizer)
    return replace(
        dialect,
        gives_ids=bool(reply.ids),
        takes_ids=not is_chat and bool(attempt(dialect, ids)),
        # If it gives no count, it is taken to do as the tokenizer does.
        adds_bos=(count or len(tokenizer.encode(PROBE_TEXT))) > len(ids),
        version=client.address.version() or reply.fingerprint,
        probe_answer=reply.text,
    )


def spell_the_same(ids: list[int], text: str, tokenizer: Any) -> bool:
    """Servers differ on leading spaces and special tokens, so those are not compared."""
    plain = "".join(text.split())
    variants = [(ids, True), (ids, False), (ids[:-1], False)]  # The end token may have no text.
    spellings = (tokenizer.decode(some, skip_special_tokens=skip) for some, skip in variants)
    return any("".join(spelling.split()) == plain for spelling in spellings)


def _plainest_dialect(
    client: Client, model: str, api: str | None, optional: frozenset[str]
) -> Dialect:
    """The first path that answers a request with no optional field."""
    address, refusals = client.address, []
    apis = [named] if (named := api or address.named_api) else ["completions", "chat"]
    for base, name in ((base, name) for base in address.bases for name in apis):
        for refused in [optional, optional | {"max_tokens"}] if name == "chat" else [optional]:
            dialect = Dialect(model, name, base + PATHS[name], refused)
            try:
                client.exchange(dialect.path, dialect.body(PROBE_TEXT, _PROBE_LENGTHS, None))
            except Refusal as refusal:
                if refusal.status not in (400, 404, 405, 501):
                    raise
                refusals.append(refusal)
            else:
                address.bases = [base]
                return dialect
    raise min(refusals, key=lambda refusal: refusal.status == 404)


def _require_same_tokenizer(
    reply: Reply, count: int | None, our_count: int, tokenizer: Any
) -> None:
    ids, text = reply.ids, reply.text
    is_comparable = ids and text.isascii() and not reply.has_reasoning
    if count is not None and not 0 <= count - our_count <= _SPECIAL_TOKENS_ADDED:
        sign = f"it counts {count} tokens in a text that has {our_count} here"
    elif is_comparable and not spell_the_same(ids, text, tokenizer):
        sign = f"its ids for {text!r} mean {tokenizer.decode(ids)!r} here"
    else:
        return
    raise Failure(
        f"the server has another tokenizer: {sign}. "
        "Name its model's with tokenizer_path=FOLDER or tokenizer_path=ORG/NAME."
    )
