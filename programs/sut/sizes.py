"""How much memory a model's weights take once transformers has loaded them. It loads nothing."""

from __future__ import annotations

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from programs.fetch.checkpoint import weight_files
from programs.fetch.shards import safetensors_header
from programs.fetch.tokenizer_files import read_json_object
from programs.sut import gpus

DTYPE_BYTES = {"float32": 4, "bfloat16": 2, "float16": 2}
_PLAIN_TYPES = ("F64", "F32", "F16", "BF16")  # As safetensors names them.
# A weight's stored size, for the methods that transformers dequantises where it cannot run them.
# MXFP4 has four bits for each weight, and a byte for the scale of each 32.
_STORED_BYTES = {"mxfp4": 17 / 32, "fp8": 1}


@dataclass(frozen=True)
class Weights:
    plain_count: int  # These are converted to the run's dtype.
    quantized_bytes: Mapping[str, int] = field(default_factory=dict)  # By `quant_method`.

    @classmethod
    def counted(cls, total: int, quantized_counts: Mapping[str, int]) -> Weights:
        """For a model that is not downloaded yet. `total` includes the quantised weights."""
        stored = {m: round(n * _STORED_BYTES.get(m, 1)) for m, n in quantized_counts.items()}
        return cls(total - sum(quantized_counts.values()), stored)

    @classmethod
    def stored_in(cls, checkpoint: Path) -> Weights:
        """PyTorch's own format has no header to read, and counts as empty."""
        plain_count = other_bytes = 0
        for shard in weight_files(checkpoint):
            if shard.suffix != ".safetensors":
                continue
            with shard.open("rb") as file:
                for tensor in safetensors_header(file):
                    if tensor["dtype"] in _PLAIN_TYPES:
                        plain_count += math.prod(tensor["shape"])
                    else:
                        other_bytes += tensor["data_offsets"][1] - tensor["data_offsets"][0]
        scheme = read_json_object(checkpoint / "config.json").get("quantization_config") or {}
        return cls(plain_count, {scheme.get("quant_method", ""): other_bytes})

    def loaded_bytes(self, dtype: str) -> int:
        size = self.plain_count * DTYPE_BYTES[dtype]
        for method, stored in self.quantized_bytes.items():
            growth = DTYPE_BYTES[dtype] / _STORED_BYTES[method] if is_dequantized(method) else 1
            size += round(stored * growth)
        return size


def is_dequantized(method: str) -> bool:
    """The rule of transformers' quantizers, which go by the machine and not by `device`."""
    if method not in _STORED_BYTES:
        return False
    capability = gpus.compute_capability()
    if method == "fp8":
        return capability is None or capability < 8.9
    if find_spec("torch") and not find_spec("triton"):  # PyPI's torch brings Triton with it.
        return True
    if capability is None:
        return os.environ.get("USE_HUB_KERNELS", "1").lower() not in ("1", "true", "yes", "y", "on")
    return capability < 7.5
