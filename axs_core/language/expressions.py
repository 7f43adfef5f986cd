"""Evaluates the calls in a JSON value, in one pass.

["^^", action, args?, named?, exports?]     a call on the receiver
["^", action, args?, named?, exports?]      a call on the kernel
["AS^IS", rest...], {"AS^IS": value}        a copy, unevaluated
"""

from __future__ import annotations

from axs_core.errors import AxsError
from axs_core.language.values import ESCAPE, copy_data, is_call, is_escaped

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from axs_core.language.receiver import Receiver


def evaluate(value: Any, receiver: Receiver) -> Any:
    if type(value) not in (list, dict):
        return value
    if is_escaped(value):
        return copy_data(value[1:] if type(value) is list else value[ESCAPE])
    if is_call(value):
        return _evaluate_call(value, receiver)
    if type(value) is list:
        return [evaluate(item, receiver) for item in value]
    return {key: evaluate(item, receiver) for key, item in value.items()}


def _evaluate_call(call: list[object], caller: Receiver) -> object:
    match call + [None] * (5 - len(call)):
        case [mark, str(action), args, dict() | None as named, list() | None as exports]:
            callee = caller if mark == "^^" else caller.get_kernel()
            return callee.call(action, args, named, caller.slice(*exports) if exports else None)
    raise AxsError(
        f"{caller} holds a malformed call: {call!r}",
        'Write ["^" or "^^", action, arguments, {named arguments}, [exports]].',
    )
