"""Reads pickled pandas DataFrames and strings without running arbitrary code from the file."""

from __future__ import annotations

import importlib
import io
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from programs.benchmark.token_lists import compact, is_token_list
from programs.protocol import Failure

if TYPE_CHECKING:
    from pandas import DataFrame

_BYTES_BETWEEN_COMPACTIONS = 16 << 20
_NUMPY_CORE = {"multiarray": ("_reconstruct", "scalar"), "numeric": ("_frombuffer",)}
# What pandas 1.0 to 3 need to rebuild a frame of text, numbers and lists. These only build data.
_ALLOWED = {
    "builtins": ("slice", "range", "list", "set", "frozenset", "bytearray", "complex", "float"),
    "_codecs": ("encode",),
    "numpy": ("ndarray", "dtype"),
    **{f"numpy._core.{module}": names for module, names in _NUMPY_CORE.items()},
    "pandas": (
        *("DataFrame", "Index", "RangeIndex", "StringDtype", "NA"),
        *("Categorical", "CategoricalDtype", "Int64Dtype", "Float64Dtype", "BooleanDtype"),
    ),
    "pandas.arrays": (
        *("StringArray", "ArrowStringArray", "IntegerArray", "FloatingArray", "BooleanArray"),
    ),
    "pandas.core.arrays.boolean": ("BooleanArray", "BooleanDtype"),
    "pandas.core.arrays.floating": ("FloatingArray", "Float64Dtype"),
    "pandas.core.arrays.integer": ("IntegerArray", "Int64Dtype"),
    "pandas._libs.arrays": ("__pyx_unpickle_NDArrayBacked",),
    "pandas._libs.internals": ("_unpickle_block",),
    "pandas._libs.missing": ("NA",),
    "pandas.core.arrays.categorical": ("Categorical",),
    "pandas.core.arrays.string_": ("StringArray", "StringDtype"),
    "pandas.core.arrays.string_arrow": ("ArrowStringArray",),
    "pandas.core.dtypes.dtypes": ("CategoricalDtype",),
    "pandas.core.frame": ("DataFrame",),
    "pandas.core.indexes.base": ("Index", "_new_Index"),
    "pandas.core.indexes.range": ("RangeIndex",),
    "pandas.core.internals.managers": ("BlockManager",),
    "pyarrow.lib": ("_restore_array", "type_for_alias", "py_buffer", "chunked_array"),
}
_OLD_MODULES = {
    "__builtin__": "builtins",
    **{f"numpy.core.{module}": f"numpy._core.{module}" for module in _NUMPY_CORE},
}


class _FrameUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> object:
        module = _OLD_MODULES.get(module, module)
        # pandas 2 removed Int64Index and similar classes.
        if module == "pandas.core.indexes.numeric":
            module, name = "pandas", "Index"
        if (module, name) == ("pandas.core.internals.blocks", "new_block"):
            return _block_of_pandas_1_3
        if (module, name) == ("functools", "partial"):
            from functools import partial

            return partial  # This is safe: it can wrap only the callables that are allowed here.
        if name not in _ALLOWED.get(module, ()):
            raise Failure(
                f"it asks to run {module}.{name}, which axs does not allow in a dataset. If you "
                "trust the file, load it with pandas and save it as Parquet or JSON Lines"
            )
        return getattr(importlib.import_module(module), name)


class _CompactingReader:
    """Loads a pickle, and compacts its lists of token ids each time it has read a part of the file.

    Afterwards would be too late: loaded as it is, MLPerf's largest pickle takes over 3 GB.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.readline = file.readline
        self._unpickler = _FrameUnpickler(self)
        self._bytes_since = self._objects_done = 0

    def load(self) -> object:
        try:
            return self._unpickler.load()
        finally:
            del self._unpickler  # It refers to this reader, and to all that it has loaded.

    def peek(self, size: int) -> bytes:
        return self._file.peek(size)  # type: ignore[attr-defined, no-any-return]

    def read(self, size: int) -> bytes:
        self._bytes_since += size
        # Copying the memo takes longer as it grows, so do that less and less often.
        if self._bytes_since > max(_BYTES_BETWEEN_COMPACTIONS, 100 * self._objects_done):
            loaded: list[Any] = list(self._unpickler.memo.copy().values())
            for ids in filter(is_token_list, loaded[self._objects_done :]):
                compact(ids)
            self._bytes_since, self._objects_done = 0, len(loaded)
        return self._file.read(size)


def _block_of_pandas_1_3(values: object, placement: object, ndim: int) -> object:
    from pandas._libs.internals import _unpickle_block

    return _unpickle_block(values, placement, ndim)


def read_frame(file: IO[bytes]) -> DataFrame:
    import pandas

    frame = _CompactingReader(file).load()
    if not isinstance(frame, pandas.DataFrame):
        raise Failure(f"it holds a {type(frame).__name__}, not a pandas DataFrame")
    return frame


def read_text(data: bytes) -> str:
    if not isinstance(text := _FrameUnpickler(io.BytesIO(data)).load(), str):
        raise Failure(f"it holds a {type(text).__name__}, not text")
    return text


def frame_records(frame: DataFrame) -> Iterator[dict[str, object]]:
    names = [str(name) for name in frame.columns]
    # Widened directly, the float32 0.1 would become 0.10000000149011612.
    if narrow := [name for name, dtype in frame.dtypes.items() if dtype == "float32"]:
        frame = frame.astype(dict.fromkeys(narrow, str)).astype(dict.fromkeys(narrow, float))
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def write_frame(rows: list[dict[str, object]], path: Path) -> None:
    """Pickle the rows as a call to DataFrame(columns), which any version of pandas can load."""
    import pandas

    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}

    class Frame:
        def __reduce__(self) -> tuple[object, ...]:
            # The object dtype keeps pandas from converting 7 to 7.0.
            return pandas.DataFrame, (columns, None, None, "object")

    with path.open("wb") as file:
        pickle.dump(Frame(), file, protocol=4)
