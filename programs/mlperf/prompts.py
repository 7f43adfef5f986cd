"""Rows to what the model is given: token ids, and the point at which each response ends."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from programs.fetch.checkpoint import require_tokenizer
from programs.mlperf.datasets import Row
from programs.mlperf.tasks import MBXP, Task
from programs.protocol import Failure

CODE_FENCE = "\n```\n"
_MIXTRAL_CODE_FENCE = [13, 13940, 28832, 13]
_ROWS_COMPARED = 200
_FEWEST_TOKENS = 2  # LoadGen logs an error for a shorter response.

Stop = Callable[[Sequence[int]], bool]
OnTokens = Callable[[list[int]], None]


@dataclass(frozen=True)
class Prompt:
    tokens: list[int]
    stop: Stop | None = None  # Besides the end-of-sequence token.
    stop_text: str | None = None  # The same, for a system that sees only text.


def load_tokenizer(folder: Path) -> Any:
    require_tokenizer(folder)
    from transformers import AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    except Exception as error:
        raise Failure(f"cannot load the tokenizer in {folder}: {error}") from None


def make_prompts(rows: list[Row], tokenizer: Any, task: Task) -> tuple[list[Prompt], str]:
    """The prompts, and the column that they came from: tok_input or input."""
    texts = [task.prompt.replace("{input}", row["input"]) for row in rows]
    if ids_belong_to(tokenizer, rows, texts):
        source, token_lists = "tok_input", [row["tok_input"] for row in rows]
    else:
        source = "input"
        token_lists = tokenizer(texts, verbose=False)["input_ids"]
    token_lists = [tokens[: task.max_prompt_tokens] for tokens in token_lists]
    return [_prompt(*pair, tokenizer) for pair in zip(token_lists, rows, strict=True)], source


def ids_belong_to(tokenizer: Any, rows: list[Row], texts: list[str]) -> bool:
    """Whether tok_input, decoded, gives the text back.

    Tokenising the text again would be no test: Llama 2's ids have an extra token at each end.
    """
    size = len(tokenizer)
    for row in rows:
        ids = row.get("tok_input")
        if not (isinstance(ids, list) and ids and all(type(i) is int for i in ids)):
            return False
        if min(ids) < 0 or max(ids) >= size:
            return False
    specials = sorted(tokenizer.all_special_tokens, key=len, reverse=True)
    noise = re.compile("|".join([*map(re.escape, specials), r"\s+"]))
    compared = list(zip(rows, texts, strict=True))[:: max(len(rows) // _ROWS_COMPARED, 1)]
    agreeing = sum(
        noise.sub("", tokenizer.decode(row["tok_input"])) == noise.sub("", text)
        for row, text in compared
    )
    return bool(agreeing >= 0.95 * len(compared))  # A tokenizer may normalise a rare character.


def has_mixtrals_ids(tokenizer: Any) -> bool:
    fence = _MIXTRAL_CODE_FENCE
    return max(fence) < len(tokenizer) and tokenizer.decode(fence) == CODE_FENCE


def _prompt(tokens: list[int], row: Row, tokenizer: Any) -> Prompt:
    if row.get("dataset") != MBXP:
        return Prompt(tokens)
    text = row.get("stop_sequence") or CODE_FENCE
    return Prompt(tokens, _stop_at(text, tokenizer), text)


def _stop_at(text: str, tokenizer: Any) -> Stop:
    fence = _MIXTRAL_CODE_FENCE
    if text == CODE_FENCE and has_mixtrals_ids(tokenizer):
        return lambda tokens: list(tokens[-len(fence) :]) == fence  # Just as the reference does.
    # Other tokenizers merge the fence with its neighbours, so only the text can tell.
    window = len(text.encode()) + 1
    return lambda tokens: text in tokenizer.decode(tokens[-window:])


def response_of(generated: list[int], task: Task, end_ids: set[int]) -> list[int]:
    """What is reported to LoadGen."""
    length = len(generated)
    while not task.keeps_eos and length > _FEWEST_TOKENS and generated[length - 1] in end_ids:
        length -= 1
    return generated[:length]
