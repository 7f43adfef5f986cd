"""Starts the fastest system that generates exactly the stock model's tokens."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from programs.llm.system import Prompt
from programs.protocol import Caveat, Failure, caveat, say
from programs.sut import kernels
from programs.sut.decoder import Decoder
from programs.sut.engine import Engine, Limits
from programs.sut.forecast import resolved_dtype, weight_bytes
from programs.sut.gpus import count_in_use, made_on_cpu
from programs.sut.memory import keep_freed_memory, require_room_for_weights
from programs.sut.model import choose_device, load_config, load_model
from programs.sut.one_at_a_time import OneAtATime
from programs.sut.placement import replica_groups
from programs.sut.replicas import Replicas

if TYPE_CHECKING:
    from transformers import PreTrainedConfig

__all__ = [
    "BATCHED_TYPES",
    "Limits",
    "gpus_used_by",
    "open_replicas",
    "serve",
    "slow_run_warnings",
    "start_system",
]

# These use plain causal attention in every layer, and take positions only from position_ids.
BATCHED_TYPES = ("llama", "mistral", "mixtral", "granite", "granitemoe", "qwen2", "qwen3")
_LENGTH_INDEPENDENT_ROPE = ("default", "linear", "llama3", "yarn")
# Samples queued on top of a replica's batch, so that a free slot is filled at the next step.
_QUEUED_PER_REPLICA = 4

InProcessSystem = Engine | OneAtATime


def start_system(
    path: Path, device: str, dtype: str, limits: Limits, eos_id: int | None
) -> InProcessSystem:
    """`eos_id` is the tokenizer's end token, which is used if the checkpoint names none."""
    config = load_config(path)
    _require_context(config, limits)
    dtype = resolved_dtype(dtype, path)
    require_room_for_weights(weight_bytes(path, dtype), dtype, device)
    if obstacle := _obstacle_to_batching(config, limits):
        say(f"{obstacle}, so samples go through `generate` one at a time, which is far slower")
    model = load_model(path, device, dtype)
    ends = model.generation_config.eos_token_id
    ends = eos_id if ends is None else ends
    eos_ids = ends if isinstance(ends, list) else [] if ends is None else [ends]
    if obstacle:
        return OneAtATime(model, limits, eos_ids)
    engine = Engine(Decoder(model), limits, eos_ids)
    keep_freed_memory()
    # Warm up. The first steps compile kernels and page in the weights, and must not be timed.
    serve(engine, [Prompt([0] * min(limits.longest_prompt, 32), stop=lambda _: True)])
    return engine


@contextmanager
def open_replicas(
    asked: int | None, path: Path, device: str, dtype: str, limits: Limits, eos_id: int | None
) -> Iterator[tuple[InProcessSystem | Replicas, int]]:
    """Yield the system and its number of replicas. A single replica runs in this process."""
    needed = weight_bytes(path, resolved_dtype(dtype, path))
    if len(environments := _environments(asked, device, needed)) == 1:
        yield start_system(path, device, dtype, limits, eos_id), 1
        return
    say(f"starting {len(environments)} replicas")
    if device == "cpu":
        require_room_for_weights(len(environments) * needed, dtype, device)
    arguments = path, device, dtype, limits, eos_id
    with closing(
        Replicas(environments, limits.batch_size + _QUEUED_PER_REPLICA, *arguments)
    ) as replicas:
        yield replicas, len(environments)


def gpus_used_by(system: InProcessSystem | Replicas) -> int:
    return system.gpu_count if isinstance(system, Replicas) else count_in_use()


def slow_run_warnings(path: Path, device: str | None, dtype: str, limits: Limits) -> list[Caveat]:
    """Warnings for a run that a GPU or our CPU kernels would have made faster."""
    kind = torch.device(choose_device(device)), getattr(torch, resolved_dtype(dtype, path))
    if _obstacle_to_batching(load_config(path), limits) or not kernels.needs_compiler(*kind):
        return made_on_cpu(device)
    say("there is no working gcc, so this run goes without axs's faster CPU kernels")
    message = (
        "it ran without axs's CPU kernels, which are faster and round differently. To use them, "
        "install gcc 11 or later and ask again with --fresh+"
    )
    return [*made_on_cpu(device), caveat(message)]


def _environments(asked: int | None, device: str, weight_bytes: int) -> list[dict[str, str]]:
    if device == "cpu":
        threads = max(torch.get_num_threads() // (asked or 1), 1)
        return [{"OMP_NUM_THREADS": str(threads)}] * (asked or 1)
    # Use total memory: querying free memory would create a CUDA context on every GPU.
    gpus = range(torch.cuda.device_count() if device == "cuda" else 1)
    sizes = [torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus]
    names = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(map(str, gpus))).split(",")
    groups = replica_groups(sizes, weight_bytes, asked)
    return [{"CUDA_VISIBLE_DEVICES": ",".join(names[gpu] for gpu in group)} for group in groups]


def serve(system: InProcessSystem, prompts: list[Prompt]) -> list[list[int]]:
    """Generate a complete response to each prompt, without LoadGen."""
    responses: list[list[int]] = [[] for _ in prompts]
    for prompt, response in zip(prompts, responses, strict=True):
        system.submit(prompt, lambda _: None, response.extend)
    while not system.is_idle:
        system.step()
    return responses


def _obstacle_to_batching(config: PreTrainedConfig, limits: Limits) -> str | None:
    if limits.beams > 1:
        return f"the task uses beam search with {limits.beams} beams"
    if config.model_type not in BATCHED_TYPES:
        return f"continuous batching does not support {config.model_type} models"
    window = getattr(config, "sliding_window", None)
    if window and window < limits.longest_prompt + limits.max_new_tokens:
        return f"the model has a sliding window of {window} tokens"
    if (rope := config.rope_parameters["rope_type"]) not in _LENGTH_INDEPENDENT_ROPE:
        return f"the model's {rope} position encoding depends on the longest sample of a batch"
    return None


def _require_context(config: PreTrainedConfig, limits: Limits) -> None:
    context = getattr(config, "max_position_embeddings", None) or float("inf")
    longest = limits.longest_prompt
    if longest > context:
        raise Failure(f"a prompt has {longest} tokens, and the model's context is {context}.")
    if longest + limits.max_new_tokens <= context:
        return
    if not getattr(config, "rope_parameters", None):  # A learned position table cannot be extended.
        raise Failure(
            f"a prompt of {longest} tokens and its response do not fit the model's context of "
            f"{context}. Give a smaller max_new_tokens."
        )
    say(f"warning: a long response would run past the model's context of {context} tokens")
