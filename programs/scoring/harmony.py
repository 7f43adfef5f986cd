"""Harmony, the format of gpt-oss, whose responses have a channel for reasoning and a final one."""

from __future__ import annotations

import re

_START_OF_FINAL = re.compile(r"<\|channel\|>final[^<]*<\|message\|>")


def final_section(response: str) -> str:
    """The final channel's text, or the whole response if it was cut off before that channel."""
    start = _START_OF_FINAL.search(response)
    return (response[start.end() :].partition("<|return|>")[0] if start else response).strip()
