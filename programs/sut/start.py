"""Starts the fastest system that gives a model's tokens exactly."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from programs.fetch.checkpoint import count_weights
from programs.llm.system import Prompt
from programs.protocol import Failure, say
from programs.sut.decoder import Decoder
from programs.sut.engine import Engine, Limits
from programs.sut.memory import require_room_for_weights
from programs.sut.model import load_config, load_model
from programs.sut.one_at_a_time import OneAtATime

__all__ = ["BATCHED_TYPES", "Limits", "serve", "start_system"]

# Plain causal attention throughout, with positions taken from position_ids alone.
BATCHED_TYPES = ("llama", "mistral", "mixtral", "granite", "granitemoe", "qwen2", "qwen3")
_LENGTH_FREE_ROPE = ("default", "linear", "llama3", "yarn")

System = Engine | OneAtATime


def start_system(path: Path, device: str, dtype: str, limits: Limits, eos_id: int | None) -> System:
    """`eos_id` is the tokenizer's, for a checkpoint that names none of its own."""
    config = load_config(path)
    _require_context(config, limits)
    require_room_for_weights(count_weights(path) or 0, dtype, device)
    if obstacle := _obstacle_to_batching(config, limits):
        say(f"{obstacle}, so samples go through `generate` one at a time, which is far slower")
    model = load_model(path, device, dtype)
    ends = model.generation_config.eos_token_id
    ends = eos_id if ends is None else ends
    eos_ids = ends if isinstance(ends, list) else [] if ends is None else [ends]
    if obstacle:
        return OneAtATime(model, limits, eos_ids)
    engine = Engine(Decoder(model), limits, eos_ids)
    # The first steps compile kernels and fault the weights in, which no sample should pay for.
    serve(engine, [Prompt([0] * min(limits.longest_prompt, 32), stop=lambda _: True)])
    return engine


def serve(system: System, prompts: list[Prompt]) -> list[list[int]]:
    """Take these prompts to the end, without LoadGen."""
    responses: list[list[int]] = [[] for _ in prompts]
    for prompt, response in zip(prompts, responses, strict=True):
        system.submit(prompt, lambda _: None, response.extend)
    while not system.is_idle:
        system.step()
    return responses


def _obstacle_to_batching(config: Any, limits: Limits) -> str | None:
    if limits.beams > 1:
        return f"the task searches {limits.beams} beams"
    if config.model_type not in BATCHED_TYPES:
        return f"continuous batching does not cover {config.model_type} models"
    window = getattr(config, "sliding_window", None)
    if window and window < limits.longest_prompt + limits.max_new_tokens:
        return f"the model has a sliding window of {window} tokens"
    if (rope := config.rope_parameters["rope_type"]) not in _LENGTH_FREE_ROPE:
        return f"the model's {rope} position encoding depends on the longest sample of a batch"
    return None


def _require_context(config: Any, limits: Limits) -> None:
    context = getattr(config, "max_position_embeddings", None) or float("inf")
    longest = limits.longest_prompt
    if longest > context:
        raise Failure(f"a prompt has {longest} tokens, and the model's context is {context}.")
    if longest + limits.max_new_tokens <= context:
        return
    if not getattr(config, "rope_parameters", None):  # Its table of positions simply ends.
        raise Failure(
            f"a prompt of {longest} tokens and its response do not fit the model's context of "
            f"{context}. Give a smaller max_new_tokens."
        )
    say(f"warning: a long response would run past the model's context of {context} tokens")
