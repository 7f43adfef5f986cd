"""The slow fallback for any model: transformers' own `generate`, one sample at a time."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

import torch

from programs.llm.system import OnTokens, Prompt
from programs.sut.engine import Limits
from programs.sut.sampling import draw

if TYPE_CHECKING:
    from transformers import PreTrainedModel


class OneAtATime:
    def __init__(self, model: PreTrainedModel, limits: Limits, eos_ids: list[int]) -> None:
        self.eos_ids = eos_ids
        self.generated_tokens = 0
        self._model = model
        self._limits = limits
        self._waiting: deque[tuple[Prompt, OnTokens, OnTokens]] = deque()
        # Replace the checkpoint's own settings, such as a repetition penalty, with MLPerf's.
        model.generation_config = type(model.generation_config)(
            min_new_tokens=limits.min_new_tokens,
            max_new_tokens=limits.max_new_tokens,
            num_beams=limits.beams,
            early_stopping=limits.beams > 1,
            eos_token_id=eos_ids or None,
            pad_token_id=next(iter(eos_ids), 0),
            do_sample=False,
            use_cache=True,
        )

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def submit(self, prompt: Prompt, on_first_token: OnTokens, on_finish: OnTokens) -> None:
        self._waiting.append((prompt, on_first_token, on_finish))

    def step(self) -> None:
        prompt, on_first_token, on_finish = self._waiting.popleft()
        start, is_greedy = len(prompt.tokens), self._limits.beams == 1
        tokens: list[int] = []

        def watch(ids: torch.Tensor, _scores: object) -> torch.Tensor:
            tokens.append(int(ids[0, -1]))
            if len(tokens) == 1:
                on_first_token(tokens[:1])
            return ids.new_tensor([prompt.is_stopped_by(tokens)]).bool()

        def sample(ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
            if prompt.sampling:  # Greedy search then has one token to choose from.
                token = draw(scores[0], prompt.sampling, ids.shape[1] - start)
                scores = torch.full_like(scores, -torch.inf)
                scores[0, token] = 0
            return scores

        ids = torch.tensor([prompt.tokens], device=self._model.device)
        output = self._model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            stopping_criteria=[watch] if is_greedy else [],
            logits_processor=[sample],
        )
        tokens = output[0, start:].tolist()
        if not is_greedy:
            on_first_token(tokens[:1])  # Which beam wins is known only at the end.
        self.generated_tokens += len(tokens)
        on_finish(tokens)
