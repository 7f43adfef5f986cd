"""Anything that can be read from and called: an entry, or the kernel."""

from __future__ import annotations

from axs_core.errors import AxsError, Missing, NoAnswer, UsageError, did_you_mean
from axs_core.language.actions import Action, built_in
from axs_core.language.calls import RECORD_ENTRY, Call, Record
from axs_core.language.expressions import evaluate
from axs_core.language.memo import Memo, note_consulted
from axs_core.language.scope import being_evaluated, last_miss, scope_of, setting

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

MAX_FORMULA_DEPTH = 200


class Receiver:
    """Reading and calling. Subclasses supply the data, the parents and the code."""

    def __init__(self) -> None:
        self.memo = Memo()

    def own_data(self) -> dict[str, Any]:
        raise NotImplementedError

    def get_kernel(self) -> Receiver:
        raise NotImplementedError

    def _parents(self) -> Sequence[Receiver]:
        return ()

    def functions(self) -> Mapping[str, Any]:
        return {}

    def new_record(self, action_name: str) -> Receiver:
        raise NotImplementedError

    def __getitem__(self, name: str) -> Any:
        """Evaluate the first definition of `name` that is not being evaluated already."""
        if name == "__entry__":
            return self
        scope = scope_of(self)
        if name == RECORD_ENTRY:
            return (scope.record or Record(self, "get")).entry()

        in_progress = being_evaluated.get()
        for holder, value in self._definitions(name, scope.overrides):
            if type(value) not in (list, dict):
                return value
            note_consulted([(self, name, holder)])
            if (self, name, holder) not in in_progress:
                break
        else:
            raise Missing(f"{self} has no parameter {name}")

        if len(in_progress) >= MAX_FORMULA_DEPTH:
            raise AxsError(f"{name} of {self} is more than {MAX_FORMULA_DEPTH} formulas deep")

        def compute() -> Any:
            with setting(being_evaluated, in_progress | {(self, name, holder)}):
                return evaluate(value, self)

        try:
            return self.memo.recall((name, holder, scope.key), compute)
        except Missing as missing:
            raise Missing(f"{missing.message}, which {name} needs") from None

    __iter__ = None  # Else Python would iterate by asking for parameters 0, 1, 2...

    def __contains__(self, name: str) -> bool:
        return any(self._definitions(name, scope_of(self).overrides))

    def call(
        self,
        action: str,
        args: Any = None,
        named: Mapping[str, Any] | None = None,
        exports: Mapping[str, Any] | None = None,
    ) -> Any:
        """Call an action as a formula would, with its other arguments read from the scope."""
        try:
            return Call(action, args, named, exports).run(self, self, {})
        except NoAnswer as error:
            reason = error
            last_miss.set(lambda: reason)
            return None

    @built_in()
    def dig(self, key_path: object, safe: bool = False, safe_value: object = None) -> Any:
        """Follow a dotted path through dicts, lists and entries. `.NAME` starts at the entry NAME.

        axs dig prices.tea.1 '---prices={"tea": [3, 4]}'
        """
        try:
            return self.descend(self, key_path)
        except Missing:
            if safe:
                return safe_value
            raise

    @built_in()
    def slice(
        self,
        *names: object,
        safe: bool = False,
        skip_missing: bool = False,
        plantable: bool = False,
    ) -> Any:
        """Several parameters as a dict. An item {new_name: path} renames one.

        axs slice width height --width=3 --height=4
        """
        found = {}
        for item in names:
            for name, path in item.items() if isinstance(item, dict) else [(item, item)]:
                try:
                    found[name] = self.dig(path, safe and not skip_missing)
                except Missing:
                    if not skip_missing:
                        raise
        return [part for pair in found.items() for part in pair] if plantable else found

    def descend(self, value: object, key_path: object) -> Any:
        steps = list(key_path) if isinstance(key_path, list) else str(key_path).split(".")
        if len(steps) > 1 and steps[0] == "":
            value = self.get_kernel().call("byname", [steps[1]])
            if value is None:
                raise Missing(f"no entry is named {steps[1]}")
            steps = steps[2:]
        for step in steps:
            value = value[step] if isinstance(value, Receiver) else item_of(value, step, key_path)
        return value

    @staticmethod
    def is_receiver(value: object) -> bool:
        return isinstance(value, Receiver)

    def lineage(self, heirs: tuple[Receiver, ...] = ()) -> Iterator[Receiver]:
        """Yield this receiver and its ancestors, depth first, left to right.

        Parents are loaded lazily, so an entry's own data can be read even if a parent is missing.
        """
        if self in heirs:
            chain = " -> ".join(map(str, (*heirs[heirs.index(self) :], self)))
            raise AxsError(f"an entry inherits from itself: {chain}", "Edit its _parent_entries.")
        yield self
        for parent in self._parents():
            yield from parent.lineage((*heirs, self))

    def _definitions(
        self, name: str, overrides: Mapping[str, object]
    ) -> Iterator[tuple[Receiver | None, object]]:
        if name in overrides:
            yield None, overrides[name]
        for holder in [self] if str(name).startswith("_") else self.lineage():
            data = holder.own_data()
            if name in data:
                yield holder, data[name]

    def find_action(self, name: str) -> Action | None:
        for holder in self.lineage():
            if name in (functions := holder.functions()):
                return Action(functions[name])
        return self.built_in_action(name)

    def built_in_action(self, name: str) -> Action | None:
        action = getattr(getattr(type(self), name, None), "action", None)
        return action if isinstance(action, Action) else None

    def require_action(self, name: str) -> Action:
        action = self.find_action(name)
        if action is None:
            hint = did_you_mean(name, self.actions()) or "`axs help` lists the actions."
            if name in self:
                hint = f"It is a parameter: use `get {name}`."
            raise UsageError(f"{self} has no action {name}", hint)
        return action

    def action_names(self) -> set[str]:
        """Candidate names of actions. `actions` keeps only the real ones."""
        return {*dir(type(self)), *(name for r in self.lineage() for name in r.functions())}

    def actions(self) -> dict[str, Action]:
        names = sorted(self.action_names())
        return {name: action for name in names if (action := self.find_action(name))}


def item_of(container: Any, step: Any, key_path: object) -> Any:
    """One step of a path into plain data. Digits index a list, or a dict with integer keys."""
    index = int(step) if str(step).removeprefix("-").isdecimal() else None
    if isinstance(container, dict):
        for key in (step, index) if index is not None else (step,):
            if key in container:
                return container[key]
    elif isinstance(container, list | tuple) and index in range(-len(container), len(container)):
        return container[index or 0]
    raise Missing(f"{key_path} is missing: there is no {step} in {container!r:.200}")
