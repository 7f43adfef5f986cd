"""One call: find the action, extend the receiver's scope, bind the arguments, run."""

from __future__ import annotations

from axs_core.errors import Missing, UsageError
from axs_core.language.edits import apply_edit, edited_name, is_edit
from axs_core.language.expressions import evaluate
from axs_core.language.scope import Scope, entered, scope_of
from axs_core.language.values import freeze

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from axs_core.language.actions import Action
    from axs_core.language.receiver import Receiver

RECORD_ENTRY = "__record_entry__"


class Record:
    """A receiver's outermost call. Its entry is built only if something asks for it."""

    def __init__(self, receiver: Receiver, action_name: str) -> None:
        self._receiver = receiver
        self._action_name = action_name
        self._entry: Receiver | None = None
        self.scope = Scope({}, self)
        self.arguments: dict[str, Any] = {}

    def entry(self) -> Receiver:
        if self._entry is None:
            # Assign it before filling it, because an override may itself read the record.
            self._entry = self._receiver.new_record(self._action_name)
            data = self._entry.own_data()
            data.update(self.arguments)
            with entered(self._receiver, self.scope):
                names = [name for name in self.scope.overrides if name not in data]
                data.update(self._receiver.slice(*names, skip_missing=True))
        return self._entry


class Call:
    """A call as written, its arguments not yet evaluated. `run` sets `record`."""

    def __init__(
        self,
        action_name: str,
        args: object = None,
        named: Mapping[str, object] | None = None,
        exports: Mapping[str, object] | None = None,
    ) -> None:
        self.action_name = action_name
        self.args = [] if args is None else args
        self.named = dict(named or {})
        self.exports = exports or {}
        self.inserted: tuple[int, Any] | None = None
        self.record: Record | None = None

    def run(self, start: object, owner: Receiver, data: Mapping[str, object]) -> Any:
        """Call the action on `start`, with the pipeline's `data` in scope.

        `owner` runs the pipeline.
        """
        route, dot, name = self.action_name.rpartition(".")
        if dot:
            with entered(owner, _with_data(owner, scope_of(owner), data)):
                target = owner.descend(start, route)
        else:
            target = start
        if owner.is_receiver(target):
            return self._run_action(target, name, data)
        return self._run_method(target, name, owner, data)

    def _run_action(self, receiver: Receiver, name: str, data: Mapping[str, object]) -> object:
        action = receiver.require_action(name)
        options = {key: value for key, value in self.named.items() if action.is_option(key)}
        named = {key: value for key, value in self.named.items() if key not in options}

        scope = scope_of(receiver)
        is_outermost = scope.record is None
        record = self.record = scope.record or Record(receiver, name)
        if is_outermost:
            scope = Scope(scope.overrides, record)
        scope = _with_named(receiver, _with_data(receiver, scope, data), {**self.exports, **named})
        if is_outermost:
            record.scope = scope

        with entered(receiver, scope):
            args = self._evaluate_args(receiver, shift=int(name == "func"))
            # Like any named argument, an option is evaluated at the call and again when it is read.
            options = evaluate(options, receiver)
            if not action.takes_any_option:
                options = evaluate(options, receiver)

            def compute() -> Any:
                bound = _bind(receiver, name, action, args, options)
                if is_outermost and not action.built_in:
                    record.arguments = {k: v for k, v in bound.items() if k not in _NOT_RECORDED}
                if RECORD_ENTRY in bound:
                    bound[RECORD_ENTRY] = record.entry()
                positional = [bound.pop(key) for key in action.positional]
                positional += args[len(positional) :]
                if action.built_in:
                    positional.insert(0, receiver)
                return action.function(*positional, **bound)

            if not action.remembered:
                return compute()
            return receiver.memo.recall((name, freeze(args), freeze(options), scope.key), compute)

    def _run_method(
        self, value: object, name: str, owner: Receiver, data: Mapping[str, object]
    ) -> object:
        method = getattr(value, name, None)
        if not callable(method):
            raise UsageError(
                f"cannot call {name} on {value!r:.200}: it is not an entry, and has no such method"
            )
        with entered(owner, _with_data(owner, scope_of(owner), data)):
            args = self._evaluate_args(owner)
            keywords = {key: evaluate(item, owner) for key, item in self.named.items()}
        return method(*args, **keywords)

    def _evaluate_args(self, receiver: Receiver, shift: int = 0) -> list[object]:
        evaluated = evaluate(self.args, receiver)
        args = evaluated if type(evaluated) is list else [evaluated]
        if self.inserted:
            position, value = self.inserted
            args.insert(position + shift, value)
        return args


_NOT_RECORDED = ("__entry__", RECORD_ENTRY)


def _with_data(receiver: Receiver, scope: Scope, data: Mapping[str, object]) -> Scope:
    """Add pipeline data to the scope unevaluated. It is evaluated each time it is read."""
    plain = {key: value for key, value in data.items() if not is_edit(key)}
    return _with_edits(receiver, scope, plain, data)


def _with_named(receiver: Receiver, scope: Scope, named: Mapping[str, object]) -> Scope:
    """Evaluate named arguments, then add them to the scope.

    Each can read the others, and the value that it overrides.
    """
    plain = {k: v for k, v in named.items() if not is_edit(k) and k not in scope.overrides}
    if plain:
        with entered(receiver, scope.extended(plain)):
            plain = {key: receiver[key] for key in plain}
    return _with_edits(receiver, scope, plain, named)


def _with_edits(
    receiver: Receiver, scope: Scope, level: dict[str, object], source: Mapping[str, object]
) -> Scope:
    for key, operand in source.items():
        if is_edit(key) and edited_name(key) not in scope.overrides:
            with entered(receiver, scope.extended(level)):
                apply_edit(level, key, operand, receiver)
    return scope.extended(level)


def _bind(
    receiver: Receiver, name: str, action: Action, args: list[object], options: dict[str, object]
) -> dict[str, object]:
    """Positionals fill the signature first, then options, then the scope, then defaults."""
    if len(args) > len(action.positional) and not action.takes_spare_positionals:
        raise UsageError(
            f"{name} takes at most {len(action.positional)} arguments, "
            f"and was given {len(args)}: {args!r:.200}",
            "Steps are separated by a comma with a space on each side.",
        )
    bound = options | dict(zip(action.positional, args, strict=False))
    for parameter in action.positional + action.keyword_only:
        if parameter in bound:
            continue
        if parameter == RECORD_ENTRY:
            bound[parameter] = None  # Filled in last: the record holds the other arguments.
        elif action.built_in and parameter in action.defaults and action.is_option(parameter):
            bound[parameter] = action.defaults[parameter]
        else:
            try:
                bound[parameter] = receiver[parameter]
            except Missing as missing:
                if parameter not in action.defaults and action.built_in:
                    raise UsageError(
                        f"{name} needs the argument {parameter}", f"See `axs help {name}`."
                    ) from None
                if parameter not in action.defaults:
                    raise Missing(f"{name} needs {parameter}: {missing.message}") from None
                bound[parameter] = action.defaults[parameter]
    return bound
