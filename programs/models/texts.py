"""Reads text files in UTF-8 or UTF-16, with any line endings."""

from __future__ import annotations

import codecs
import json
from pathlib import Path

from programs.inputs import refuse_lfs_pointer
from programs.protocol import Failure

_MAX_FILE_BYTES = 256 << 20


def read_text(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _MAX_FILE_BYTES:
        raise Failure(f"{path} must be a file of at most {_MAX_FILE_BYTES >> 20} MB.")
    refuse_lfs_pointer(path)
    raw = path.read_bytes()
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError as error:
        raise Failure(f"{path} is not text in UTF-8: {error}. Save it as UTF-8.") from None
    if not text.strip() or "\0" in text:
        raise Failure(f"{path} holds no text in UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_lines(path: Path, key: str | None) -> list[str]:
    """The lines that are not blank. With `key`, each line is JSON and that field is read."""
    if key is None:
        refuse_unkeyed_json(path)
    texts = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            texts.append(_field(line, key, f"{path}, line {number}") if key else line.strip())
    return texts


def refuse_unkeyed_json(path: Path) -> None:
    if path.suffix.lower() in (".jsonl", ".json"):
        raise Failure(f"{path} is JSON, so text_key= must name the field to read.")


def _field(line: str, key: str, place: str) -> str:
    try:
        fields = {name.casefold(): value for name, value in json.loads(line).items()}
    except (ValueError, AttributeError, RecursionError):
        raise Failure(f"{place} is not a JSON object. Write one on each line.") from None
    text = fields.get(key.casefold())
    if not isinstance(text, str) or not text.strip():
        raise Failure(f"{place} has no text under {key!r}. Its fields are {', '.join(fields)}.")
    return text
