"""The torch system and `generate`, on the same prompts."""

import random

import pytest
import torch
import transformers

from programs.llm.system import Prompt
from programs.sut.start import serve, start_system

NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = ["cpu", pytest.param("cuda", marks=NO_GPU)]


def by_generate(path, prompts, limits, device="cpu"):
    model = transformers.AutoModelForCausalLM.from_pretrained(path, dtype=torch.float32).to(device)
    lengths = {"min_new_tokens": limits.min_new_tokens, "max_new_tokens": limits.max_new_tokens}
    lengths |= {"num_beams": limits.beams, "early_stopping": limits.beams > 1}
    outputs = (
        model.generate(ids, attention_mask=torch.ones_like(ids), do_sample=False, **lengths)
        for ids in (torch.tensor([prompt], device=device) for prompt in prompts)
    )
    return [output[0, len(p) :].tolist() for p, output in zip(prompts, outputs, strict=True)]


def by_engine(path, prompts, limits, device="cpu", dtype="float32"):
    system = start_system(path, device, dtype, limits, eos_id=None)
    return serve(system, [Prompt(prompt) for prompt in prompts])


def random_prompts():
    rng = random.Random(0)
    lengths = [1, 2, 63, 64, 65, 128, 300, *(rng.randrange(3, 200) for _ in range(13))]
    return [[rng.randrange(3, 400) for _ in range(length)] for length in lengths]
