"""Decides which tokens go through the model next. It touches no tensors."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from programs.llm.system import Sampling

PAGE_TOKENS = 64


def pages_for(tokens: int, page_tokens: int = PAGE_TOKENS) -> int:
    return -(-tokens // page_tokens)


@dataclass(eq=False)
class Sequence:
    prompt: list[int]
    max_new_tokens: int
    generated: list[int] = field(default_factory=list)
    cached: int = 0  # How many of its tokens have been through the model.
    sampling: Sampling | None = None


@dataclass(frozen=True)
class Chunk:
    """Consecutive tokens of one sequence: a piece of its prompt, or the token last generated."""

    sequence: Sequence
    start: int
    tokens: list[int]

    @property
    def end(self) -> int:
        return self.start + len(self.tokens)

    @property
    def yields_token(self) -> bool:
        return self.end >= len(self.sequence.prompt)


@dataclass(frozen=True)
class Batch:
    decodes: list[Chunk]
    prefills: list[Chunk]

    @property
    def chunks(self) -> list[Chunk]:
        return self.decodes + self.prefills


class Scheduler:
    """First come, first served.

    A sequence is admitted only when its longest possible response is sure to fit in the KV cache,
    so no sequence is ever evicted.
    """

    def __init__(
        self,
        max_sequences: int,
        page_count: int,
        prefill_tokens: int,
        page_tokens: int = PAGE_TOKENS,
    ) -> None:
        self._page_tokens = page_tokens
        self._max_sequences = max_sequences
        self._unreserved_pages = page_count
        self._prefill_tokens = prefill_tokens
        self.waiting: deque[Sequence] = deque()
        self.running: list[Sequence] = []

    def next_batch(self) -> Batch:
        """One token for each sequence that is generating, and prompts up to the budget."""
        decodes = [Chunk(s, s.cached, s.generated[-1:]) for s in self.running if s.generated]
        unfinished_prompts = deque(s for s in self.running if not s.generated)
        prefills, budget = [], self._prefill_tokens
        while budget and (
            s := unfinished_prompts.popleft() if unfinished_prompts else self._admit()
        ):
            prefills.append(Chunk(s, s.cached, s.prompt[s.cached : s.cached + budget]))
            budget -= len(prefills[-1].tokens)
        batch = Batch(decodes, prefills)
        for chunk in batch.chunks:
            chunk.sequence.cached = chunk.end
        return batch

    def retire(self, sequence: Sequence) -> None:
        self.running.remove(sequence)
        self._unreserved_pages += self._max_pages(sequence)

    def _admit(self) -> Sequence | None:
        if not self.waiting or len(self.running) == self._max_sequences:
            return None
        if self._max_pages(self.waiting[0]) > self._unreserved_pages:
            return None
        sequence = self.waiting.popleft()
        self._unreserved_pages -= self._max_pages(sequence)
        self.running.append(sequence)
        return sequence

    def _max_pages(self, sequence: Sequence) -> int:
        return pages_for(len(sequence.prompt) + sequence.max_new_tokens, self._page_tokens)
