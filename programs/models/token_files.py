"""Token ids as training code stores them: a NumPy array, or the bare numbers in a .bin file."""

from __future__ import annotations

from pathlib import Path

from programs.inputs import require_content
from programs.protocol import Failure

_MAX_TOKENS = 50_000_000  # Each takes about 200 bytes of memory once it is scored.


def holds_token_ids(path: Path) -> bool:
    return path.suffix.lower() in (".bin", ".npy")


def read_token_ids(path: Path, dtype: str | None, vocabulary: int, limit: int | None) -> list[int]:
    import numpy

    require_content(path)
    is_bare = path.suffix.lower() == ".bin"
    stored_as = dtype or ("uint16" if vocabulary <= 1 << 16 else "uint32")
    hint = f"It was read as {stored_as}. Check token_dtype= and" if is_bare else "Check"
    try:
        whole = numpy.memmap(path, stored_as, "r") if is_bare else numpy.load(path, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise Failure(f"cannot read token ids from {path}: {error}. {hint} the file.") from None
    if not isinstance(whole, numpy.ndarray) or whole.dtype.kind not in "iu":
        raise Failure(f"{path} must hold one array of whole numbers.")
    if whole.size not in whole.shape:
        raise Failure(f"{path} has the shape {whole.shape}. Save one row of ids, in their order.")
    ids = whole.reshape(-1)[:limit]
    if len(ids) > _MAX_TOKENS:
        raise Failure(f"{path} has {len(ids):,} ids. Give max_tokens= of at most {_MAX_TOKENS}.")
    if ids.size and not 0 <= ids.min() <= ids.max() < vocabulary:
        raise Failure(
            f"{path} has ids from {ids.min()} to {ids.max()}, but the model's vocabulary has "
            f"{vocabulary} tokens. {hint} which tokenizer made it."
        )
    if is_bare and len(whole) > 3 and not whole[1:4096:2].any():
        raise Failure(
            f"every second id in {path} is 0, so ids are wider than {stored_as}. Give token_dtype=."
        )
    listed: list[int] = ids.tolist()
    return listed
