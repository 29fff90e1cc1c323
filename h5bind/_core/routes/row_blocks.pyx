"""`for row in dataset`, which reads ahead for as long as the dataset stays as it is."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS
from h5bind._core.storage.live_maps cimport has_writable_map
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.elements cimport PLAIN, Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

import math

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    object scalar_at "PyArray_Scalar" (void *, cnp.dtype, object)

cdef enum:
    BLOCK_BYTES = 1 << 20
    FEWEST_ROWS = 8  # longer rows gain less than copying them costs


def rows_of(dataset, Py_ssize_t length):
    """Yield what `dataset[index]` would give at that moment, for each index below `length`."""
    cdef ObjectID handle = <ObjectID?>dataset._id
    cdef DatasetState state
    cdef cnp.ndarray block
    cdef uint64_t version
    cdef Py_ssize_t index = 0, start, count = 1, most
    while index < length:
        with lock:
            state = state_of(handle.hid, "read")
            version, shape, most = state.version, state.shape, most_rows(state, handle.hid)
        if most < FEWEST_ROWS:
            break
        block, start = None, index
        if count > 1:
            try:
                block = dataset[index:min(index + min(count, most), length)]
            except OSError:  # the rows in front of the damage are still to be had
                break
        if block is None or not len(block):
            yield dataset[index]
            index += 1
        else:
            while index - start < len(block) and is_unchanged(state, version, shape):
                yield own_row(block, index - start, state.known_element)
                index += 1
        # Blocks grow from one row, so a loop that ends early or writes as it goes wastes little.
        count = min(2 * count, most) if is_unchanged(state, version, shape) else 1
    for index in range(index, length):
        yield dataset[index]


cdef inline bint is_unchanged(DatasetState state, uint64_t version, tuple shape) noexcept:
    return state.version == version and state.shape is shape


cdef Py_ssize_t most_rows(DatasetState state, hid_t dataset) except -1:
    """Return how many rows a block may have: none if they could change without our knowledge."""
    if state.file.is_unlocked or state.file.shared_live or state.file.is_parallel:
        return 0
    if state.layout(dataset).storage not in (CHUNKED, CONTIGUOUS) or has_writable_map(dataset):
        return 0
    cdef Element element = state.element(dataset)
    if element.form != PLAIN:  # there is no telling how much memory a block would take
        return 0
    return BLOCK_BYTES // max(math.prod(state.shape[1:]) * element.dtype.itemsize, 1)


cdef object own_row(cnp.ndarray block, Py_ssize_t index, Element element):
    """A view would keep the whole block alive."""
    cdef cnp.dtype dtype = element.own_dtype().base
    cdef cnp.ndarray row = new_array(block.ndim - 1, block.shape + 1, dtype, False)
    memcpy(row.data, block.data + index * block.strides[0], cnp.PyArray_NBYTES(row))
    return row if block.ndim > 1 else scalar_at(row.data, row.descr, row)
