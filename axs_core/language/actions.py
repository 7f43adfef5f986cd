"""What can be called on a receiver: a built-in method, or a function of some `code_axs.py`."""

from __future__ import annotations

from functools import wraps

from axs_core.errors import NoAnswer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import ParamSpec, TypeVar

    P = ParamSpec("P")
    T = TypeVar("T")

_VARIADIC_POSITIONALS, _VARIADIC_KEYWORDS = 0x04, 0x08  # inspect.CO_VARARGS, CO_VARKEYWORDS


class Action:
    """A function and its signature, read without `inspect`, which takes 10 ms to import.

    A built-in's optional parameters are options, unless it lists them as `injected`. An option
    belongs to one call and never enters the scope. All other parameters are read from the scope.
    """

    def __init__(
        self,
        function: Callable[..., object],
        built_in: bool = False,
        remembered: bool = True,
        injected: tuple[str, ...] = (),
    ) -> None:
        self.function = function
        self.built_in = built_in
        self.remembered = remembered
        self.injected = injected

        while hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        self.positional = names[int(built_in) : code.co_argcount]
        self.keyword_only = names[code.co_argcount :]
        self.takes_spare_positionals = bool(code.co_flags & _VARIADIC_POSITIONALS)
        self.takes_any_option = built_in and bool(code.co_flags & _VARIADIC_KEYWORDS)
        defaults = zip(self.positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
        self.defaults = dict(defaults) | (function.__kwdefaults__ or {})

    def is_option(self, name: str) -> bool:
        if self.takes_any_option:
            return True
        return self.built_in and name in self.defaults and name not in self.injected


def built_in(
    remembered: bool = False, injected: tuple[str, ...] = ()
) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Decorate a method so that it can be called as an action."""

    def offer(method: Callable[P, T]) -> Callable[P, T]:
        vars(method)["action"] = Action(method, True, remembered, injected)
        return method

    return offer


def none_if_no_answer(method: Callable[P, T]) -> Callable[P, T | None]:
    """Return None to Python callers instead of raising NoAnswer.

    Pipelines call the undecorated method, so that they can report the reason.
    """

    @wraps(method)
    def lenient(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return method(*args, **kwargs)
        except NoAnswer:
            return None

    return lenient
