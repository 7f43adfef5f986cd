"""Turns dataset rows into prompts: token ids, and the conditions that end each response."""

from __future__ import annotations

import json
import operator
import random
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from programs.benchmark.json_values import as_text
from programs.benchmark.rows import Row, kind_of, prompt_column
from programs.benchmark.task import PLACEHOLDER, StopText, Task
from programs.benchmark.token_lists import compact, is_token_list
from programs.llm.chat import ChatTemplate, Message, split_reply
from programs.llm.system import Prompt, Stop
from programs.llm.tokenizers import Tokenizer, has_two_bos, word_ids
from programs.protocol import Failure

_ROWS_COMPARED = 200
_ROWS_IN_A_BATCH = 64
_FEWEST_TOKENS = 2  # LoadGen logs an error for a shorter response.


def make_prompts(
    rows: list[Row], tokenizer: Tokenizer, task: Task, is_published: bool = False
) -> tuple[list[Prompt], str]:
    """The prompts, and the column that they came from. `is_published` is for MLPerf's own files."""
    source = prompt_column(rows[0], task) or task.prompt_columns[0]
    column = tokens_column(rows[0], task)
    if column and _ids_belong_to(tokenizer, rows, column, task, is_published):
        source, token_lists = column, [row[column] for row in rows]
    elif task.is_harmony and not all(prompt_column(row, task) for row in rows):
        raise Failure(
            f"the dataset's {column} column is not from this model's tokenizer, and there is no "
            f"column {task.columns.prompt[0]} to tokenise instead. Add that column, or use the "
            "task's own model."
        )
    elif task.uses_chat_template:
        token_lists = _chat_tokens(rows, tokenizer, task)
    else:
        token_lists = _text_tokens(rows, tokenizer, task)
        if not task.repeats_bos:
            token_lists = [ids[1:] if has_two_bos(ids, tokenizer) else ids for ids in token_lists]
    numbered = enumerate(zip(token_lists, rows, strict=True))
    prompts = [_prompt(ids, row, number, tokenizer, task) for number, (ids, row) in numbered]
    if task.uses_chat_template:
        template = ChatTemplate(tokenizer)
        for number, (row, ids) in enumerate(zip(rows, token_lists, strict=True)):
            messages = _messages_of(row, task)
            if prompts[number].tokens == ids and not template.is_applied_to(messages):
                prompts[number] = replace(prompts[number], messages=messages, tools=_tools_of(row))
    return prompts, source


def tokens_column(row: Row, task: Task) -> str | None:
    return next((name for name in task.columns.tokens if row.get(name) is not None), None)


def synthetic_prompts(count: int, length: int, tokenizer: Tokenizer, task: Task) -> list[Prompt]:
    """Random words, after BOS if the tokenizer adds one. No template, so the length is exact."""
    start = [token for token in tokenizer.encode("a")[:1] if token == tokenizer.bos_token_id]
    words, rng = word_ids(tokenizer), random.Random(0)
    token_lists = (start + rng.choices(words, k=length - len(start)) for _ in range(count))
    plain = replace(task, stops=(), max_prompt_tokens=None)
    return [_prompt(ids, {}, number, tokenizer, plain) for number, ids in enumerate(token_lists)]


def text_of(row: Row, task: Task) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1]:
            return f"{{{match[1]}}}"
        name = match[2].lower()
        return as_text(row[prompt_column(row, task) or name if name == "prompt" else name])

    return PLACEHOLDER.sub(fill, task.prompt)


def stops_of(row: Row, task: Task) -> list[StopText]:
    return [
        replace(stop, text=_cell(row, stop.column) or stop.text)
        for stop in task.stops
        if stop.kind in (None, kind_of(row, task))
    ]


def _cell(row: Row, column: str | None) -> str:
    return "" if (value := row.get(column or "")) is None else as_text(value)


def has_ids_of(stop: StopText, tokenizer: Tokenizer) -> bool:
    return bool(
        stop.ids and max(stop.ids) < len(tokenizer) and tokenizer.decode(stop.ids) == stop.text
    )


def response_of(generated: list[int], task: Task, end_ids: set[int]) -> list[int]:
    """Return the tokens to report to LoadGen, without end tokens unless the task keeps them."""
    length = len(generated)
    while not task.keeps_end_token and length > _FEWEST_TOKENS and generated[length - 1] in end_ids:
        length -= 1
    return generated[:length]


def _text_tokens(rows: list[Row], tokenizer: Tokenizer, task: Task) -> list[list[int]]:
    """In batches, since the tokenizer takes over 100 bytes for each token of a batch."""
    token_lists: list[list[int]] = []
    for start in range(0, len(rows), _ROWS_IN_A_BATCH):
        texts = [text_of(row, task) for row in rows[start : start + _ROWS_IN_A_BATCH]]
        token_lists += map(compact, tokenizer(texts, verbose=False)["input_ids"])
    return token_lists


def _chat_tokens(rows: list[Row], tokenizer: Tokenizer, task: Task) -> list[list[int]]:
    template, token_lists = ChatTemplate(tokenizer), []
    for number, row in enumerate(rows):
        try:
            token_lists.append(compact(template.encode(_messages_of(row, task), _tools_of(row))))
        except Exception as error:  # A template is a program, and may raise anything.
            raise Failure(f"the model's chat template failed on row {number}: {error}") from None
    return token_lists


def _tools_of(row: Row) -> list[object] | None:
    tools = row.get("tools")
    listed: list[object] | None = json.loads(tools) if isinstance(tools, str) else tools
    return listed


def _messages_of(row: Row, task: Task) -> list[Message]:
    turns = row.get(prompt_column(row, task) or "")
    messages: list[Message]
    if isinstance(turns, list):
        *messages, last = split_reply(turns)[0]
        framed = text_of(row | dict.fromkeys(task.columns.prompt, last["content"]), task)
        messages.append(last | {"content": framed})
    else:
        messages = [{"role": "user", "content": text_of(row, task)}]
    if (system := _cell(row, task.columns.system)) and messages[0]["role"] != "system":
        messages.insert(0, {"role": "system", "content": system})
    return messages


def _ids_belong_to(
    tokenizer: Tokenizer, rows: list[Row], column: str, task: Task, is_published: bool
) -> bool:
    """Whether the rows' stored token ids decode to the rows' text with this tokenizer.

    Comparing with freshly tokenised text would fail: Llama 2's ids have an extra token at each end.
    The ids of a published file are the official prompts, even where they depart from its text. So
    there it is enough that they decode to its words, which another tokenizer would not give.
    """
    size = len(tokenizer)
    for row in rows:
        if not is_token_list(ids := row.get(column, ())) or min(ids) < 0 or max(ids) >= size:
            return False
    compared = rows[:: max(len(rows) // _ROWS_COMPARED, 1)]
    if task.is_harmony:  # A Harmony row's text may be only the question, or may be missing.
        texts = [row.get(prompt_column(row, task) or "", "<|message|>") for row in compared]
    elif task.uses_chat_template:
        texts = list(map(tokenizer.decode, _chat_tokens(compared, tokenizer, task)))
    else:
        texts = [text_of(row, task) for row in compared]
    specials = [] if task.is_harmony else tokenizer.all_special_tokens
    noise = re.compile("|".join([*map(re.escape, sorted(specials, key=len)[::-1]), r"\s+"]))
    fits = operator.contains if task.is_harmony else operator.eq
    agreeing = sum(
        fits(noise.sub("", decoded), noise.sub("", text))
        or (is_published and _share_most_words(decoded, text))
        for decoded, text in zip(
            (tokenizer.decode(r[column]) for r in compared), texts, strict=True
        )
    )
    return bool(agreeing >= 0.95 * len(compared))  # A tokenizer may normalise a rare character.


def _share_most_words(first: str, second: str) -> bool:
    fewer, more = sorted((set(re.findall(r"\w+", text)) for text in (first, second)), key=len)
    return len(fewer & more) > len(fewer) / 2


def _prompt(tokens: list[int], row: Row, number: int, tokenizer: Tokenizer, task: Task) -> Prompt:
    if not tokens:
        raise Failure(f"the prompt of row {number} has no tokens.")
    stops = stops_of(row, task)
    tests = [_stop_at(stop, tokenizer) for stop in stops]
    return Prompt(
        tokens[: task.max_prompt_tokens] if task.max_prompt_tokens else tokens,
        partial(_matches_any, tests) if stops else None,
        tuple(stop.text for stop in stops),
        task.sampling and task.sampling.for_row(number),
        {stop.text: stop.ids for stop in stops if has_ids_of(stop, tokenizer)},
    )


def _stop_at(stop: StopText, tokenizer: Tokenizer) -> Stop:
    """Return a partial rather than a closure, since prompts are pickled for other processes."""
    if has_ids_of(stop, tokenizer):
        return partial(_ends_with_ids, stop.ids)  # The reference program also compares ids.
    # Other tokenizers may merge the stop text with adjacent characters, so compare the text.
    return partial(_ends_with_text, stop.text, tokenizer)


def _matches_any(tests: list[Stop], tokens: Sequence[int]) -> bool:
    return any(test(tokens) for test in tests)


def _ends_with_ids(ids: list[int], tokens: Sequence[int]) -> bool:
    return list(tokens[-len(ids) :]) == ids


def _ends_with_text(text: str, tokenizer: Tokenizer, tokens: Sequence[int]) -> bool:
    return text in tokenizer.decode(tokens[-len(text.encode()) - 1 :])
