"""Loads a checkpoint's tokenizer, and finds its end tokens, BOS tokens and whole-word tokens."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from programs.fetch.checkpoint import require_tokenizer
from programs.protocol import Failure

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Tokenizer: TypeAlias = "PreTrainedTokenizerBase"  # Quoted, since checks lack transformers.


def load_tokenizer(folder: Path) -> Tokenizer:
    require_tokenizer(folder)
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except Exception as error:
        raise Failure(f"cannot load the tokenizer in {folder}: {error}") from None


def end_ids(folder: Path, tokenizer: Tokenizer) -> list[int]:
    """The tokenizer's end token, and any others that the checkpoint names."""
    ids = [tokenizer.eos_token_id]
    with suppress(OSError, ValueError, LookupError):
        more = json.loads((folder / "generation_config.json").read_bytes())["eos_token_id"]
        ids += more if isinstance(more, list) else [more]
    return [token for token in dict.fromkeys(ids) if token is not None]


def word_ids(tokenizer: Tokenizer) -> list[int]:
    """Ids of whole words, so that the token count holds if a server re-tokenises the text."""
    special = set(tokenizer.all_special_ids)
    ids = [i for i in range(min(len(tokenizer), 5000)) if i not in special]
    tokens = tokenizer.convert_ids_to_tokens(ids)
    words = [i for i, t in zip(ids, tokens, strict=True) if re.fullmatch("[Ġ▁][a-z]+", t or "")]
    return words or ids


def has_two_bos(tokens: list[int], tokenizer: Tokenizer) -> bool:
    """This happens when the text starts with the BOS token and the tokenizer adds another."""
    return tokens[:2] == [tokenizer.bos_token_id] * 2
