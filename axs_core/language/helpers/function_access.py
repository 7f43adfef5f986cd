"""Provides `to_num_or_not_to_num`, which existing collections import from this module."""

from typing import Any

from axs_core.language.values import coerce


def to_num_or_not_to_num(word: object) -> Any:
    return coerce(word) if isinstance(word, str) else word
