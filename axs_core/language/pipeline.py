"""Steps in a row, each called on the result of the one before.

[action, args?, named?, label?, record_label?]      a step
[]                                                  go back to the owner
N, "name"                                           go back, passing the result as that argument
"""

from __future__ import annotations

from axs_core.errors import AxsError, NoAnswer
from axs_core.language.calls import Call
from axs_core.language.scope import last_miss
from axs_core.language.values import escape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from axs_core.language.receiver import Receiver


def run_pipeline(
    owner: Receiver,
    pipeline: object,
    data: Mapping[str, object] | None = None,
    strict: bool = False,
) -> Any:
    """Return the last step's result. Raises NoAnswer if that step found nothing.

    A stored pipeline continues after an unanswered query, because it may test for None. A `strict`
    pipeline (one from the command line) stops there, because any output would look like an answer.
    """
    if not isinstance(pipeline, list):
        raise AxsError(f"a pipeline is a list of steps, not {pipeline!r}")
    data = dict(data or {})
    result: Any = owner
    unanswered: NoAnswer | None = None
    must_answer = False
    previous = Call("")
    target: Any = owner
    passed_as: int | str | None = None

    for step in pipeline:
        if step == [] or isinstance(step, int | str):
            target, passed_as = owner, None if step == [] else step
            continue

        call, label, record_label = _read_step(step)
        if unanswered and (target is None or must_answer):
            raise AxsError(unanswered.message, unanswered.hint)
        if target is None:
            raise _called_on_none(call, previous)
        if isinstance(passed_as, int):
            call.inserted = passed_as, result
        elif passed_as is not None:
            call.named[passed_as] = escape(result)

        previous = call
        last_miss.set(None)
        try:
            result, unanswered = call.run(target, owner, data), None
        except NoAnswer as reason:
            result, unanswered = None, reason
        if label:
            data[label] = result
        if record_label and call.record:
            data[record_label] = call.record.entry()
        target, passed_as = result, None
        must_answer = strict and call.action_name == "byquery"

    if unanswered:
        raise unanswered
    return result


def _called_on_none(call: Call, previous: Call) -> AxsError:
    if explain := last_miss.get():
        cause = explain()
        return AxsError(f"cannot call {call.action_name} on None: {cause.message}", cause.hint)
    first = previous.args[:1] if isinstance(previous.args, list) else [previous.args]
    step = " ".join([previous.action_name, *(word for word in first if isinstance(word, str))])
    return AxsError(f"cannot call {call.action_name} on None, which `{step}` gave")


def _read_step(step: Any) -> tuple[Call, str | None, str | None]:
    match step + [None] * (5 - len(step)) if isinstance(step, list) else step:
        case [str(action), args, dict() | None as named, str() | None as label, record_label]:
            return Call(action, args, named), label, record_label
    raise AxsError(
        f"malformed pipeline step: {step!r}", "Write [action, arguments, {named arguments}]."
    )
