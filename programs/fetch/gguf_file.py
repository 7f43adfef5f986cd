"""The layout of llama.cpp's GGUF files: a header of values and tensors, then the tensors' bytes.

The gguf package needs numpy, which a check cannot import, and takes seconds to read a vocabulary.
"""

from __future__ import annotations

import math
import struct
from typing import IO

_STRING, _ARRAY, _UINT32 = 8, 9, 4
_VALUE_BYTES = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
# For each ggml tensor type: the number of weights in a block, and the block's size in bytes.
_BLOCKS = {
    **{kind: (1, size) for kind, size in {0: 4, 1: 2, 24: 1, 25: 2, 26: 4, 27: 8, 28: 8}.items()},
    **{kind: (32, size) for kind, size in {2: 18, 3: 20, 6: 22, 7: 24, 8: 34, 20: 18}.items()},
    **{kind: (256, size) for kind, size in {10: 84, 11: 110, 12: 144, 13: 176, 14: 210}.items()},
    **{kind: (256, size) for kind, size in {15: 292, 16: 66, 17: 74, 18: 98, 19: 50}.items()},
    **{kind: (256, size) for kind, size in {21: 110, 22: 82, 23: 136, 29: 56, 34: 54}.items()},
    30: (1, 2),
    35: (256, 66),
    39: (32, 17),
    40: (64, 36),
    41: (128, 18),
}
_LONGEST_KEY = 1 << 16


def minimum_size(file: IO[bytes]) -> int:
    """The size in bytes that the header implies. Raises if the header cannot be read."""
    if file.read(4) != b"GGUF":
        raise ValueError("not GGUF")
    if _number(file, "I") not in (2, 3):
        return 0  # For another version, or a big-endian file, leave the check to the server.
    tensor_count, value_count = _number(file, "Q"), _number(file, "Q")
    alignment = 32
    for _ in range(value_count):
        key, kind = file.read(min(_number(file, "Q"), _LONGEST_KEY)), _number(file, "I")
        if (key, kind) == (b"general.alignment", _UINT32):
            alignment = _number(file, "I")
        else:
            _skip(file, kind)
    end = max((_tensor_end(file) for _ in range(tensor_count)), default=0)
    return file.tell() + (-file.tell() % alignment + end if end else 0)


def _tensor_end(file: IO[bytes]) -> int:
    _skip(file, _STRING)
    weights = math.prod(_number(file, "Q") for _ in range(min(_number(file, "I"), 8)))
    kind, offset = _number(file, "I"), _number(file, "Q")
    # For an unknown type, only the tensor's offset can be checked.
    per_block, block_bytes = _BLOCKS.get(kind, (1, 0))
    return offset + weights // per_block * block_bytes


def _skip(file: IO[bytes], kind: int, count: int = 1) -> None:
    if kind not in (_STRING, _ARRAY):
        file.seek(count * _VALUE_BYTES[kind], 1)
        return
    for _ in range(count):
        if kind == _STRING:
            file.seek(_number(file, "Q"), 1)
        else:
            _skip(file, _number(file, "I"), _number(file, "Q"))


def _number(file: IO[bytes], code: str) -> int:
    return int(struct.unpack(f"<{code}", file.read(struct.calcsize(f"<{code}")))[0])
