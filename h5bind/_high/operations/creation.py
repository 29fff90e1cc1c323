"""Making a dataset from `create_dataset`'s arguments."""

from __future__ import annotations

import functools
import math
import operator
import os
from typing import Any

import numpy as np

from h5bind._core.routes import buffers, writing
from h5bind._core.runtime.config import config
from h5bind._core.runtime.errors import name_subject
from h5bind._core.runtime.warning_types import H5pyDeprecationWarning, warn
from h5bind._core.types.empty import Empty
from h5bind._core.types.losses import check_fill_value, checked_array
from h5bind._high.operations import pipelines
from h5bind._high.operations.chunking import guess_chunk
from h5bind._high.operations.linking import create_linked
from h5bind._low import _small_datasets, h5d, h5f, h5g, h5p, h5s, h5t

Shape = tuple[int, ...]
Limits = tuple[int | None, ...]

_FILL_TIMES = {
    "alloc": h5d.FILL_TIME_ALLOC,
    "never": h5d.FILL_TIME_NEVER,
    "ifset": h5d.FILL_TIME_IFSET,
}

_ACCESS_OPTIONS = {
    "dapl",
    "rdcc_nslots",
    "rdcc_nbytes",
    "rdcc_w0",
    "efile_prefix",
    "virtual_prefix",
}


def create_dataset(
    parent: h5g.GroupID,
    name: str | bytes | None,
    shape: Any = None,
    dtype: Any = None,
    data: Any = None,
    **options: Any,
) -> h5d.DatasetID:
    """Create a dataset and write `data` to it. If any of that fails, nothing is left behind."""
    try:
        datatype, dtype = stored_type(dtype)
    except (TypeError, ValueError, OverflowError) as error:
        name_subject(error, parent, name)
        raise
    data = finished_array(data, dtype, parent, name)
    from_data_alone = shape is None and datatype is None and not options
    if from_data_alone and name is not None and _small_datasets.suits(data, dtype):
        dcpl = _plain_plist(bool(config.track_order))
        make_small = functools.partial(_small_datasets.create, parent, data, dcpl)
        return create_linked(parent, name, make_small)
    return _create(parent, name, shape, dtype, datatype, data, options)


def finished_array(
    data: Any, dtype: np.dtype[Any] | None, parent: h5g.GroupID, name: str | bytes | None
) -> Any:
    """Return `data` as an array whose writing runs none of the user's code, or None or Empty.

    Call it without the library lock: a dask array computes in threads, which may read a dataset.
    """
    if data is None or isinstance(data, Empty):
        return data
    try:
        return checked_array(data, dtype, parent, name)
    except (TypeError, ValueError, OverflowError) as error:
        name_subject(error, parent, name)
        raise


def _create(
    parent: h5g.GroupID,
    name: str | bytes | None,
    shape: Any,
    dtype: Any,
    datatype: h5t.TypeID | None,
    data: Any,
    options: dict[str, Any],
) -> h5d.DatasetID:
    try:
        shape, dtype, values = _shape_type_and_values(shape, dtype, data)
        if datatype is None:
            datatype = _datatype_for(dtype)
        dapl = limits = None
        if options:
            dapl = access_plist(**options)
            options = {key: options[key] for key in options.keys() - _ACCESS_OPTIONS}
            fillvalue = options.pop("fillvalue", None)
            if fillvalue is not None:
                fillvalue = check_fill_value(fillvalue, dtype, parent, name)
            dcpl, limits = _creation_plist(shape, dtype, datatype, fillvalue=fillvalue, **options)
        else:
            dcpl = _plain_plist(bool(config.track_order))
        space = h5s.create(h5s.NULL) if shape is None else h5s.create_simple(shape, limits)
    except (TypeError, ValueError, OverflowError) as error:
        name_subject(error, parent, name)
        raise

    def make(path: bytes | None, lcpl: h5p.PropLCID | None) -> h5d.DatasetID:
        dataset = h5d.create(parent, path, datatype, space, dcpl=dcpl, lcpl=lcpl, dapl=dapl)
        if values is not None:
            try:
                writing.write(dataset, ..., values)
            except BaseException:
                parent._discard(path, dataset)
                raise
        return dataset

    return create_linked(parent, name, make)


def stored_type(dtype: Any) -> tuple[h5t.TypeID | None, np.dtype[Any] | None]:
    """Take a `dtype` argument apart: the HDF5 type, if it is one, and the dtype it stands for."""
    if dtype is None:
        return None, None
    for datatype in (dtype, getattr(dtype, "id", None)):  # a Datatype has one as its `id`
        if isinstance(datatype, h5t.TypeID):
            return datatype, datatype.dtype
    return None, np.dtype(dtype)


def _datatype_for(dtype: np.dtype[Any]) -> h5t.TypeID:
    if dtype.metadata is None and dtype.kind in "iuf":
        return _number_type(dtype)
    return h5t.py_create(dtype, logical=True)


@functools.cache
def _number_type(dtype: np.dtype[Any]) -> h5t.TypeID:
    return h5t.py_create(dtype, logical=True)


def _shape_type_and_values(
    shape: Any, dtype: np.dtype[Any] | None, data: Any
) -> tuple[Shape | None, np.dtype[Any], np.ndarray[Any, Any] | None]:
    if shape is not None:
        shape = _lengths(shape)
    if isinstance(data, Empty):
        if shape is not None:
            raise ValueError(f"An Empty dataset cannot have the shape {shape}")
        return None, data.dtype if dtype is None else dtype, None
    if data is None:
        if dtype is None:
            if shape is None:
                raise TypeError("One of data, shape or dtype must be specified")
            message = "Creating a dataset without data or dtype is deprecated: pass dtype='f4'"
            warn(message, H5pyDeprecationWarning)
            dtype = np.dtype("f4")
        return shape, dtype, None

    values = data
    if dtype is None:
        dtype = values.dtype
    inner = dtype.shape
    given = values.shape[: max(values.ndim - len(inner), 0)]
    if shape is None or shape == given:
        return given, dtype, values
    if math.prod(shape + inner) != values.size:
        raise ValueError(f"Shape tuple is incompatible with data: {shape} and {values.shape}")
    return shape, dtype, values.reshape(shape + inner)


def _lengths(given: Any) -> tuple[Any, ...]:
    if not np.iterable(given) or isinstance(given, str | bytes):
        given = (given,)
    return tuple(None if length is None else int(length) for length in given)


def access_plist(
    *,
    dapl: h5p.PropDAID | None = None,
    rdcc_nslots: int | None = None,
    rdcc_nbytes: int | None = None,
    rdcc_w0: float | None = None,
    efile_prefix: Any = None,
    virtual_prefix: Any = None,
    **_creation_options: Any,
) -> h5p.PropDAID | None:
    """Return the access list that these options ask for, or None if the default will do."""
    cache = (rdcc_nslots, rdcc_nbytes, rdcc_w0)
    if cache == (None, None, None) and efile_prefix is None and virtual_prefix is None:
        return dapl
    plist: h5p.PropDAID = h5p.create(h5p.DATASET_ACCESS) if dapl is None else dapl.copy()
    if cache != (None, None, None):
        slots, size, weight = plist.get_chunk_cache()
        plist.set_chunk_cache(
            slots if rdcc_nslots is None else rdcc_nslots,
            size if rdcc_nbytes is None else rdcc_nbytes,
            weight if rdcc_w0 is None else rdcc_w0,
        )
    if efile_prefix is not None:
        plist.set_efile_prefix(os.fsencode(efile_prefix))
    if virtual_prefix is not None:
        plist.set_virtual_prefix(os.fsencode(virtual_prefix))
    return plist


@functools.cache
def _plain_plist(track_order: bool) -> h5p.PropDCID:
    dcpl: h5p.PropDCID = h5p.create(h5p.DATASET_CREATE)
    _set_tracking(dcpl, track_order, False)
    return dcpl


def _set_tracking(dcpl: h5p.PropDCID, track_order: Any, track_times: Any) -> None:
    for option, value in (("track_order", track_order), ("track_times", track_times)):
        if value not in (None, True, False):
            raise TypeError(f"{option} must be either True or False, not {value!r}")
    dcpl.set_obj_track_times(bool(track_times))
    if config.track_order if track_order is None else track_order:
        dcpl.set_attr_creation_order(h5p.CRT_ORDER_TRACKED | h5p.CRT_ORDER_INDEXED)


def _creation_plist(
    shape: Shape | None,
    dtype: np.dtype[Any],
    datatype: h5t.TypeID,
    *,
    chunks: Any = None,
    maxshape: Any = None,
    compression: Any = None,
    compression_opts: Any = None,
    shuffle: Any = None,
    fletcher32: Any = None,
    scaleoffset: Any = None,
    allow_unknown_filter: bool = False,
    fillvalue: Any = None,
    fill_time: str | None = None,
    track_order: Any = None,
    track_times: Any = None,
    external: Any = None,
    dcpl: h5p.PropDCID | None = None,
    **unknown: Any,
) -> tuple[h5p.PropDCID, Shape | None]:
    """Return the creation list, and the maximum shape as libhdf5 takes it."""
    if unknown:
        raise TypeError(f"create_dataset() got an unexpected keyword argument {min(unknown)!r}")
    plist: h5p.PropDCID = h5p.create(h5p.DATASET_CREATE) if dcpl is None else dcpl.copy()
    _set_tracking(plist, track_order, track_times)
    if fill_time is not None:
        if fill_time not in _FILL_TIMES:
            raise ValueError(f"fill_time must be 'alloc', 'never' or 'ifset', not {fill_time!r}")
        plist.set_fill_time(_FILL_TIMES[fill_time])
    if fillvalue is not None:
        buffers.set_fill(plist, datatype, fillvalue)
    _set_external(plist, external)

    filtered = compression is not None or shuffle or fletcher32 or scaleoffset is not None
    filtered = filtered or (dcpl is not None and dcpl.get_nfilters())
    if not shape:
        kind = "Empty" if shape is None else "Scalar"
        if chunks or compression or compression_opts or shuffle or fletcher32 or scaleoffset:
            raise TypeError(f"{kind} datasets don't support chunk/filter options")
        if maxshape:
            raise TypeError(f"{kind} datasets cannot be extended")
        return plist, None

    if isinstance(chunks, np.bool_):  # as an attribute gives it, and not a length of 1
        chunks = bool(chunks)
    limits = _limits(maxshape, shape)
    layout = plist.get_layout()
    must_chunk = filtered or (limits is not None and not external and layout != h5d.VIRTUAL)
    if chunks is False and must_chunk:
        raise ValueError("Chunked format required for given storage options")
    if chunks is True or (chunks is None and must_chunk and layout != h5d.CHUNKED):
        plist.set_chunk(guess_chunk(shape, limits, datatype.get_size()))
    elif chunks is not None and chunks is not False:
        plist.set_chunk(_chunk_shape(chunks, limits or shape))
    pipelines.add_filters(
        plist,
        dtype,
        compression=compression,
        compression_opts=compression_opts,
        shuffle=shuffle,
        fletcher32=fletcher32,
        scaleoffset=scaleoffset,
        allow_unknown_filter=allow_unknown_filter,
    )
    if limits is None:
        return plist, None
    return plist, tuple(h5s.UNLIMITED if limit is None else limit for limit in limits)


def _limits(maxshape: Any, shape: Shape) -> Limits | None:
    if maxshape is None:
        return None
    limits = tuple(None if limit == h5s.UNLIMITED else limit for limit in _lengths(maxshape))
    if len(limits) != len(shape):
        raise ValueError(f"'maxshape' must have same rank as dataset shape: {limits} and {shape}")
    if any(limit is not None and limit < n for limit, n in zip(limits, shape, strict=True)):
        raise ValueError(f"'maxshape' {limits} is smaller than the shape {shape}")
    return limits


def _chunk_shape(given: Any, limits: Limits) -> Shape:
    chunks = _lengths(given)
    if len(chunks) != len(limits):
        raise ValueError(f"'chunks' must have same rank as dataset shape: {chunks} and {limits}")
    if any(limit is not None and limit < n for limit, n in zip(limits, chunks, strict=True)):
        raise ValueError(
            "Chunk shape must not be greater than data shape in any dimension. "
            f"{chunks} is not compatible with {limits}"
        )
    return chunks


def _set_external(dcpl: h5p.PropDCID, external: Any) -> None:
    if isinstance(external, str | bytes | os.PathLike):
        external = [(external, 0, h5f.UNLIMITED)]
    for entry in external or ():
        if not isinstance(entry, tuple):
            raise TypeError(f"Each external file is a tuple (name, offset, size), not {entry!r}")
        name, offset, size = entry
        dcpl.set_external(os.fsencode(name), operator.index(offset), operator.index(size))
