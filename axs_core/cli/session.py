"""The Python API, on the kernel that a command line has opened."""

from __future__ import annotations

from axs_core.api import Axs
from axs_core.kernel import Kernel
from axs_core.store.store import Store


class Session(Axs):
    def __init__(self, kernel: Store) -> None:
        assert isinstance(kernel, Kernel)
        self._kernel = kernel
