"""Storing a frame as a new group, in anndata's layout for data frames."""

from __future__ import annotations

import itertools
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from h5bind._core.runtime.errors import describe_object
from h5bind._core.runtime.lock import library_lock
from h5bind._core.runtime.names import encode_name
from h5bind._core.types.special_dtypes import string_dtype
from h5bind._high.dataset import Dataset
from h5bind._high.group import Group
from h5bind._high.operations import paths
from h5bind._tools import blocks
from h5bind._tools.frames import layout, pandas_frames, streams
from h5bind._tools.frames.from_arrow import stored_dtype
from h5bind._tools.frames.incoming import incoming
from h5bind._tools.frames.writing import Writer, mark, mark_array, spare_name
from h5bind._tools.lossless import require_lossless

_FILTER_OPTIONS = ("compression", "compression_opts", "shuffle", "fletcher32")
_OPTIONS = ("chunks", *_FILTER_OPTIONS, "track_order", "track_times")
_CHUNK_BYTES = 512 << 10
_SMALL_CHUNK_ROWS = 2048
_SMALL_TABLE_BYTES = 1 << 20


def create(parent: Group, name: str | bytes, frame: Any, options: Mapping[str, Any]) -> None:
    """Store a frame. The group gets its name last, so that a half-written table never has it."""
    path = encode_name(name)
    subject = describe_object(parent.id, path)
    if cause := paths.why_unwritable(parent.id) or paths.why_taken(parent.id, path):
        raise paths.failure(ValueError, "create table", parent.id, path, cause)
    _check_options(options, subject)
    schema, pieces = incoming(frame, subject, lambda it: not pandas_frames.has_default_index(it))
    if not schema.names:
        raise ValueError(f"Unable to create the table {subject}: the frame has no column")
    first = next(pieces)

    # Links on the way may lead to another file, in which the group then has to be made.
    home, spare = Group(paths.deepest_group(parent.id, path)[0]), None
    try:
        with library_lock:
            spare = spare_name(home)
            group = home.create_group(spare, track_order=True)  # which allows large attributes
        _create_columns(group, schema, len(first), options, subject)
        writer = Writer(layout.TableLayout(group), subject, is_new=True)
        length = 0
        for piece in itertools.chain([first], pieces):
            writer.write(piece)
            length += len(piece)
        if (mended := pandas_frames.without_stale_range(schema, length)) is not None:
            group.attrs[layout.SCHEMA] = streams.serialized(mended)
        parent[name] = group
    finally:
        if spare is not None and spare in home:
            del home[spare]


def _check_options(options: Mapping[str, Any], subject: str) -> None:
    for option in options:
        if option not in _OPTIONS:
            raise TypeError(
                f"Unable to create the table {subject}: {option!r} is not among the options that "
                f"suit every column, which are {', '.join(_OPTIONS)}"
            )
    require_lossless(options.get("compression"), options.get("compression_opts"))


def _create_columns(
    group: Group, schema: pa.Schema, length: int, options: Mapping[str, Any], subject: str
) -> None:
    names = schema.names
    has_index = pandas_frames.indices_in(schema) == names[-1:]
    links = _links(names)
    if has_index and names[-1] == pandas_frames.UNNAMED_INDEX and layout.INDEX not in links:
        links[-1] = layout.INDEX
    described = (schema.pandas_metadata or {}).get("columns", [])
    numpy_floats = {
        entry.get("field_name") for entry in described if entry["numpy_type"].startswith("float")
    }
    for field, link in zip(schema, links, strict=True):
        with layout.naming_column(field.name, "store", subject):
            if "\0" in field.name:
                raise ValueError("its name holds a NUL character")
            values = _create_column(group, link, field.type, length, len(names), options)
        if link != field.name:
            values.attrs[layout.NAME] = field.name
        if field.name in numpy_floats and pa.types.is_floating(field.type):
            values.attrs[layout.NAN_IS_MISSING] = True
        if zone := getattr(field.type, "tz", None):
            values.attrs[layout.TIME_ZONE] = zone

    # anndata's data frames must have an index. Without one, it can still read a dict of columns.
    if has_index:
        mark(group, "dataframe", "0.2.0")
        group.attrs[layout.INDEX] = links.pop()
    else:
        mark(group, "dict", "0.1.0")
    group.attrs[layout.COLUMN_ORDER] = np.array(links, string_dtype())
    group.attrs[layout.VERSION] = layout.CURRENT_VERSION
    group.attrs[layout.REVISION] = 0
    group.attrs[layout.APPENDING_AT] = layout.NOT_APPENDING
    group.attrs[layout.SCHEMA] = streams.serialized(schema)


def _links(names: list[str]) -> list[str]:
    """Return a link for each column: its name, unless HDF5 would take that for a path."""
    links, taken = [], set(names)
    for name in names:
        link = name
        if re.search(r"\A\.?\Z|/", name):
            link = name.replace("/", "_") if "/" in name else "_"
            while link in taken:
                link += "_"
            taken.add(link)
        links.append(link)
    return links


def _create_column(
    group: Group, link: str, type: pa.DataType, length: int, width: int, options: Mapping[str, Any]
) -> Dataset:
    if not pa.types.is_dictionary(type):
        return _create_array(group, link, stored_dtype(type), length, width, options)
    categorical = group.create_group(link)
    mark(categorical, "categorical", "0.2.0")
    categorical.attrs["ordered"] = bool(type.ordered)
    dtype = stored_dtype(type.value_type)
    _create_array(categorical, "categories", dtype, 0, width, {**options, "chunks": 256})
    # Wider than pandas' codes, since appends may bring any number of categories.
    return _create_array(categorical, "codes", np.dtype(np.int32), length, width, options)


def _create_array(
    group: Group,
    link: str,
    dtype: np.dtype[Any],
    length: int,
    width: int,
    options: Mapping[str, Any],
) -> Dataset:
    options = dict(options)
    chunks = options.pop("chunks", None)
    if chunks is None or chunks is True:
        chunks = _chunk_rows(dtype, length, width)
    if np.size(chunks) != 1 or chunks is False:
        raise ValueError(f"chunks is the number of rows in a chunk, not {chunks!r}")
    if dtype.hasobject:
        # Filters see only the addresses of variable-length values, and some refuse such a dataset.
        filters = {name: options.pop(name, None) for name in _FILTER_OPTIONS}
        options["compression"] = None if filters["compression"] is None else "gzip"
    dataset = group.create_dataset(
        link,
        (0, *dtype.shape),
        dtype.base,
        maxshape=(None, *dtype.shape),
        chunks=(np.ravel(chunks)[0], *dtype.shape),
        **options,
    )
    mark_array(dataset)
    return dataset


def _chunk_rows(dtype: np.dtype[Any], length: int, width: int) -> int:
    """Return a chunk length near `length`, such that a chunk of each column fits in memory."""
    row_bytes = 8 * width
    fewest = min(max(_SMALL_TABLE_BYTES // row_bytes, 64), _SMALL_CHUNK_ROWS)
    most = min(max(blocks.BLOCK_BYTES // row_bytes, _SMALL_CHUNK_ROWS), _CHUNK_BYTES // 8)
    most = 1 << (most.bit_length() - 1)
    return max(min(max(length, fewest), most, _CHUNK_BYTES // dtype.itemsize), 1)
