"""Offline tokens/s of the torch system under LoadGen, beside its peers on the same rows.

    python scripts/benchmark_sut.py [--dataset FILE] [--rows 48] [--llama-server URL]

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
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

from axs_core.store.entry_yaml import read_entry_yaml
from programs.benchmark.datasets import Dataset
from programs.benchmark.prompts import make_prompts, response_of
from programs.benchmark.task_reader import read_task
from programs.entries import Value
from programs.llm.system import Prompt
from programs.llm.tokenizers import load_tokenizer
from programs.sut.linear import join_linear_layers
from scripts.sut_peers import Peers

TASK_FILE = Path(__file__).parents[1] / "recipes/mlperf/tasks/mixtral/entry.yaml"
TASK = read_task(Value(read_entry_yaml(str(TASK_FILE)), TASK_FILE))
DEMO_ROWS = Path(__file__).parents[1] / "recipes/mlperf/demo_dataset_mixtral/rows.jsonl"

Generate = Callable[[list[Prompt]], list[list[int]]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dataset", type=Path, default=DEMO_ROWS, help="in Mixtral's layout")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a hub id")
    parser.add_argument("--rows", type=int, default=48)
    parser.add_argument("--max-new-tokens", type=int, default=96)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[1, 8, 16, 24, 48])
    parser.add_argument("--no-generate-batch", action="store_true", help="leave that peer out")
    parser.add_argument("--llama-server", metavar="URL", help="one that serves the same model")
    return parser.parse_args()


def axs(collection: str, query: list[Any], *action: str) -> Any:
    command = [sys.executable, "-m", "axs_core", "--json", "--quiet", "byquery"]
    command += [f"---={json.dumps(query)}", ",", *action]
    environment = os.environ | {"AXS_WORK_COLLECTION": collection}
    return json.loads(subprocess.check_output(command, env=environment))


def under_loadgen(collection: str, arguments: argparse.Namespace, rows: int) -> tuple[int, float]:
    """Tokens, and tokens a second."""
    settings = {
        "task": TASK.name,
        "framework": "torch",
        "loadgen_mode": "PerformanceOnly",
        "hf_model": arguments.model,
        "dataset_path": str(arguments.dataset.absolute()),
        "total_sample_count": rows,
        "max_new_tokens": arguments.max_new_tokens,
        "dtype": arguments.dtype,
        "device": arguments.device,
    }
    figures = axs(collection, ["loadgen_output", *settings.items()], "get", "performance_dict")
    rate = figures["tokens_per_second"]
    return round(rate / figures["samples_per_second"] * rows), rate


def contenders(peers: Peers, arguments: argparse.Namespace) -> dict[str, Generate]:
    found: dict[str, Generate] = {
        f"generate, batches of {size}": partial(peers.static_batches, size=size)
        for size in arguments.batch_sizes
    }
    if not arguments.no_generate_batch:
        found["generate_batch"] = peers.generate_batch
    if arguments.llama_server:
        found["llama.cpp"] = partial(peers.llama_server, url=arguments.llama_server)
    return found


def time_peer(generate: Generate, prompts: list[Prompt], end_id: int) -> tuple[int, float]:
    generate([min(prompts, key=lambda prompt: len(prompt.tokens))])
    started = time.perf_counter()
    tokens = sum(len(response_of(response, TASK, {end_id})) for response in generate(prompts))
    return tokens, tokens / (time.perf_counter() - started)


@torch.inference_mode()
def gemm_limit(model: Any, tokens_in: int, tokens_out: int) -> float:
    """Tokens/s if there were only the products with weights, all at the best rate measured here."""
    config, size = model.config, 2048
    product = join_linear_layers(torch.nn.Linear(size, size, False, model.device, model.dtype))
    inputs = torch.randn(size, size, device=model.device, dtype=model.dtype)
    seconds = min(timeit.repeat(lambda: product(inputs)[0, 0].item(), number=1, repeat=20))
    experts_used = getattr(config, "num_experts_per_tok", 1) / getattr(
        config, "num_local_experts", 1
    )
    weights = sum(
        weight.numel() * (experts_used if "experts" in name else 1)
        for name, weight in model.model.layers.named_parameters()
    )
    products = weights * (tokens_in + tokens_out) + model.lm_head.weight.numel() * tokens_out
    return float(tokens_out / (products / size**3 * seconds))


def main() -> None:
    arguments = parse_arguments()
    rows = Dataset(arguments.dataset, TASK).draw(arguments.rows)
    with tempfile.TemporaryDirectory() as collection:
        path = axs(collection, ["downloaded", "hf_model", ["repo_id", arguments.model]], "get_path")
        our_tokens, our_rate = under_loadgen(collection, arguments, len(rows))
        prompts, _ = make_prompts(rows, load_tokenizer(Path(path)), TASK)
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForCausalLM.from_pretrained(
            path, dtype=getattr(torch, arguments.dtype), device_map=arguments.device
        )

        def show(name: str, tokens: int, rate: float) -> None:
            print(f"{name:26}{tokens:7}{rate:10.1f}{our_rate / rate:10.2f}", flush=True)

        tokens_in = sum(len(prompt.tokens) for prompt in prompts)
        print(f"{len(rows)} rows, {tokens_in} tokens in, {arguments.dtype}, ", end="")
        print(f"{torch.get_num_threads()} threads on {arguments.device}")
        print(f"{'':26} tokens  tokens/s  axs/this")
        show("axs", our_tokens, our_rate)
        show("GEMM limit", our_tokens, gemm_limit(model, tokens_in, our_tokens))
        for name, generate in contenders(Peers(model, arguments.max_new_tokens), arguments).items():
            show(name, *time_peer(generate, prompts, model.generation_config.eos_token_id))


if __name__ == "__main__":
    main()
