"""The actions that every receiver has. Each docstring is the text of `axs help ACTION`."""

from __future__ import annotations

import builtins
import os
import re
from types import SimpleNamespace

from axs_core.errors import AxsError, Missing, NoAnswer, UsageError, did_you_mean
from axs_core.language.actions import built_in, none_if_no_answer
from axs_core.language.code import expose_helper_modules
from axs_core.language.edits import apply_edit, is_edit, remove_path
from axs_core.language.expressions import evaluate
from axs_core.language.memo import Memo
from axs_core.language.pipeline import run_pipeline
from axs_core.language.receiver import Receiver
from axs_core.language.scope import scope_of
from axs_core.language.values import is_among

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

_ANCHOR = r"#\{([\w.]+)\}#"
_NO_DEFAULT = object()


class Builtins(Receiver):
    @none_if_no_answer
    @built_in()
    def get(self, param_name: str, default_value: Any = _NO_DEFAULT) -> Any:
        """The value of a parameter, or else the default.

        axs get colour --colour=teal
        """
        try:
            return self[param_name]
        except Missing as missing:
            if default_value is not _NO_DEFAULT:
                return default_value
            raise _NoSuchParameter(self, param_name, missing) from None

    def __setitem__(self, name: str, value: object) -> None:
        self.own_data()[name] = value
        self._mark_modified()

    @built_in()
    def plant(self, *keys_and_values: Any) -> Self:
        """Set parameters in memory. `a.b` descends, and `a+` adds to the value.

        axs fresh_entry , plant width 3 , own_data
        """
        if len(keys_and_values) % 2:
            raise UsageError(f"plant takes pairs; the key {keys_and_values[-1]!r} has no value")
        for key, value in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
            key = ".".join(map(str, key)) if isinstance(key, list) else key
            if is_edit(key):
                apply_edit(self.own_data(), key, value, self)
                self._mark_modified()
            else:
                self[key] = value
        return self

    @built_in()
    def pluck(self, *keys: Any) -> Self:
        """Delete parameters, or parts of them, in memory."""
        for key in keys:
            remove_path(self.own_data(), key)
            self._mark_modified()
        return self

    def _mark_modified(self) -> None:
        self.memo = Memo()

    @built_in()
    def noop(self, value: object) -> Any:
        """The argument itself, to start a pipeline with.

        axs noop red-green , split -
        """
        return value

    @built_in()
    def nested_calls(self, value: object) -> Any:
        """Evaluate the formulas in a value once more.

        axs nested_calls --:=AS^IS:^^:get:colour --colour=teal
        """
        return evaluate(value, self)

    @built_in()
    def enumerate(self, *values: object) -> dict[int, Any]:
        """The arguments by their positions, which shows where a step's input lands.

        axs noop tea ,1 enumerate first last
        """
        return dict(enumerate(values))

    @built_in()
    def get_data_pile(self, param_name: str) -> list[Any]:
        """Every definition of a parameter, unevaluated, in order of precedence."""
        definitions = self._definitions(str(param_name), scope_of(self).overrides)
        return [value for _, value in definitions]

    @built_in()
    def generate_name(self, prefix: str = "") -> str:
        """A name that no entry has yet."""
        return f"{prefix}{os.urandom(16).hex()}"

    @built_in()
    def list_own_functions(self) -> list[str]:
        """The actions of the entry's own `code_axs.py`."""
        return sorted(self.functions())

    @built_in()
    def own_functions(self) -> SimpleNamespace | bool:
        """The Python functions of the entry's own `code_axs.py`, or false if it has none."""
        return bool(self.functions()) and SimpleNamespace(**self.functions())

    @built_in()
    def possible_actions(self) -> list[str]:
        """Every action that can be called on the entry."""
        return list(self.actions())

    @built_in()
    def python_api(self, source: str, line_sep: str = "\\n") -> Any:
        """Run Python code with `self` as the entry, and return the value that it assigns to `_`.

        axs python_api '_ = self.version()'
        """
        expose_helper_modules()
        names: dict[str, Any] = {"self": self}
        exec(source.replace(line_sep, "\n"), names)
        return names.get("_")

    @built_in()
    def can(self, action_name: str) -> bool:
        """Whether an action of that name exists.

        axs can substitute
        """
        return self.find_action(action_name) is not None

    @built_in()
    def throw(self, message: str, exception_class: str | None = None) -> None:
        """Fail with a message, as the named Python exception if one is given."""
        raise self.attr(exception_class)(message) if exception_class else AxsError(str(message))

    @built_in()
    def substitute(self, template: object, times: int = 1) -> Any:
        """Replace each #{path}# in a string, or throughout a list or dict.

        axs substitute 'hello #{who}#' --who=world
        """
        for _ in range(times):
            template = self._substitute_once(template)
        return template

    def _substitute_once(self, template: object) -> object:
        if isinstance(template, str):
            if whole := re.fullmatch(_ANCHOR, template):
                return self.dig(whole[1], safe=True)
            return re.sub(_ANCHOR, lambda anchor: str(self.dig(anchor[1], safe=True)), template)
        if isinstance(template, list):
            if len(template) == 2 and template[0] == "AS#IS":
                return template[1]
            return [self._substitute_once(item) for item in template]
        if isinstance(template, dict):
            return {self._substitute_once(k): self._substitute_once(v) for k, v in template.items()}
        return template

    @built_in(remembered=True)
    def case(
        self, subject: Any, *arms: Any, default_value: Any = None, execute_value: bool = False
    ) -> Any:
        """The value after the first key that equals the subject, or is a list holding it.

        axs case b a 1 b 2
        """
        if len(arms) % 2:
            raise UsageError(f"case takes keys and values in pairs; {arms[-1]!r} has no value")
        chosen = default_value
        for key, value in zip(arms[::2], arms[1::2], strict=True):
            keys = [key, *key] if isinstance(key, list) else [key]
            if is_among(subject, keys):
                chosen = value
                break
        return self.execute(chosen) if execute_value and chosen is not None else chosen

    @none_if_no_answer
    @built_in()
    def execute(self, pipeline: list[Any], data: dict[str, Any] | None = None) -> Any:
        """Run a stored pipeline, with the values in `data` visible at every step.

        axs execute '---=[["noop", "quiet"], ["upper"]]'
        """
        return run_pipeline(self, pipeline, data)

    @built_in(remembered=True)
    def func(self, function_name: str, /, *args: object, **keywords: object) -> Any:
        """Call a Python function: a built-in, or a dotted name to import.

        axs func os.path.join a b
        """
        return self.attr(function_name)(*args, **keywords)

    @built_in()
    def attr(self, attribute_name: str) -> Any:
        """A Python object, by its dotted name. A leading dot means an attribute of the entry.

        axs attr string.digits
        """
        from importlib import import_module

        expose_helper_modules()
        first, *rest = str(attribute_name).split(".")
        try:
            roots = {"": self} | vars(builtins)
            found = roots[first] if first in roots else import_module(first)
            for depth, name in enumerate(rest, 1):
                if not hasattr(found, name):
                    import_module(".".join([first, *rest[:depth]]))
                found = getattr(found, name)
        except (ImportError, AttributeError, ValueError) as error:
            raise AxsError(f"cannot find the Python object {attribute_name}: {error}") from None
        return found


class _NoSuchParameter(NoAnswer):
    """Formulas often read absent parameters, so the hint is computed only when it is shown."""

    def __init__(self, receiver: Receiver, name: str, cause: Missing) -> None:
        self.message = cause.message
        self._receiver = receiver
        self._name = str(name)

    @property
    def hint(self) -> str:  # type: ignore[override]
        values = {k: v for holder in self._receiver.lineage() for k, v in holder.own_data().items()}
        paths = [
            f"{k}.{self._name}" for k, v in values.items() if type(v) is dict and self._name in v
        ]
        if paths or self._name.partition(".")[0] in values.keys() - {self._name}:
            return f"For a part of a value, use `dig {paths[0] if paths else self._name}`."
        return did_you_mean(self._name, values.keys() - {self._name})
