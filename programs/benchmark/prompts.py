"""Rows to what the model is given: token ids, and the point at which each response ends."""

from __future__ import annotations

import json
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from programs.benchmark.rows import Row, kind_of, prompt_column
from programs.benchmark.task import PLACEHOLDER, StopText, Task
from programs.llm.chat import ChatTemplate, Message, split_reply
from programs.llm.system import Prompt, Stop
from programs.llm.tokenizers import has_two_bos, word_ids
from programs.protocol import Failure

_ROWS_COMPARED = 200
_FEWEST_TOKENS = 2  # LoadGen logs an error for a shorter response.


def make_prompts(rows: list[Row], tokenizer: Any, task: Task) -> tuple[list[Prompt], str]:
    """The prompts, and the column that they came from."""
    source = prompt_column(rows[0], task) or task.prompt_columns[0]
    if task.uses_chat_template:
        return _chat_prompts(rows, tokenizer, task), source
    if (column := task.columns.tokens) and _ids_belong_to(tokenizer, rows, task):
        source, token_lists = column, [row[column] for row in rows]
    else:
        token_lists = tokenizer([text_of(row, task) for row in rows], verbose=False)["input_ids"]
        if not task.repeats_bos:
            token_lists = [ids[1:] if has_two_bos(ids, tokenizer) else ids for ids in token_lists]
    numbered = enumerate(zip(token_lists, rows, strict=True))
    return [_prompt(ids, row, number, tokenizer, task) for number, (ids, row) in numbered], source


def synthetic_prompts(count: int, length: int, tokenizer: Any, task: Task) -> list[Prompt]:
    """Random words, after BOS if the tokenizer adds one. No template, so the length is exact."""
    start = [token for token in tokenizer.encode("a")[:1] if token == tokenizer.bos_token_id]
    words, chance = word_ids(tokenizer), random.Random(0)
    token_lists = (start + chance.choices(words, k=length - len(start)) for _ in range(count))
    plain = replace(task, stops=(), max_prompt_tokens=None)
    return [_prompt(ids, {}, number, tokenizer, plain) for number, ids in enumerate(token_lists)]


def text_of(row: Row, task: Task) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return f"{{{match[1]}}}"
        name = match[2].lower()
        value = row[prompt_column(row, task) or name if name == "prompt" else name]
        return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)

    return PLACEHOLDER.sub(fill, task.prompt)


def stops_of(row: Row, task: Task) -> list[StopText]:
    return [
        replace(stop, text=row.get(stop.column or "") or stop.text)
        for stop in task.stops
        if stop.kind in (None, kind_of(row, task))
    ]


def has_ids_of(stop: StopText, tokenizer: Any) -> bool:
    return bool(
        stop.ids and max(stop.ids) < len(tokenizer) and tokenizer.decode(stop.ids) == stop.text
    )


def response_of(generated: list[int], task: Task, end_ids: set[int]) -> list[int]:
    """What is reported to LoadGen."""
    length = len(generated)
    while not task.keeps_end_token and length > _FEWEST_TOKENS and generated[length - 1] in end_ids:
        length -= 1
    return generated[:length]


def _chat_prompts(rows: list[Row], tokenizer: Any, task: Task) -> list[Prompt]:
    template, prompts = ChatTemplate(tokenizer), []
    for number, row in enumerate(rows):
        messages, tools = _messages_of(row, task), row.get("tools")
        try:
            tools = json.loads(tools) if isinstance(tools, str) else tools
            tokens = template.encode(messages, tools)
        except Exception as error:  # A template is a program, and may raise anything.
            raise Failure(f"the model's chat template refuses row {number}: {error}") from None
        prompt = _prompt(tokens, row, number, tokenizer, task)
        is_bare = prompt.tokens == tokens and not template.is_applied_to(messages)
        prompts.append(replace(prompt, messages=messages, tools=tools) if is_bare else prompt)
    return prompts


def _messages_of(row: Row, task: Task) -> list[Message]:
    turns = row.get(prompt_column(row, task) or "")
    messages: list[Message]
    if isinstance(turns, list):
        *messages, last = split_reply(turns)[0]
        framed = text_of(row | dict.fromkeys(task.columns.prompt, last["content"]), task)
        messages.append(last | {"content": framed})
    else:
        messages = [{"role": "user", "content": text_of(row, task)}]
    if (system := row.get(task.columns.system)) and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": str(system)})
    return messages


def _ids_belong_to(tokenizer: Any, rows: list[Row], task: Task) -> bool:
    """Whether the rows' own ids, decoded, give their text back.

    Tokenising the text again would be no test: Llama 2's ids have an extra token at each end.
    """
    size, column = len(tokenizer), task.columns.tokens or ""
    for row in rows:
        ids = row.get(column)
        if not (isinstance(ids, list) and ids and all(type(i) is int for i in ids)):
            return False
        if min(ids) < 0 or max(ids) >= size:
            return False
    specials = sorted(tokenizer.all_special_tokens, key=len, reverse=True)
    noise = re.compile("|".join([*map(re.escape, specials), r"\s+"]))
    compared = rows[:: max(len(rows) // _ROWS_COMPARED, 1)]
    agreeing = sum(
        noise.sub("", tokenizer.decode(row[column])) == noise.sub("", text_of(row, task))
        for row in compared
    )
    return bool(agreeing >= 0.95 * len(compared))  # A tokenizer may normalise a rare character.


def _prompt(tokens: list[int], row: Row, number: int, tokenizer: Any, task: Task) -> Prompt:
    if not tokens:
        raise Failure(f"the prompt of row {number} has no tokens.")
    stops = stops_of(row, task)
    tests = [_stop_at(stop, tokenizer) for stop in stops]

    def is_stopped(generated: Sequence[int]) -> bool:
        return any(test(generated) for test in tests)

    return Prompt(
        tokens[: task.max_prompt_tokens],
        is_stopped if stops else None,
        tuple(stop.text for stop in stops),
        task.sampling and task.sampling.for_row(number),
        {stop.text: stop.ids for stop in stops if has_ids_of(stop, tokenizer)},
    )


def _stop_at(stop: StopText, tokenizer: Any) -> Stop:
    if has_ids_of(stop, tokenizer):
        return lambda tokens: list(tokens[-len(stop.ids) :]) == stop.ids  # As the reference does.
    # Other tokenizers merge the stop with its neighbours, so only the text can tell.
    window = len(stop.text.encode()) + 1
    return lambda tokens: stop.text in tokenizer.decode(tokens[-window:])
