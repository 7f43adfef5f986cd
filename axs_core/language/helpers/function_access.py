"""The name under which existing collections import word-to-number conversion."""

from typing import Any

from axs_core.language.values import coerce


def to_num_or_not_to_num(word: Any) -> Any:
    return coerce(word) if isinstance(word, str) else word
