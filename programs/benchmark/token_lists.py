"""Keeps lists of token ids small. Llama 3.1 405B's prompts have some 80 million ids."""

from __future__ import annotations

_SHARED: dict[int, int] = {}


def is_token_list(value: object) -> bool:
    return type(value) is list and set(map(type, value)) == {int}


def compact(ids: list[int]) -> list[int]:
    """Make equal ids share one object, in place. Each then takes 8 bytes instead of 40."""
    ids[:] = map(_SHARED.setdefault, ids, ids)
    return ids
