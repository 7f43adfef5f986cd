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
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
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
    parser.add_argument("--model-path", help="a checkpoint's folder, in place of --model")
    parser.add_argument("--repeats", type=int, default=1, help="of each; the median is shown")
    parser.add_argument("--int8", action="store_true", help="add the model as `quantized` makes it")
    parser.add_argument("--rows", type=int, default=48)
    parser.add_argument("--max-new-tokens", type=int, default=96)
    parser.add_argument("--dtype", default="bfloat16")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-sizes", type=int, nargs="*", default=[1, 8, 16, 24, 48])
    parser.add_argument("--no-generate-batch", action="store_true", help="leave that peer out")
    parser.add_argument("--llama-server", metavar="URL", help="one that serves the same model")
    return parser.parse_args()


def axs(collection: str, query: list[Any], *action: str) -> Any:
    command = [sys.executable, "-m", "axs_core", "--json", "--quiet", "byquery"]
    command += [f"---={json.dumps(query)}", ",", *action]
    environment = os.environ | {"AXS_WORK_COLLECTION": collection}
    return json.loads(subprocess.check_output(command, env=environment))


def under_loadgen(
    collection: str, arguments: argparse.Namespace, model_path: str, rows: int
) -> tuple[int, float]:
    """Tokens, and tokens a second."""
    settings = {
        "task": TASK.name,
        "framework": "torch",
        "loadgen_mode": "PerformanceOnly",
        "model_path": model_path,
        "label.started": time.time_ns(),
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
    product = join_linear_layers(
        model.dtype, torch.nn.Linear(size, size, False, model.device, model.dtype)
    )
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
        hub_query = ["downloaded", "hf_model", ["repo_id", arguments.model]]
        path = arguments.model_path or axs(collection, hub_query, "get_path")
        prompts, _ = make_prompts(rows, load_tokenizer(Path(path)), TASK)
        trials = {"axs": partial(under_loadgen, collection, arguments, path, len(rows))}
        if arguments.int8:
            int8 = axs(collection, ["quantized", ["model_path", path]], "get_path")
            trials["axs, int8"] = partial(under_loadgen, collection, arguments, int8, len(rows))
        # Ours come first, since the peers' model would take room from them.
        results = take_turns(trials, arguments.repeats)
        transformers.logging.disable_progress_bar()
        model = transformers.AutoModelForCausalLM.from_pretrained(
            path, dtype=getattr(torch, arguments.dtype), device_map=arguments.device
        )
        tokens_in, (our_tokens, our_rate) = sum(len(p.tokens) for p in prompts), results["axs"]
        results["GEMM limit"] = our_tokens, gemm_limit(model, tokens_in, our_tokens)
        end_id = model.generation_config.eos_token_id
        peers = contenders(Peers(model, arguments.max_new_tokens), arguments)
        trials = {name: partial(time_peer, peer, prompts, end_id) for name, peer in peers.items()}
        results |= take_turns(trials, arguments.repeats)

    print(f"{len(rows)} rows, {tokens_in} tokens in, {arguments.dtype}, ", end="")
    print(f"{torch.get_num_threads()} threads on {arguments.device}")
    print(f"{'':26} tokens  tokens/s  axs/this")
    for name, (tokens, rate) in results.items():
        print(f"{name:26}{tokens:7}{rate:10.1f}{our_rate / rate:10.2f}")


def take_turns(
    trials: Mapping[str, Callable[[], tuple[int, float]]], repeats: int
) -> dict[str, tuple[int, float]]:
    """Each one's trial of median speed."""
    results: dict[str, list[tuple[int, float]]] = {name: [] for name in trials}
    for name, trial in [*trials.items()] * repeats:
        results[name].append(trial())
        print(f"{name}: {results[name][-1][1]:.1f} tokens/s", file=sys.stderr)
    return {name: sorted(some, key=itemgetter(1))[repeats // 2] for name, some in results.items()}


if __name__ == "__main__":
    main()
