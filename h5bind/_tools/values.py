"""Types and values, as people and JSON read them."""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from h5bind._core.types import special_dtypes as special
from h5bind._core.types.empty import Empty
from h5bind._core.types.references import Reference, RegionReference
from h5bind._high.base import HLObject
from h5bind._low import _addresses, h5r
from h5bind._tools.survey import READ_ERRORS
from h5bind._tools.text import decoded

NameReference = Callable[[Reference], str]


def type_name(dtype: np.dtype[Any], *, storage: bool = True) -> str:
    """Describe a type. Without `storage`, leave out what does not change the values' meaning."""
    inner = functools.partial(type_name, storage=storage)
    if dtype.subdtype is not None:
        return f"{inner(dtype.base)}[{', '.join(map(str, dtype.shape))}]"
    if dtype.names is not None:
        return "{" + ", ".join(f"{name}: {inner(dtype[name])}" for name in dtype.names) + "}"
    if (text := special.check_string_dtype(dtype)) is not None:
        return f"string({text.length})" if text.length else "string"
    if dtype.kind == "O":
        if (row := special.check_vlen_dtype(dtype)) is not None:
            return f"ragged {inner(np.dtype(row))}"
        is_region = special.check_ref_dtype(dtype) is RegionReference
        return "region reference" if is_region else "reference"
    name = f"opaque({dtype.itemsize})" if dtype.kind == "V" else _number_name(dtype.str)
    if storage and dtype.str.startswith(">"):
        name += " big-endian"
    if (members := special.check_enum_dtype(dtype)) is not None:
        pairs = sorted(members.items(), key=lambda pair: pair[1])
        return f"enum {name} {{{', '.join(f'{decoded(key)}={value}' for key, value in pairs)}}}"
    return name


@functools.cache
def _number_name(code: str) -> str:
    return np.dtype(code).name


def unnamed_reference(reference: Reference) -> str:
    if not reference:
        return "<null reference>"
    return "<region reference>" if isinstance(reference, RegionReference) else "<reference>"


def reference_namer(near: HLObject) -> NameReference:
    """Return a function that names a reference's target, which takes a search of the file."""
    paths: dict[int, bytes | None] = {}

    def name(reference: Reference) -> str:
        try:
            target = h5r.dereference(reference, near.id)
            if target is None:
                return unnamed_reference(reference)
            address = _addresses.address_of(target)
            if address not in paths:
                paths[address] = h5r.get_name(reference, near.id)
        except READ_ERRORS:
            return "<dangling reference>"
        path = decoded(paths[address] or "an unnamed object")
        return f"{unnamed_reference(reference)[:-1]} to {path}>"

    return name


def plain(value: Any, name_reference: NameReference = unnamed_reference) -> Any:
    """Return a value as JSON can hold it.

    Records become objects, complex numbers pairs, opaque bytes hexadecimal digits, and numbers that
    are not finite "NaN", "Infinity" and "-Infinity".
    """
    if isinstance(value, str | bytes):
        return str(decoded(value))
    if isinstance(value, float | np.floating):
        # By way of its shortest digits, so that float32's 0.1 is not 0.10000000149011612.
        number = float(str(value))
        return number if math.isfinite(number) else json.dumps(number)
    if isinstance(value, np.ndarray):
        if value.ndim == 0:
            return plain(value[()], name_reference)
        if value.dtype.kind in "biu":
            return value.tolist()
        return [plain(item, name_reference) for item in value]
    if isinstance(value, np.void):
        if value.dtype.names is None:
            return value.tobytes().hex()
        return {name: plain(value[name], name_reference) for name in value.dtype.names}
    if isinstance(value, np.complexfloating):
        return [plain(value.real), plain(value.imag)]
    if isinstance(value, Reference):
        return name_reference(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return str(value)
    if isinstance(value, Empty):
        return None
    return value.item() if isinstance(value, np.generic) else value


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def as_text(plain_value: Any, width: int) -> str:
    """Write the result of `plain` in at most `width` characters."""
    if plain_value is None:
        return "(empty)"
    return shortened(json.dumps(plain_value, ensure_ascii=False), width)
