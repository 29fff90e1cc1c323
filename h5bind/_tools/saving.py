"""Nested dicts in and out of files. docs/save-load.md specifies the layout."""

from __future__ import annotations

import contextlib
import os
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from h5bind import Dataset, Empty, File, Group, check_string_dtype, h5d, h5p, string_dtype
from h5bind._core.runtime.errors import describe_object
from h5bind._core.types.extension_numbers import holds_extension
from h5bind._tools import unicode_arrays
from h5bind._tools.lossless import require_lossless
from h5bind._tools.output import whole_output

LAYOUT_VERSION = 1
_LAYOUT = "h5bind_layout"
_KIND = "h5bind_kind"
_CRC = "h5bind_crc32"

# The oldest format in which the index of the chunks has a checksum too.
_FORMAT = ("v110", "v110")
_LARGEST_COMPACT = 4096
_DEEPEST = 100
_SEQUENCES = (list, tuple, deque)

_RESTORERS: dict[str, Callable[[NDArray[Any]], Any]] = {
    "array": lambda stored: stored,
    "array0d": lambda stored: stored.reshape(()),
    "scalar": lambda stored: stored.reshape(())[()],
    "number": lambda stored: stored.item(),
    "int": lambda stored: int(stored.item(), 16),
    "str": lambda stored: stored.tobytes()[:-1].decode(),
    "bytes": lambda stored: stored.tobytes(),
    "none": lambda stored: None,
    "strings": lambda stored: stored,
}


def save(
    path: str | bytes | os.PathLike[Any],
    mapping: Mapping[str, Any],
    *,
    attrs: Mapping[str, Any] | None = None,
    compression: Any = None,
) -> None:
    """Write nested dicts of arrays, numbers, strings and None to an HDF5 file, for `load`.

    The file takes the place of any other at `path` once it is complete and on disk. Every value
    has a checksum, and nothing is pickled. `attrs` become the file's attributes, and
    `compression` is as in `Group.create_dataset`, but has to be lossless.
    """
    name = os.fsdecode(path)
    if not isinstance(mapping, Mapping):
        raise TypeError(f"save() takes a path and a mapping, not a {type(mapping).__name__}")
    if attrs and _LAYOUT in attrs:
        raise ValueError(f"Unable to save {name!r}: the attribute {_LAYOUT!r} is reserved")
    require_lossless(compression)
    with (
        whole_output(name, overwrite=True) as draft,
        File(draft, "w", libver=_FORMAT, track_order=True, transactional=False) as file,
    ):
        file.attrs[_LAYOUT] = LAYOUT_VERSION
        writer = _Writer(name, compression)
        writer.write_attributes(file, attrs or {})
        writer.write_group(file, mapping, ())


class _Writer:
    def __init__(self, filename: str, compression: Any) -> None:
        self.filename, self.compression = filename, compression
        self.compact = h5p.create(h5p.DATASET_CREATE)
        self.compact.set_layout(h5d.COMPACT)

    def write_attributes(self, file: File, attrs: Mapping[str, Any]) -> None:
        for key, value in attrs.items():
            with self._naming(f"attrs[{key!r}]"):
                file.attrs[key] = value

    def write_group(self, group: Group, mapping: Mapping[str, Any], keys: tuple[str, ...]) -> None:
        if len(keys) > _DEEPEST:
            with self._naming(_place(keys[:1])):
                raise ValueError(f"it contains itself, or is nested more than {_DEEPEST} deep")
        for key, value in mapping.items():
            with self._naming(_place((*keys, key))):
                if not isinstance(key, str):
                    raise TypeError("keys must be strings")
                if not isinstance(value, Mapping):
                    self._write_value(group, _link_name(key), value)
                    continue
                below = group.create_group(_link_name(key), track_order=True)
            self.write_group(below, value, (*keys, key))

    @contextlib.contextmanager
    def _naming(self, place: str) -> Iterator[None]:
        """Make a refusal say which value it is about."""
        try:
            yield
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"Unable to save {place} in {self.filename!r}: {error}") from error

    def _write_value(self, group: Group, name: str, value: Any) -> None:
        kind, stored = _stored_form(value)
        options: dict[str, Any]
        if kind in ("none", "strings") or not stored.size:
            options = {}
        elif stored.nbytes <= _LARGEST_COMPACT:
            options = {"dcpl": self.compact}  # in the object header, which has a checksum
        else:
            stored = np.atleast_1d(stored)
            shuffle = self.compression is not None and stored.dtype.kind not in "Sb"
            options = {
                "compression": self.compression,
                "shuffle": shuffle and stored.itemsize > 1,
                "fletcher32": True,
            }
        dataset = group.create_dataset(name, data=stored, **options)
        if kind != "array":
            dataset.attrs[_KIND] = np.bytes_(kind)  # of fixed length, to be in the header too
        if kind == "strings":
            dataset.attrs[_CRC] = np.uint32(_checksum(stored))


def _place(keys: tuple[Any, ...]) -> str:
    return "".join(f"[{key!r}]" for key in keys)


def _link_name(key: str) -> str:
    key.encode()  # raises for surrogates, which would not come back
    if key in ("", "."):
        return "%2E" if key else "%"
    return re.sub("[%/\0]", lambda match: f"%{ord(match[0]):02X}", key)


def _key(link_name: str) -> str:
    return "" if link_name == "%" else unquote(link_name)


def _stored_form(value: Any) -> tuple[str, Any]:
    """Return a value's kind, and the array that stands for it."""
    if value is None:
        return "none", Empty("u1")
    if isinstance(value, str):
        # With a terminator, because a string type cannot be empty.
        encoded = value.encode() + b"\0"
        return "str", np.array(encoded, string_dtype("utf-8", len(encoded)))
    if isinstance(value, bytes | bytearray):
        return "bytes", np.frombuffer(value, np.uint8)
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return "int", np.array(hex(value).encode())
    if isinstance(value, int | float | complex) and not isinstance(value, np.generic):
        return "number", np.array(value)

    array = _as_array(value)
    if array.dtype.kind in "OT":
        return "strings", array.astype(object).view(string_dtype())
    stored = unicode_arrays.encoded(array)
    if array.ndim:
        return "array", stored
    return "scalar" if isinstance(value, np.generic) else "array0d", stored


def _as_array(value: Any) -> NDArray[Any]:
    types = _types_in(value) if isinstance(value, _SEQUENCES) else {type(value)}
    if any(hasattr(each, "mask") and issubclass(each, np.ma.MaskedArray) for each in types):
        raise TypeError("a masked array would lose its mask: save its data and its mask apart")
    if any(issubclass(each, str | bytes) for each in types):
        array = np.array(value, object)  # NumPy would pad strings, and make strings of numbers
    else:
        array = np.asarray(value)
    if array.dtype.kind in "OT":
        _require_strings(array)
    elif array.dtype.hasobject:
        raise TypeError(f"the objects in {array.dtype} would have to be pickled")
    elif holds_extension(array.dtype) and array.dtype.kind != "f":  # which is widened
        raise TypeError(f"{array.dtype} would load as bare bytes: convert it to a type of NumPy's")
    elif isinstance(value, _SEQUENCES):
        _refuse_changes(value, array)
    return array


def _types_in(items: Sequence[Any], depth: int = 0) -> set[type]:
    """Return the types of the items, and of those in nested sequences."""
    types = set(map(type, items))
    if depth < _DEEPEST and any(issubclass(each, _SEQUENCES) for each in types):
        for item in items:
            if isinstance(item, _SEQUENCES):
                types |= _types_in(item, depth + 1)
    return types


def _require_strings(array: NDArray[Any]) -> None:
    others = dict.fromkeys(type(item) for item in array.flat if not isinstance(item, str))
    if others:
        names = " and ".join(each.__name__ for each in others)
        raise TypeError(
            f"{names} in this place would have to be pickled; "
            "there can be dicts, arrays, numbers, strings, bytes and None"
        )


def _refuse_changes(items: Sequence[Any], array: NDArray[Any]) -> None:
    """NumPy finds one type for all items, even if some of them change in it."""
    if array.dtype.kind in "SU":
        if (np.array(items, object) != array.astype(object)).any():
            raise ValueError("some of its items would be turned into text: save them apart")
    elif array.dtype in (np.float64, np.complex128):
        large = np.isfinite(array) & (np.abs(array.real) >= 2**53)
        if large.any() and (np.array(items, object)[large] != array[large].astype(object)).any():
            raise ValueError("its integers would be rounded to floats: pass an array")


def _checksum(strings: NDArray[Any]) -> int:
    crc = 0
    for item in strings.flat:
        crc = zlib.crc32(item.encode() + b"\0", crc)
    return crc


def load(path: str | bytes | os.PathLike[Any]) -> dict[str, Any]:
    """Read what `save` wrote, or all datasets of any other HDF5 file, into nested dicts.

    A value that fails its checksum is an OSError. Nothing is ever unpickled.
    """
    with File(path, "r") as file:
        try:
            return _Reader(_is_saved(file)).read_group(file["/"], 0)
        except (KeyError, RuntimeError) as error:  # libhdf5's classes for damaged metadata
            raise OSError(*error.args) from error


def _is_saved(file: File) -> bool:
    if _LAYOUT not in file.attrs:
        return False
    version = file.attrs[_LAYOUT]
    if not np.array_equal(version, LAYOUT_VERSION):
        raise OSError(
            f"Unable to load {file.filename!r}: it has layout {version}, and this release reads "
            f"layout {LAYOUT_VERSION}: upgrade h5bind"
        )
    return True


class _Reader:
    def __init__(self, saved: bool) -> None:
        self.saved = saved
        # A group with several links is read once, so a cycle of groups becomes one of dicts.
        self.groups: dict[Group, dict[str, Any]] = {}

    def read_group(self, group: Group, depth: int) -> dict[str, Any]:
        if group in self.groups:
            return self.groups[group]
        if depth > _DEEPEST:
            place = describe_object(group.id)
            raise ValueError(f"Unable to load {place}: it is nested more than {_DEEPEST} deep")
        members = self.groups[group] = {}
        for name in group:
            member, key = group[name], _key(name) if self.saved else name
            if isinstance(member, Group):
                members[key] = self.read_group(member, depth + 1)
            elif not isinstance(member, Dataset):
                members[key] = member.dtype
            else:
                members[key] = _saved_value(member) if self.saved else _foreign_value(member)
        return members


def _foreign_value(dataset: Dataset) -> Any:
    text = check_string_dtype(dataset.dtype)
    if text is not None and text.length is None:
        return dataset.asstr("utf-8", "surrogateescape")[()]
    return dataset[()]


def _saved_value(dataset: Dataset) -> Any:
    attrs = dataset.attrs
    kind = bytes(attrs[_KIND]).decode("latin-1") if _KIND in attrs else "array"
    if kind not in _RESTORERS:
        raise OSError(f"Unable to load {describe_object(dataset.id)}: {kind!r} is no known kind")
    if kind == "strings":
        strings = dataset.asstr("utf-8", "replace")[...]
        if _checksum(strings) != attrs[_CRC]:
            raise OSError(f"Unable to load {describe_object(dataset.id)}: it fails its checksum")
        return strings
    stored = dataset[...]
    if kind in ("array", "array0d", "scalar") and not isinstance(stored, Empty):
        stored = unicode_arrays.decoded(stored)
    return _RESTORERS[kind](stored)
