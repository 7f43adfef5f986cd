"""Every GPU check, then the benchmark on random weights of Mixtral's shapes, with no network.

    python scripts/check_gpu.py [--layers 4] [OPTIONS OF benchmark_sut.py]

Run it with the mlperf and dev extras installed. Each layer takes 2.9 GB, in memory and on disk.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

ROOT = Path(__file__).parents[1]
PROMPT_TOKENS = (100, 700)  # About the range of Mixtral's dataset.


def save_model(folder: Path, layers: int, device: str) -> int:
    """With a tokenizer whose words are numbers. Returns how many there are."""
    config = transformers.MixtralConfig(num_hidden_layers=layers)
    with torch.device(device):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    words = ["<unk>", "<s>", "</s>", *map(str, range(3, config.vocab_size))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    special = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    transformers.TokenizersBackend(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    return len(words)


def save_rows(path: Path, count: int, words: int) -> None:
    chance = random.Random(0)
    with path.open("w") as file:
        for number in range(count):
            ids = chance.choices(range(3, words), k=chance.randrange(*PROMPT_TOKENS))
            row = {"dataset": "OpenOrca", "id": str(number), "input": " ".join(map(str, ids))}
            print(json.dumps(row | {"gt_output": "not scored"}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--layers", type=int, default=4, help="of Mixtral's 32")
    parser.add_argument("--rows", type=int, default=256)
    parser.add_argument("--device", default="cuda", help="cpu tries this script itself")
    arguments, others = parser.parse_known_args()
    os.environ |= {"HF_HUB_OFFLINE": "1", "AXS_OFFLINE": "1"}
    if arguments.device != "cpu":
        if not torch.cuda.is_available():
            sys.exit(f"torch {torch.__version__} can use no GPU here.")
        checks = ["-m", "pytest", "tests/sut", "-k", "cuda and not real_model"]
        subprocess.run([sys.executable, *checks], cwd=ROOT, check=True)
    with tempfile.TemporaryDirectory() as scratch:
        words = save_model(Path(scratch, "model"), arguments.layers, arguments.device)
        torch.cuda.empty_cache()
        save_rows(Path(scratch, "rows.jsonl"), arguments.rows, words)
        options = [
            *(f"--model-path={scratch}/model", f"--dataset={scratch}/rows.jsonl"),
            *(f"--rows={arguments.rows}", f"--device={arguments.device}"),
            *("--no-generate-batch", "--batch-sizes", "1", "64", *others),
        ]
        subprocess.run(
            [sys.executable, str(ROOT / "scripts/benchmark_sut.py"), *options], check=True
        )


if __name__ == "__main__":
    main()
