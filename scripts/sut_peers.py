"""Other ways to generate the same responses. Each returns the tokens that it made, for each row."""

from __future__ import annotations

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import torch
import transformers
import urllib3

from programs.llm.system import Prompt

MIN_NEW_TOKENS = 2


@dataclass
class Peers:
    model: Any
    max_new_tokens: int

    def static_batches(self, prompts: list[Prompt], size: int) -> list[list[int]]:
        """Sorted by length. With a size of 1, this is how MLPerf's reference works."""
        prompts = sorted(prompts, key=lambda prompt: len(prompt.tokens))
        batches = (prompts[first : first + size] for first in range(0, len(prompts), size))
        return [tokens for batch in batches for tokens in self._generate(batch)]

    def generate_batch(self, prompts: list[Prompt]) -> list[list[int]]:
        """transformers' continuous batching. It cannot stop at a fence, so it makes more tokens."""
        outputs = self.model.generate_batch(
            [prompt.tokens for prompt in prompts],
            transformers.GenerationConfig(
                do_sample=False, max_new_tokens=self.max_new_tokens, eos_token_id=self._end
            ),
            transformers.ContinuousBatchingConfig(
                allow_block_sharing=False, page_size=64, num_blocks=512, max_batch_tokens=512
            ),
        )
        if len(outputs) != len(prompts) or any(output.error for output in outputs.values()):
            raise RuntimeError("generate_batch did not answer every prompt")
        return [output.generated_tokens for output in outputs.values()]

    def llama_server(self, prompts: list[Prompt], url: str) -> list[list[int]]:
        """Through its own protocol, which spares it streaming and log probabilities."""
        pool = urllib3.PoolManager(maxsize=len(prompts), retries=False)

        def complete(prompt: Prompt) -> list[int]:
            body = {
                "prompt": prompt.tokens,
                "n_predict": self.max_new_tokens,
                "stop": list(prompt.stop_texts),
                "temperature": 0,
                "cache_prompt": False,
                "return_tokens": True,
            }
            return list(pool.request("POST", f"{url}/completion", json=body).json()["tokens"])

        with ThreadPoolExecutor(len(prompts)) as threads:
            return list(threads.map(complete, sorted(prompts, key=lambda p: -len(p.tokens))))

    @property
    def _end(self) -> int:
        return int(self.model.generation_config.eos_token_id)

    def _generate(self, batch: list[Prompt]) -> list[list[int]]:
        width = max(len(prompt.tokens) for prompt in batch)
        responses: list[list[int]] = [[] for _ in batch]
        ended = [False] * len(batch)

        def watch(ids: torch.Tensor, _scores: object) -> torch.Tensor:
            for row, (prompt, tokens) in enumerate(zip(batch, responses, strict=True)):
                if not ended[row]:
                    tokens.append(int(ids[row, -1]))
                    at_stop = len(tokens) > 1 and prompt.stop is not None and prompt.stop(tokens)
                    ended[row] = at_stop or tokens[-1] == self._end
            return torch.tensor(ended, device=ids.device)

        ids = torch.tensor([[-1] * (width - len(p.tokens)) + p.tokens for p in batch])
        self.model.generate(
            ids.clamp(min=0).to(self.model.device),
            attention_mask=(ids >= 0).long().to(self.model.device),
            do_sample=False,
            min_new_tokens=MIN_NEW_TOKENS,
            max_new_tokens=self.max_new_tokens,
            pad_token_id=self._end,
            stopping_criteria=[watch],
        )
        return responses


class Vllm:
    """vLLM's own engine, without a server or a prefix cache, in an interpreter that has it."""

    def __init__(self, python: str, model_path: str, max_new_tokens: int, dtype: str) -> None:
        command = [python, str(Path(__file__).with_name("vllm_peer.py")), model_path, dtype]
        self._engine = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._limits = {"min_tokens": MIN_NEW_TOKENS, "max_tokens": max_new_tokens}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._engine.communicate()

    def __call__(self, prompts: list[Prompt]) -> list[list[int]]:
        assert self._engine.stdin and self._engine.stdout
        batch = [[p.tokens, self._limits | {"stop": list(p.stop_texts)}] for p in prompts]
        self._engine.stdin.write(json.dumps(batch).encode() + b"\n")
        self._engine.stdin.flush()
        return list(json.loads(self._engine.stdout.readline()))
