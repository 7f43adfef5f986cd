"""Reads pickled pandas DataFrames and strings without running arbitrary code from the file."""

from __future__ import annotations

import importlib
import io
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from programs.protocol import Failure

_NUMPY_CORE = {"multiarray": ("_reconstruct", "scalar"), "numeric": ("_frombuffer",)}
# What pandas 1.0 to 3 need to rebuild a frame of text, numbers and lists. These only build data.
_ALLOWED = {
    "builtins": ("slice", "range", "list", "set", "frozenset", "bytearray", "complex"),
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
    def find_class(self, module: str, name: str) -> Any:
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


def _block_of_pandas_1_3(values: Any, placement: Any, ndim: int) -> Any:
    from pandas._libs.internals import _unpickle_block

    return _unpickle_block(values, placement, ndim)


def read_frame(file: IO[bytes]) -> Any:
    import pandas

    frame = _FrameUnpickler(file).load()
    if not isinstance(frame, pandas.DataFrame):
        raise Failure(f"it holds a {type(frame).__name__}, not a pandas DataFrame")
    return frame


def read_text(data: bytes) -> str:
    if not isinstance(text := _FrameUnpickler(io.BytesIO(data)).load(), str):
        raise Failure(f"it holds a {type(text).__name__}, not text")
    return text


def frame_records(frame: Any) -> Iterator[dict[str, Any]]:
    names = [str(name) for name in frame.columns]
    return (dict(zip(names, row, strict=True)) for row in frame.itertuples(index=False, name=None))


def write_frame(rows: list[dict[str, Any]], path: Path) -> None:
    """Pickle the rows as a call to DataFrame(columns), which any version of pandas can load."""
    import pandas

    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: [row.get(name) for row in rows] for name in names}

    class Frame:
        def __reduce__(self) -> tuple[Any, ...]:
            # The object dtype keeps pandas from converting 7 to 7.0.
            return pandas.DataFrame, (columns, None, None, "object")

    path.write_bytes(pickle.dumps(Frame(), protocol=4))
