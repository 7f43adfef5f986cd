"""What collections import as `runnable`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from axs_core.errors import AxsError
from axs_core.language.actions import built_in
from axs_core.language.builtins import Builtins
from axs_core.language.receiver import Receiver


class Runnable(Builtins):
    """An entry that exists only in memory.

    Collections use it to override another entry's values.
    """

    def __init__(
        self,
        own_functions: object = None,
        kernel: Receiver | None = None,
        *,
        name: str | None = None,
        own_data: dict[str, object] | None = None,
        parent_objects: Sequence[Receiver] | None = None,
    ) -> None:
        super().__init__()
        self.name, self.parent_objects = name, parent_objects
        self._data, self._kernel = own_data or {}, kernel
        self._functions = vars(own_functions) if own_functions else {}

    def __repr__(self) -> str:
        return f"the Runnable {self.name}"

    @built_in()
    def own_data(self) -> dict[str, Any]:
        """The entry's own data, unevaluated."""
        return self._data

    @built_in()
    def get_name(self) -> str | None:
        """The name that it was given."""
        return self.name

    @built_in()
    def get_kernel(self) -> Receiver:
        """The kernel that it was given."""
        if self._kernel is None:
            raise AxsError(f"{self} has no kernel", "Give it one with kernel=.")
        return self._kernel

    def functions(self) -> Mapping[str, Any]:
        return self._functions

    def new_record(self, action_name: str) -> Receiver:
        return self.get_kernel().new_record(action_name)

    def _parents(self) -> Sequence[Receiver]:
        return self.parent_objects or ()


def plus_one(number: float) -> float:
    """KRAI's manual uses this function in its example of `func`."""
    return number + 1
