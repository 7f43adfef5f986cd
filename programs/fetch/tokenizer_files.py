"""Checks that a checkpoint's tokenizer and configuration files are complete."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from programs.inputs import require_content
from programs.protocol import Failure

_JSON_FILES = (
    *("config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"),
    *("special_tokens_map.json", "added_tokens.json", "vocab.json"),
)
_SENTENCEPIECE_FILES = ("tokenizer.model", "spiece.model")
_TEXT_FILES = ("vocab.txt", "merges.txt")
_PIECE_TAG, _TRAINER_TAG = 0x0A, 0x12  # Protobuf's fields 1 and 2, each with a length.


def require_intact_files(folder: Path) -> None:
    """Check each file that is present, since transformers silently ignores some damaged ones."""
    for name in (*_JSON_FILES, *_SENTENCEPIECE_FILES, *_TEXT_FILES):
        if not (path := folder / name).is_file():
            continue
        if name in _JSON_FILES:
            read_json_object(path)
            continue
        require_content(path)
        if name in _SENTENCEPIECE_FILES and _is_truncated_sentencepiece(path.read_bytes()):
            raise Failure(f"{path} is cut short. Copy or download it again.")


def read_json_object(path: Path) -> dict[str, Any]:
    require_content(path)
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Failure(
            f"{path} is cut short, or is not JSON ({error}). Copy or download it again."
        ) from None
    if not isinstance(content, dict):
        raise Failure(f"{path} is not a JSON object. Copy or download it again.")
    return content


def _is_truncated_sentencepiece(content: bytes) -> bool:
    """The file is a list of pieces and then the trainer's settings, each with its length.

    The sentencepiece package accepts a file that is cut between two pieces.
    """
    if content[0] != _PIECE_TAG:
        return False  # Llama 3 keeps tiktoken's text format under the same name.
    position, tags = 0, set()
    try:
        while position < len(content):
            tag, position = _varint(content, position)
            length, position = _varint(content, position)
            tags.add(tag)
            position += length
    except IndexError:
        return True
    return position > len(content) or _TRAINER_TAG not in tags


def _varint(content: bytes, position: int) -> tuple[int, int]:
    """Read a protobuf varint, and return its value and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        byte, position = content[position], position + 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value, position
