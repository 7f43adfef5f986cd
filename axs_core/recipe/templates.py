"""Fills in `${name}` in a recipe. A substituted value is never split or expanded again."""

from __future__ import annotations

import json
import re

from axs_core.errors import UsageError
from axs_core.language.query import Condition, Query, literal_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Lookup = Callable[[str], Any]

BUILT_IN_NAMES = ("python", "recipe", "programs")
_PLACEHOLDER = r"\$\$\{|\$\{(\w+(?:\.\w+)*)\}|\$\{"


def placeholders(template: str) -> list[str]:
    if "${" not in template:
        return []
    matches = list(re.finditer(_PLACEHOLDER, template))
    if any(match[0] == "${" for match in matches):
        raise UsageError(
            f"{template!r} has a malformed ${{...}}", "Write ${name}, or $${ for a literal ${."
        )
    return [match[1] for match in matches if match[1]]


def fill(template: str, lookup: Lookup) -> str:
    return re.sub(_PLACEHOLDER, lambda m: _as_text(lookup(m[1])) if m[1] else "${", template)


def fill_query(template: str, lookup: Lookup) -> Query:
    """Parse first and fill afterwards, so that commas and quotes in a value are not syntax.

    A condition whose whole value is an unset parameter is left out.
    """
    conditions = []
    for condition in Query.parse(template):
        text = literal_text(condition)
        if text is not None and re.search(_PLACEHOLDER, text):
            if condition.op == ":=" and not _is_whole(text):
                value = [_fill_value(item, lookup) for item in condition.value]
            else:
                value = _fill_value(text, lookup)
            if value is None:
                continue
            condition = Condition(condition.key, condition.op, value)
        conditions.append(condition)
    return Query(conditions)


def _is_whole(template: str) -> bool:
    whole = re.fullmatch(_PLACEHOLDER, template)
    return bool(whole and whole[1])


def _fill_value(template: Any, lookup: Lookup) -> Any:
    if not isinstance(template, str):
        return template
    return lookup(template[2:-1]) if _is_whole(template) else fill(template, lookup)


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
