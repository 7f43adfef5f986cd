"""The continuous-batching loop for every scenario: schedule a batch, run it, report tokens."""

from __future__ import annotations

from dataclasses import dataclass

from programs.llm.system import OnTokens, Prompt
from programs.protocol import Failure
from programs.sut.decoder import Decoder
from programs.sut.runner import ModelRunner
from programs.sut.scheduler import Scheduler, Sequence, pages_for


@dataclass(frozen=True)
class Limits:
    min_new_tokens: int
    max_new_tokens: int
    longest_prompt: int
    batch_size: int
    prefill_tokens: int = 512  # The most prompt tokens in one step.
    beams: int = 1


class Engine:
    def __init__(self, decoder: Decoder, limits: Limits, eos_ids: list[int]) -> None:
        self.eos_ids = eos_ids
        self.generated_tokens = 0
        self._limits = limits
        page_tokens = decoder.attention.page_tokens
        longest = pages_for(limits.longest_prompt + limits.max_new_tokens, page_tokens)
        self._runner = ModelRunner(
            decoder, longest * limits.batch_size, eos_ids, limits.min_new_tokens
        )
        if self._runner.page_count < longest:
            raise Failure(
                "out of memory: with the model loaded, the KV cache has room for "
                f"{self._runner.page_count * page_tokens} tokens, but one sample may need "
                f"{longest * page_tokens}. Try dtype=bfloat16, or a smaller max_new_tokens."
            )
        self._scheduler = Scheduler(
            limits.batch_size, self._runner.page_count, limits.prefill_tokens, page_tokens
        )
        self._clients: dict[Sequence, tuple[Prompt, OnTokens, OnTokens]] = {}

    @property
    def is_idle(self) -> bool:
        return not self._clients

    def submit(self, prompt: Prompt, on_first_token: OnTokens, on_finish: OnTokens) -> None:
        sequence = Sequence(prompt.tokens, self._limits.max_new_tokens, sampling=prompt.sampling)
        self._clients[sequence] = prompt, on_first_token, on_finish
        self._scheduler.waiting.append(sequence)

    def step(self) -> None:
        for sequence, token in self._runner.next_tokens(self._scheduler.next_batch()).items():
            prompt, on_first_token, on_finish = self._clients[sequence]
            sequence.generated.append(token)
            self.generated_tokens += 1
            if len(sequence.generated) == 1:
                on_first_token([token])
            if self._is_finished(sequence, prompt):
                on_finish(sequence.generated)
                self._runner.release(sequence)
                self._scheduler.retire(sequence)
                del self._clients[sequence]

    def _is_finished(self, sequence: Sequence, prompt: Prompt) -> bool:
        tokens = sequence.generated
        if tokens[-1] in self.eos_ids or len(tokens) >= sequence.max_new_tokens:
            return True
        return prompt.is_stopped_by(tokens)
