"""The tokens in a server's reply, held against its own counts and against what was asked for."""

from __future__ import annotations

from collections import Counter
from typing import Any

from programs.endpoint.dialect import Dialect, spell_the_same
from programs.endpoint.messages import Reply, Usage
from programs.llm.system import Prompt
from programs.protocol import Failure

_TOLERATED_DRIFT = 0.05  # Text can be tokenised in more than one way.
_MARKUP_TOKENS = 24  # Round reasoning or a tool call, which a server leaves out of the text.
_ENDED_BY_MODEL = (
    *("stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call"),
)
_ENDED_BY_LIMIT = ("length", "max_tokens", "max_length")


class Accounts:
    def __init__(self, dialect: Dialect, tokenizer: Any, end_ids: list[int]) -> None:
        self._dialect = dialect
        self._tokenizer = tokenizer
        self._end_ids = end_ids
        self._hides_end_token = False  # Its counts have shown one that it did not send.
        self.counts: Counter[str] = Counter()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def tokens_of(self, prompt: Prompt, reply: Reply) -> tuple[list[int], bool]:
        """And whether they had to be made from its text. Its usage may be yet to come."""
        counted = (reply.usage or Usage()).completion_tokens
        # llama.cpp leaves out ids that end inside a character.
        has_ids = bool(reply.ids) and (
            len(reply.ids) == counted
            or not self._dialect.needs_logprobs
            or spell_the_same(reply.ids, reply.text, self._tokenizer)
        )
        if reply.was_stopped:
            text = _up_to(prompt.stop_texts, reply.text)
            return (_stopped(prompt, reply.ids), False) if has_ids else (self.encode(text), True)
        tokens = reply.ids if has_ids else self.encode(reply.text)
        has_no_end = not (tokens and tokens[-1] in self._end_ids)
        if has_no_end and self._end_ids and (reply.finish_reason or "").lower() in _ENDED_BY_MODEL:
            is_counted = self._hides_end_token if counted is None else counted == len(tokens) + 1
            self._hides_end_token |= is_counted
            tokens = [*tokens, self._end_ids[0]] if is_counted else tokens
        return tokens, not has_ids

    def settle(
        self, prompt: Prompt, lengths: range, reply: Reply, tokens: list[int], is_made: bool
    ) -> None:
        """With the final reply. `is_made` if the tokens are from its text."""
        usage = reply.usage or Usage()
        counted = None if reply.was_stopped else usage.completion_tokens
        self._require_whole_prompt(prompt, usage)
        if not reply.was_stopped:
            _require_length(reply, lengths, len(tokens), is_made)
        if not tokens:
            raise Failure("the server finished a response that has no token at all.")
        if not is_made and counted is not None and not 0 <= counted - len(tokens) <= 1:
            raise Failure(f"the server counted {counted} tokens in a response of {len(tokens)}.")
        reused = (usage.prompt_tokens_details or {}).get("cached_tokens")
        counts = self.counts
        counts["samples"] += 1
        counts["retokenised"] += is_made
        counts["reasoned"] += reply.has_reasoning
        counts["reused"] += reused if isinstance(reused, int) else 0
        if counted is not None:
            self._hides_end_token |= not is_made and counted > len(tokens)
            counts.update(checked=1, ours=len(tokens), theirs=counted)
            counts["leeway"] += 1 + _MARKUP_TOKENS * reply.has_reasoning

    def require_agreeing_counts(self) -> None:
        ours, theirs = self.counts["ours"], self.counts["theirs"]
        if abs(ours - theirs) > _TOLERATED_DRIFT * theirs + self.counts["leeway"]:
            raise Failure(
                f"the server counted {theirs} tokens in text that has {ours} here, so every token "
                "figure would be wrong. Name its model's tokenizer with tokenizer_path=, or have "
                "it stream the reasoning that it counts."
            )

    def _require_whole_prompt(self, prompt: Prompt, usage: Usage) -> None:
        sent, read = len(prompt.tokens), usage.prompt_tokens
        leeway = 0 if self._dialect.takes_ids else 3 + _TOLERATED_DRIFT * sent
        if read is None or abs(read - sent) <= leeway:
            return
        if self._dialect.api == "chat" and (read > sent or prompt.messages):
            self.counts["other_template"] += 1  # Or the same, with another default system message.
            if read >= sent / 2:
                return
        cure = ", or give it the model's chat template" if self._dialect.api == "chat" else ""
        raise Failure(
            f"the server read {read} tokens of a prompt of {sent}. Raise its context{cure}."
        )


def _require_length(reply: Reply, lengths: range, ours: int, is_made: bool) -> None:
    reason, most = (reply.finish_reason or "").lower(), lengths[-1]
    if reason not in (*_ENDED_BY_MODEL, *_ENDED_BY_LIMIT):
        raise Failure(f"the server ended a response with {reply.finish_reason!r}.")
    counted = reply.usage and reply.usage.completion_tokens
    made, leeway = counted or ours, 0.0
    if not counted and is_made:
        leeway = 1 + 4 * _TOLERATED_DRIFT * most + _MARKUP_TOKENS * reply.has_reasoning
    if max(made, len(reply.ids)) > most + leeway:
        subject = "the server's text has" if leeway else "the server gave"
        raise Failure(f"{subject} {max(made, len(reply.ids))} tokens, where max_tokens was {most}.")
    if max(made, 0 if counted else reply.events) >= most - leeway:
        return
    if reason in _ENDED_BY_LIMIT:
        raise Failure(
            f"the server cut a response at {made} of {most} tokens. "
            "Raise its context (for llama-server, -c is the total over all slots)."
        )
    if len(lengths) == 1:
        raise Failure(f"the server gave {made} tokens for {most}. It must honour ignore_eos.")


def _stopped(prompt: Prompt, ids: list[int]) -> list[int]:
    """The event that held the stop may have held more."""
    ends = range(max(len(ids) - 64, 1), len(ids))
    return next((ids[:end] for end in ends if prompt.is_stopped_by(ids[:end])), ids)


def _up_to(stops: tuple[str, ...], text: str) -> str:
    return min(("".join(text.partition(stop)[:2]) for stop in stops), key=len, default=text)
