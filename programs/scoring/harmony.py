"""Harmony, the format of gpt-oss, whose responses have a channel for reasoning and a final one."""

from __future__ import annotations

import re

_START_OF_FINAL = re.compile(r"<\|channel\|>final[^<]*<\|message\|>")


def final_section(response: str) -> str:
    """All of a response that has none, as one that was cut short."""
    start = _START_OF_FINAL.search(response)
    return (response[start.end() :].partition("<|return|>")[0] if start else response).strip()
