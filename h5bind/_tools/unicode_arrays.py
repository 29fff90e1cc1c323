"""NumPy's `U` strings as HDF5's UTF-8 strings of fixed length, four bytes for each character."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from h5bind import check_string_dtype, string_dtype

DType = np.dtype[Any]


def encoded(array: NDArray[Any]) -> NDArray[Any]:
    """Return the array with UTF-8 in place of each `U` string, in fields too."""

    def stored(dtype: DType) -> DType:
        if dtype.kind == "U":
            return string_dtype("utf-8", max(dtype.itemsize, 4))
        # Bytes that are declared as UTF-8 would come back as text.
        return np.dtype(dtype.str) if _is_utf8(dtype) else dtype

    return _recast(array, stored)


def decoded(array: NDArray[Any]) -> NDArray[Any]:
    """Undo `encoded`."""

    def restored(dtype: DType) -> DType:
        fits = _is_utf8(dtype) and dtype.itemsize % 4 == 0
        return np.dtype(f"U{dtype.itemsize // 4}") if fits else dtype

    return _recast(array, restored)


def _is_utf8(dtype: DType) -> bool:
    text = check_string_dtype(dtype)
    return dtype.kind == "S" and text is not None and text.encoding == "utf-8"


def _recast(array: NDArray[Any], change: Callable[[DType], DType]) -> NDArray[Any]:
    dtype = with_leaves(array.dtype, change)
    if dtype is array.dtype:
        return array
    result = np.zeros(array.shape, dtype)
    _assign(result, array)
    return result


def with_leaves(dtype: DType, change: Callable[[DType], DType]) -> DType:
    """Apply `change` to every type within a dtype. If none changes, return that very dtype."""
    if dtype.subdtype is not None:
        base = with_leaves(dtype.base, change)
        return dtype if base is dtype.base else np.dtype((base, dtype.shape))
    if dtype.names is None:
        return change(dtype)
    fields = [(name, with_leaves(dtype[name], change)) for name in dtype.names]
    return dtype if all(new is dtype[name] for name, new in fields) else np.dtype(fields)


def _assign(target: NDArray[Any], values: NDArray[Any]) -> None:
    if target.dtype.names is not None:
        for name in target.dtype.names:
            _assign(target[name], values[name])
        return
    try:
        target[...] = values  # NumPy's own cast is quick, and takes ASCII alone
    except UnicodeError:
        if target.dtype.kind == "S":
            target[...] = np.char.encode(values, "utf-8")
            return
        text = np.char.decode(values, "utf-8")
        if text.dtype.itemsize > target.dtype.itemsize:
            raise ValueError("a string is longer than its type allows") from None
        target[...] = text
