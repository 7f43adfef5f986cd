"""Whether a folder holds a whole Hugging Face checkpoint. Cheap, and needs no heavy package."""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any

from programs.protocol import Failure

_VOCABULARIES = ("tokenizer.json", "tokenizer.model", "vocab.json", "spiece.model", "vocab.txt")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")


def has_tokenizer(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _VOCABULARIES)


def require_tokenizer(folder: Path) -> None:
    # Given only config.json, transformers builds a tokenizer with no vocabulary, and no complaint.
    if not has_tokenizer(folder):
        raise Failure(
            f"{folder} has no tokenizer.json or tokenizer.model. "
            "Copy the model's tokenizer files into it."
        )


def require_complete(folder: Path) -> None:
    if not (folder / "config.json").is_file():
        raise Failure(f"{folder} is not a checkpoint folder: it has no config.json.")
    require_tokenizer(folder)
    shards = weight_files(folder)
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        raise Failure(f"{folder} lacks {', '.join(missing)}. Finish copying the checkpoint.")
    for shard in shards:
        if shard.suffix == ".safetensors" and not _is_whole(shard):
            raise Failure(f"{shard} is cut short, or is no safetensors file. Copy it again.")


def weight_files(folder: Path) -> list[Path]:
    for name in _WEIGHTS:
        if (folder / name).is_file():
            return [folder / name]
        if (index := folder / f"{name}.index.json").is_file():
            try:
                names = json.loads(index.read_bytes())["weight_map"].values()
            except (ValueError, KeyError, AttributeError, TypeError):
                raise Failure(f"{index} is damaged. Copy it again.") from None
            return [folder / shard for shard in sorted(set(names))]
    return [folder / _WEIGHTS[0]]


def count_weights(folder: Path) -> int | None:
    """None for PyTorch's own format, which has no header to say."""
    shards = weight_files(folder)
    if shards[0].suffix != ".safetensors":
        return None
    return sum(math.prod(tensor["shape"]) for shard in shards for tensor in _tensors(shard)[1])


def _is_whole(shard: Path) -> bool:
    try:
        start, tensors = _tensors(shard)
        end = max((tensor["data_offsets"][1] for tensor in tensors), default=0)
    except (ValueError, LookupError, AttributeError, TypeError):
        return False
    return bool(shard.stat().st_size == start + end)


def _tensors(shard: Path) -> tuple[int, list[dict[str, Any]]]:
    """The file is a length, a JSON header of that length, and the bytes that the header lists."""
    with shard.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length if length < 10**8 else 0))
    return 8 + length, [tensor for name, tensor in header.items() if name != "__metadata__"]
