from typing import Any

import torch
from transformers import AutoModelForCausalLM


class Loop:
    def __init__(self, settings: dict[str, Any]) -> None:
        path, dtype = settings["model_path"], settings["dtype"]
        self.model = AutoModelForCausalLM.from_pretrained(path, dtype=dtype).requires_grad_(False)

    def generate(self, prompt_ids: list[int], max_new_tokens: int) -> Any:
        ids, cache = prompt_ids, None
        for _ in range(max_new_tokens):
            output = self.model(torch.tensor([ids]), cache=cache, use_cache=True)
            ids, cache = [int(output.logits[0, -1].argmax())], output.cache
            yield ids[0]


load = Loop
