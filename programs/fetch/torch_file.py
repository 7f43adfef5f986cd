"""The layout of what `torch.save` writes, read without torch and without running its pickles."""

from __future__ import annotations

import pickle
import zipfile
from pathlib import Path
from typing import IO, Any

_ZIP_MAGIC = b"PK\x03\x04"
_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_ELEMENT_BYTES = {
    **dict.fromkeys(("Half", "BFloat16", "Short"), 2),
    **dict.fromkeys(("Float", "Int", "QInt32"), 4),
    **dict.fromkeys(("Double", "Long", "ComplexFloat"), 8),
    "ComplexDouble": 16,
}  # Every other storage type has 1-byte elements.


def is_torch_file(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(32)
    return start.startswith(_ZIP_MAGIC) or _LEGACY_MAGIC in start


def minimum_size(file: IO[bytes]) -> int:
    """The size in bytes that the file's index implies. Raises if the index cannot be read."""
    start = file.read(32)
    file.seek(0)
    if _LEGACY_MAGIC in start:
        return _legacy_size(file)
    if not start.startswith(_ZIP_MAGIC):
        raise ValueError("neither of PyTorch's formats")
    # A zip's directory comes last, so any truncation loses it.
    with zipfile.ZipFile(file) as archive:
        if not any(name.endswith("/data.pkl") for name in archive.namelist()):
            raise ValueError("some other zip file")
        return max(member.header_offset + member.compress_size for member in archive.infolist())


def _legacy_size(file: IO[bytes]) -> int:
    """The format is five pickles, then each storage with an 8-byte count before it.

    The fifth pickle lists the storages.
    """
    sizes: dict[str, int] = {}
    for _ in ("magic number", "version", "system", "object"):
        _StubUnpickler(file, sizes).load()
    keys = _StubUnpickler(file, sizes).load()
    return file.tell() + sum(8 + sizes[key] for key in keys)


class _Stub:
    """Accepts any operation that a pickle performs on an object, and ignores it."""

    def __init__(self, *args: object, **options: object) -> None:
        pass

    def __call__(self, *args: object) -> _Stub:
        return self

    __setstate__ = __setitem__ = append = extend = add = __call__


class _StubUnpickler(pickle.Unpickler):
    """Imports nothing: each class or function that the pickle names is replaced by `_Stub`."""

    def __init__(self, file: IO[bytes], storage_sizes: dict[str, int]) -> None:
        super().__init__(file, encoding="latin-1")  # Python 2 wrote bytes as text.
        self._sizes = storage_sizes

    def find_class(self, module: str, name: str) -> type:
        return type(name, (_Stub,), {})

    def persistent_load(self, saved: Any) -> object:
        if saved[0] == "module":
            return saved[1]
        _, kind, key, _, count, *_ = saved
        width = _ELEMENT_BYTES.get(kind.__name__.removesuffix("Storage"), 1)
        self._sizes.setdefault(key, count * width)
        return _Stub()
