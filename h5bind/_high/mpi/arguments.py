"""Arguments as short texts, which are equal on two ranks if the arguments mean the same."""

from __future__ import annotations

import hashlib
import os
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from h5bind._core.mpi import mpi_files
from h5bind._core.runtime.identifiers import ObjectID
from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._core.types.arrays import array_for_new_object
from h5bind._core.types.empty import Empty
from h5bind._core.types.references import Reference
from h5bind._high.operations.creation import stored_type
from h5bind._high.operations.pipelines import pipeline
from h5bind._high.operations.virtual_mappings import mappings_in
from h5bind._low import h5d, h5g, h5p, h5s, h5t

VALUES = ("data", "value")  # the arguments that are compared as arrays
_LONGEST = 100
_SHOWN_ELEMENTS = 6


def describe_all(arguments: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    """Return the name and the text of each argument that is not None."""
    texts = {}
    for name, value in arguments.items():
        if value is None:
            continue
        if name in VALUES and not isinstance(value, Empty):
            texts.update(_of_values(name, value, arguments.get("dtype")))
        elif name == "dtype":
            texts[name] = _of_dtype(stored_type(value)[1])
        elif name in ("shape", "maxshape", "chunks") and not isinstance(value, bool):
            texts[name] = describe(value if np.iterable(value) else (value,))
        else:
            texts[name] = describe(value)
    return tuple((name, _shortened(text)) for name, text in texts.items())


def describe(value: Any) -> str:
    """Return the text of one value. Of an object that does not show its content, it is the type."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufSU":
        value = value.item()
    if isinstance(value, bytes | os.PathLike):
        value = os.fsdecode(value)
    if value is None or isinstance(value, str | int | float | complex):
        return repr(value)
    if isinstance(getattr(value, "id", None), ObjectID):  # a group, dataset or datatype
        return f"the object {_address(value.id) or value.name!r}"
    if isinstance(value, Reference):
        return f"a reference to {mpi_files.reference_bytes(value).hex()}"
    if isinstance(value, np.dtype):
        return _of_dtype(value)
    if isinstance(value, np.ndarray) and value.size > _LONGEST:
        return f"an array {value.shape} of {value.dtype} with checksum {_checksum(value):08x}"
    if isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim):
        return f"({', '.join(map(describe, value))})"
    if isinstance(value, np.ndarray | np.generic):
        return describe(value.item())
    if isinstance(value, Mapping):
        return describe(sorted(value.items(), key=lambda item: str(item[0])))
    if isinstance(value, slice):
        return f"slice{describe((value.start, value.stop, value.step))}"
    if isinstance(value, Empty | MultiBlockSlice):
        return repr(value)
    if hasattr(value, "_compared_across_ranks"):  # a link, or the layout of a virtual dataset
        return f"{type(value).__name__}{describe(value._compared_across_ranks())}"
    if isinstance(value, h5p.PropDCID):
        return describe(_storage(value))
    if isinstance(value, h5t.TypeID | h5s.SpaceID):
        return f"{type(value).__name__} {zlib.crc32(value.encode()):08x}"
    return type(value).__name__


def _storage(dcpl: h5p.PropDCID) -> list[Any]:
    layout = dcpl.get_layout()
    facts = [layout, dcpl.get_alloc_time(), dcpl.get_fill_time(), pipeline(dcpl)]
    if layout == h5d.CHUNKED:
        facts.append(dcpl.get_chunk())
    elif layout == h5d.VIRTUAL:
        facts += mappings_in(dcpl)
    return facts


def _address(identifier: ObjectID) -> str:
    is_stored = isinstance(identifier, h5d.DatasetID | h5g.GroupID | h5t.TypeID)
    place = mpi_files.locate(identifier) if is_stored else None
    return f"at address {place[1]}" if place else ""


def _of_values(name: str, given: Any, dtype: Any) -> dict[str, str]:
    values = array_for_new_object(given, stored_type(dtype)[1])
    content = f"checksum {_checksum(values):08x}"
    if values.size <= _SHOWN_ELEMENTS:
        content = f"{describe(values)} ({content})"
    return {
        f"shape of {name}": str(values.shape),
        f"dtype of {name}": _of_dtype(values.dtype),
        name: content,
    }


def _of_dtype(dtype: Any) -> str:
    return f"{dtype} {dict(dtype.metadata)}" if dtype.metadata else str(dtype)


def _checksum(values: np.ndarray[Any, Any], start: int = 0) -> int:
    dtype = values.dtype
    if dtype.names is not None:
        # Field by field, since the padding between them holds anything.
        for name in dtype.names:
            start = _checksum(values[name], start)
        return start
    if dtype.hasobject:
        return zlib.crc32(ascii([describe(item) for item in values.flat]).encode(), start)
    if dtype.type in (np.longdouble, np.clongdouble):  # padded too
        values = values.astype(complex)
    return zlib.crc32(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data, start)


def _shortened(text: str) -> str:
    if len(text) <= _LONGEST:
        return text
    digest = hashlib.blake2b(ascii(text).encode(), digest_size=8).hexdigest()
    return f"{text[: _LONGEST // 2]}... (digest {digest})"
