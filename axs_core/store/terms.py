"""Index terms: the hashes under which an entry is indexed, and those that a query requires.

Terms only narrow a search, and each candidate is then read and tested. So two values may share a
term, but an entry must have every term of a query that it matches.
"""

from __future__ import annotations

from binascii import crc32
from functools import lru_cache

from axs_core.language.edits import edited_name, is_edit
from axs_core.language.query import EQUALITIES, TAG
from axs_core.language.values import coerce, is_call, is_escaped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from axs_core.language.query import Condition

    # An entry must have one of these: the exact term, or one saying that its value is a formula.
    Wanted = tuple[int, ...]


def _term(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


NESTED = _term("#collection")
RECIPE = _term("#recipe")
RULES = _term("#rules")
BROKEN = _term("#broken")
PRESET = _term("#preset")


def name_term(name: str) -> int:
    return _term(f"#name={name}")


def terms_of(data: dict[str, Any]) -> set[int]:
    terms = {RULES} if data.get("_producer_rules") else set()
    if "query" in data and "__completed" not in data:
        terms.add(PRESET)
    for key, value in data.items():
        if is_edit(key) or is_call(value) or is_escaped(value):
            terms.add(_formula_term(edited_name(key)))
        elif key == "tags" and isinstance(value, list):
            terms.update(value_term(key, tag) or _formula_term(key) for tag in value)
        elif key == "label" and isinstance(value, dict):  # A sweep may repeat a point by these.
            terms.update(
                value_term(f"label.{k}", v) or _formula_term(key) for k, v in value.items()
            )
        elif key == "label" and isinstance(value, list):
            terms.add(_formula_term(key))
        elif key != "__query" and (term := value_term(key, value)):
            terms.add(term)
    if isinstance(data.get("tags"), list) and "collection" in data["tags"]:
        terms.add(NESTED)
    return terms


def wanted_by(conditions: Iterable[Condition]) -> list[Wanted]:
    return [
        (term, _formula_term(edited_name(c.key)))
        for c in conditions
        if (c.op == TAG or c.op in EQUALITIES)
        and "." not in c.key.removeprefix("label.")
        and c.key != "__query"
        and (term := value_term(c.key, c.value))
    ]


def _formula_term(key: str) -> int:
    return _term(f"#formula={key}")


def value_term(key: str, value: object) -> int | None:
    return _scalar_term(key, value) if isinstance(value, str | int | float) else None


@lru_cache(maxsize=4096)
def _scalar_term(key: str, value: str | int | float) -> int:
    """Values that may be equal share a term: 1, 1.0, True, "1" and "true"; "a" and "A"."""
    if isinstance(value, str):
        value = {"true": 1, "false": 0}.get(value.casefold(), coerce(value.casefold()))
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        value = int(value)
    return _term(f"{key}={value}")
