"""Keys that change a value instead of defining one: `a.b.0` descends, and `a+` adds."""

from __future__ import annotations

from contextlib import suppress

from axs_core.errors import AxsError, Missing
from axs_core.language.expressions import evaluate
from axs_core.language.values import copy_data, is_call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.language.receiver import Receiver


def is_edit(key: object) -> bool:
    return isinstance(key, str) and ("." in key or key.endswith("+"))


def edited_name(key: str) -> str:
    return key.removesuffix("+").partition(".")[0]


def apply_edit(level: dict[str, Any], key: str, operand: Any, receiver: Receiver) -> None:
    """Apply one edit to `level`, which is a receiver's own data or a call's overrides."""
    *route, last = path = key.removesuffix("+").split(".")
    name = path[0]
    draft = {}
    if name in level:
        own = level[name]
        draft[name] = copy_data(evaluate(own, receiver) if is_call(own) else own)
    else:
        try:
            draft[name] = receiver[name]
        except Missing:
            if not route:
                raise AxsError(f"cannot apply {key}: {receiver} has no {name} to add to") from None

    if key.endswith("+"):
        operand = evaluate(operand, receiver)
    try:
        holder: Any = draft
        for step in route:
            holder = holder[int(step)] if isinstance(holder, list) else holder.setdefault(step, {})
        slot = int(last) if isinstance(holder, list) else last
        holder[slot] = augment(holder[slot], operand) if key.endswith("+") else operand
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise AxsError(
            f"cannot apply {key} to {name} = {draft.get(name)!r}: {type(error).__name__}: {error}"
        ) from None
    level[name] = draft[name]


def remove_path(data: dict[str, Any], key: str | list[Any]) -> None:
    *route, last = key.split(".") if isinstance(key, str) else key
    with suppress(LookupError, ValueError, TypeError):  # Plucking an absent key is allowed.
        holder: Any = data
        for step in route:
            holder = holder[int(step) if isinstance(holder, list) else step]
        del holder[int(last) if isinstance(holder, list) else last]


def augment(current: Any, operand: Any) -> Any:
    """What `key+` does: merge dicts, append to a list, or add."""
    if isinstance(current, dict):
        return current | operand
    if isinstance(current, list) and not isinstance(operand, list):
        return [*current, operand]
    return current + operand
