"""Offline tokens/s of the torch system under LoadGen, beside batch-1 `generate` on the same rows.

    python scripts/benchmark_sut.py [--dataset FILE] [--rows 48] [--dtype bfloat16]

Run it with the mlperf extra installed, and nothing else at work on the machine.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
import transformers

from programs.mlperf.datasets import draw, read_rows
from programs.mlperf.prompts import Prompt, load_tokenizer, make_prompts, response_of
from programs.mlperf.tasks import TASKS

TASK = TASKS["mixtral"]
DEMO_ROWS = Path(__file__).parents[1] / "recipes/mlperf/demo_dataset_mixtral/rows.jsonl"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dataset", type=Path, default=DEMO_ROWS, help="in Mixtral's layout")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub id")
    parser.add_argument("--rows", type=int, default=48)
    parser.add_argument("--max-new-tokens", type=int, default=96)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--device", default="cpu")
    return parser.parse_args()


def axs(collection: str, query: list[Any], *action: str) -> Any:
    command = [sys.executable, "-m", "axs_core", "--json", "--quiet", "byquery"]
    command += [f"---={json.dumps(query)}", ",", *action]
    environment = os.environ | {"AXS_WORK_COLLECTION": collection}
    return json.loads(subprocess.check_output(command, env=environment))


def one_at_a_time(model: Any, prompts: list[Prompt], max_new_tokens: int) -> tuple[int, float]:
    """Tokens and seconds. It stops and counts as the system does, and so does no extra work."""

    def generate(prompt: Prompt, limit: int) -> list[int]:
        def stop(ids: torch.Tensor, _scores: object) -> torch.Tensor:
            new = ids[0, len(prompt.tokens) :].tolist()
            return ids.new_tensor([len(new) > 1 and bool(prompt.stop and prompt.stop(new))]).bool()

        ids = torch.tensor([prompt.tokens], device=model.device)
        output = model.generate(
            ids,
            attention_mask=torch.ones_like(ids),
            do_sample=False,
            min_new_tokens=TASK.min_new_tokens,
            max_new_tokens=limit,
            stopping_criteria=[stop],
        )
        end_ids = {model.generation_config.eos_token_id}
        return response_of(output[0, ids.shape[1] :].tolist(), TASK, end_ids)

    generate(prompts[0], 4)
    started = time.perf_counter()
    tokens = sum(len(generate(prompt, max_new_tokens)) for prompt in prompts)
    return tokens, time.perf_counter() - started


def main() -> None:
    arguments = parse_arguments()
    everything = read_rows(arguments.dataset, TASK)
    rows = [everything[i] for i in draw(everything, arguments.rows, TASK)]
    with tempfile.TemporaryDirectory() as collection:
        path = axs(collection, ["downloaded", "hf_model", ["repo_id", arguments.model]], "get_path")
        settings = {
            "task": TASK.name,
            "framework": "torch",
            "loadgen_mode": "PerformanceOnly",
            "hf_model": arguments.model,
            "dataset_path": str(arguments.dataset.absolute()),
            "total_sample_count": len(rows),
            "max_new_tokens": arguments.max_new_tokens,
            "dtype": arguments.dtype,
            "device": arguments.device,
        }
        ours = axs(collection, ["loadgen_output", *settings.items()], "get", "performance_dict")

        prompts, _ = make_prompts(rows, load_tokenizer(Path(path)), TASK)
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForCausalLM.from_pretrained(
            path, dtype=getattr(torch, arguments.dtype), device_map=arguments.device
        )
        tokens, seconds = one_at_a_time(model, prompts, arguments.max_new_tokens)

    our_rate = ours["tokens_per_second"]
    our_tokens = round(our_rate / ours["samples_per_second"] * len(rows))
    tokens_in = sum(len(prompt.tokens) for prompt in prompts)
    print(f"{len(rows)} rows, {tokens_in} tokens in, {arguments.dtype}, ", end="")
    print(f"{torch.get_num_threads()} threads on {arguments.device}")
    print(f"batch-1 generate  {tokens:6} tokens  {tokens / seconds:7.1f} tokens/s")
    print(f"axs               {our_tokens:6} tokens  {our_rate:7.1f} tokens/s")
    print(f"ratio             {our_rate / (tokens / seconds):.1f}")


if __name__ == "__main__":
    main()
