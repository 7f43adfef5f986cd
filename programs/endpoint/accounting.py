"""Checks the tokens of each reply against the request and the server's own token counts."""

from __future__ import annotations

from collections import Counter

from programs.endpoint.dialect import Dialect, decodes_to
from programs.endpoint.messages import Reply, Usage
from programs.llm.system import Prompt
from programs.llm.tokenizers import Tokenizer
from programs.protocol import Failure

_TOLERATED_DRIFT = 0.05  # Text can be tokenised in more than one way.
_MARKUP_TOKENS = 24  # Tokens around reasoning or a tool call, which a server omits from the text.
_SYSTEM_MESSAGE_TOKENS = 128  # If more of a prompt is missing, the server has cut it.
_ENDED_BY_MODEL = (
    *("stop", "eos", "eos_token", "end_turn", "stop_sequence", "tool_calls", "function_call"),
)
_ENDED_BY_LIMIT = ("length", "max_tokens", "max_length")


class TokenAccounts:
    def __init__(self, dialect: Dialect, tokenizer: Tokenizer, end_ids: list[int]) -> None:
        self._dialect = dialect
        self._tokenizer = tokenizer
        self._end_ids = end_ids
        # True once the server has counted an end token that it did not send.
        self._hides_end_token = False
        self.counts: Counter[str] = Counter()

    def encode(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def tokens_of(self, prompt: Prompt, reply: Reply) -> tuple[list[int], bool]:
        """Return the reply's tokens, and whether they had to be re-tokenised from its text.

        The server's usage counts may not have arrived yet.
        """
        counted = (reply.usage or Usage()).completion_tokens
        # llama.cpp leaves out ids that end inside a character.
        has_ids = bool(reply.ids) and (
            len(reply.ids) == counted
            or not self._dialect.needs_logprobs
            or decodes_to(reply.ids, reply.text, self._tokenizer)
        )
        if reply.was_stopped:
            if has_ids:
                return _ids_through_stop(prompt, reply.ids), False
            return self.encode(_text_through_stop(prompt.stop_texts, reply.text)), True
        tokens = reply.ids if has_ids else self.encode(reply.text)
        lacks_end_token = not (tokens and tokens[-1] in self._end_ids)
        ended_by_model = (reply.finish_reason or "").lower() in _ENDED_BY_MODEL
        if lacks_end_token and self._end_ids and ended_by_model:
            is_counted = self._hides_end_token if counted is None else counted == len(tokens) + 1
            self._hides_end_token |= is_counted
            tokens = [*tokens, self._end_ids[0]] if is_counted else tokens
        return tokens, not has_ids

    def check_and_add(
        self, prompt: Prompt, lengths: range, reply: Reply, tokens: list[int], is_retokenised: bool
    ) -> None:
        """Check a final reply, and add it to the totals."""
        usage = reply.usage or Usage()
        counted = None if reply.was_stopped else usage.completion_tokens
        self._require_whole_prompt(prompt, usage)
        if not reply.was_stopped:
            _require_length(reply, lengths, len(tokens), is_retokenised)
        if not tokens:
            raise Failure("the server finished a response that has no token at all.")
        if not is_retokenised and counted is not None and not 0 <= counted - len(tokens) <= 1:
            raise Failure(
                f"the server counted {counted} tokens in a response of {len(tokens)} tokens."
            )
        reused = (usage.prompt_tokens_details or {}).get("cached_tokens")
        counts = self.counts
        counts["samples"] += 1
        counts["retokenised"] += is_retokenised
        counts["reasoned"] += reply.has_reasoning
        counts["reused"] += reused if isinstance(reused, int) else 0
        if counted is not None:
            self._hides_end_token |= not is_retokenised and counted > len(tokens)
            counts.update(checked=1, ours=len(tokens), theirs=counted)
            counts["leeway"] += 1 + _MARKUP_TOKENS * reply.has_reasoning

    def require_agreeing_counts(self) -> None:
        ours, theirs = self.counts["ours"], self.counts["theirs"]
        if abs(ours - theirs) > _TOLERATED_DRIFT * theirs + self.counts["leeway"]:
            raise Failure(
                f"the server counted {theirs} tokens where axs counts {ours}, so every token "
                "figure would be wrong. Set tokenizer_path= to the served model's tokenizer. If "
                "the server counts reasoning tokens, configure it to stream them."
            )

    def _require_whole_prompt(self, prompt: Prompt, usage: Usage) -> None:
        sent, read = len(prompt.tokens), usage.prompt_tokens
        tolerance = 0 if self._dialect.takes_ids else 3 + _TOLERATED_DRIFT * sent
        if read is None or abs(read - sent) <= tolerance:
            return
        if self._dialect.api == "chat" and (read > sent or prompt.messages):
            # The template may differ in its default system message, and in how it lists tools.
            self.counts["other_template"] += 1
            most_missing = sent if prompt.tools else _SYSTEM_MESSAGE_TOKENS + tolerance
            if sent - read <= min(most_missing, sent / 2):
                return
        advice = ", or give it the model's chat template" if self._dialect.api == "chat" else ""
        raise Failure(
            f"the server read {read} tokens of a prompt of {sent}. Increase the server's context "
            f"length{advice}."
        )


def _require_length(reply: Reply, lengths: range, ours: int, is_retokenised: bool) -> None:
    reason, most = (reply.finish_reason or "").lower(), lengths[-1]
    if reason not in (*_ENDED_BY_MODEL, *_ENDED_BY_LIMIT):
        raise Failure(
            "the server ended a response with the unexpected finish_reason "
            f"{reply.finish_reason!r}."
        )
    counted = reply.usage and reply.usage.completion_tokens
    generated, tolerance = counted or ours, 0.0
    if not counted and is_retokenised:
        tolerance = 1 + 4 * _TOLERATED_DRIFT * most + _MARKUP_TOKENS * reply.has_reasoning
    if max(generated, len(reply.ids)) > most + tolerance:
        subject = "the server's text has" if tolerance else "the server generated"
        raise Failure(
            f"{subject} {max(generated, len(reply.ids))} tokens, where max_tokens was {most}."
        )
    if max(generated, 0 if counted else reply.events) >= most - tolerance:
        return
    if reason in _ENDED_BY_LIMIT:
        raise Failure(
            f"the server cut a response short, at {generated} of {most} tokens. Increase the "
            "server's context length (for llama-server, -c is the total over all slots)."
        )
    if len(lengths) == 1:
        raise Failure(
            f"the server generated {generated} tokens instead of exactly {most}. For a fixed "
            "output length, the server must honour ignore_eos."
        )


def _ids_through_stop(prompt: Prompt, ids: list[int]) -> list[int]:
    """Cut the ids after the stop sequence, since its event may have held later tokens too."""
    ends = range(max(len(ids) - 64, 1), len(ids))
    return next((ids[:end] for end in ends if prompt.is_stopped_by(ids[:end])), ids)


def _text_through_stop(stops: tuple[str, ...], text: str) -> str:
    return min(("".join(text.partition(stop)[:2]) for stop in stops), key=len, default=text)
