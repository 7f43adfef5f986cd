"""Checks that a file of weights is complete, by comparing its header with its size."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import IO, Any

from programs.fetch import gguf_file, torch_file
from programs.inputs import refuse_placeholder, require_content
from programs.protocol import Failure

_COPY_AGAIN = "Copy or download it again."
_TORCH_SUFFIXES = (".bin", ".pt", ".pth")


def require_whole_shard(shard: Path) -> None:
    require_content(shard)
    name, minimum_size = _FORMATS.get(shard.suffix, ("PyTorch", torch_file.minimum_size))
    try:
        with shard.open("rb") as file:
            needed = minimum_size(file)
    except Exception:  # A damaged header can make its parser fail in any way.
        raise Failure(f"{shard} is cut short, or is not a {name} file. {_COPY_AGAIN}") from None
    size = shard.stat().st_size
    if size < needed:
        raise Failure(f"{shard} is cut short: it has {size:,} of {needed:,} bytes. {_COPY_AGAIN}")
    if size > needed and name == "safetensors":  # Only this loader rejects extra bytes.
        raise Failure(f"{shard} has {size:,} bytes, but its header lists {needed:,}. {_COPY_AGAIN}")


def require_whole_if_weights(path: Path) -> None:
    """Check a file only if it holds weights. Other kinds of file use PyTorch's suffixes too."""
    if path.suffix in _TORCH_SUFFIXES:
        refuse_placeholder(path)
    if path.suffix in _FORMATS or (
        path.suffix in _TORCH_SUFFIXES and torch_file.is_torch_file(path)
    ):
        require_whole_shard(path)


def require_whole_shards(shards: list[Path]) -> None:
    if missing := [shard.name for shard in shards if not shard.is_file()]:
        raise Failure(
            f"{shards[0].parent} lacks {', '.join(missing)}. Finish copying the checkpoint."
        )
    for shard in shards:
        require_whole_shard(shard)


def numbered_with(shard: Path) -> list[Path]:
    """Every shard of a set named like NAME-00001-of-00003.EXT, or else just this file."""
    if not (parts := re.fullmatch(r"(.*)-\d{5}-of-(\d{5})", shard.stem)):
        return [shard]
    name, total = parts.groups()
    first = 0 if shard.with_stem(f"{name}-00000-of-{total}").exists() else 1
    return [shard.with_stem(f"{name}-{first + n:05}-of-{total}") for n in range(int(total))]


def safetensors_header(file: IO[bytes]) -> list[dict[str, Any]]:
    """The file is a length, a JSON header of that length, and the bytes that the header lists.

    The safetensors package opens no file without numpy or torch, which a check cannot import.
    """
    length = int.from_bytes(file.read(8), "little")
    if length >= 10**8 or len(text := file.read(length)) < length:
        raise ValueError("incomplete header")
    return [tensor for name, tensor in json.loads(text).items() if name != "__metadata__"]


def _safetensors_size(file: IO[bytes]) -> int:
    end = max((tensor["data_offsets"][1] for tensor in safetensors_header(file)), default=0)
    return file.tell() + int(end)


_FORMATS = {
    ".safetensors": ("safetensors", _safetensors_size),
    ".gguf": ("GGUF", gguf_file.minimum_size),
}
