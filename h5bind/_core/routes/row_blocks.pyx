"""`for row in dataset`, which reads ahead for as long as the dataset stays as it is."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS
from h5bind._core.storage.live_maps cimport has_writable_map
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.elements cimport NEW_REFERENCE, PLAIN, Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

import math

import numpy as np

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    object scalar_at "PyArray_Scalar" (void *, cnp.dtype, object)
    bint PyDataType_REFCHK(cnp.dtype)  # whether it holds objects

cdef enum:
    BLOCK_BYTES = 1 << 20
    FEWEST_ROWS = 8  # if fewer fit in a block, copying them out costs more than it saves
    # The size of rows with objects is known only once they are read, and later ones may be far
    # larger.
    MOST_ROWS_OF_OBJECTS = 32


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
                block = as_block(dataset[index:min(index + min(count, most), length)], state)
            except (OSError, MemoryError):  # go on row by row, to yield the rows before the cause
                break
            if block is None:
                break
        if block is None or not len(block):
            row = dataset[index]
            if state.known_element.form != PLAIN:
                most = rows_that_fit(row, 1, most)
            yield row
            row = None
            index += 1
        else:
            if state.known_element.form != PLAIN:
                most = rows_that_fit(block, len(block), most)
            while index - start < len(block) and is_unchanged(state, version, shape):
                yield own_row(block, index - start, state.known_element)
                index += 1
        # Blocks grow from one row, so a loop that ends early or writes as it goes wastes little.
        count = min(2 * count, most) if is_unchanged(state, version, shape) else 1
    for index in range(index, length):
        yield dataset[index]


cdef cnp.ndarray as_block(values, DatasetState state):
    """Return None unless `own_row` can copy from the values: `__getitem__` may be patched."""
    if not cnp.PyArray_CheckExact(values) or not cnp.PyArray_IS_C_CONTIGUOUS(values):
        return None
    return values if values.ndim and values.dtype == state.known_element.base else None


cdef inline bint is_unchanged(DatasetState state, uint64_t version, tuple shape) noexcept:
    return state.version == version and state.shape is shape


cdef Py_ssize_t most_rows(DatasetState state, hid_t dataset) except -1:
    """Return how many rows a block may have: none if they could change without our knowledge."""
    if state.file.is_unlocked or state.file.shared_live or state.file.is_parallel:
        return 0
    if state.layout(dataset).storage not in (CHUNKED, CONTIGUOUS) or has_writable_map(dataset):
        return 0
    cdef Element element = state.element(dataset)
    if has_new_references(element):  # reading one may open another file
        return 0
    most = BLOCK_BYTES // max(math.prod(state.shape[1:]) * element.dtype.itemsize, 1)
    return most if element.form == PLAIN else min(most, MOST_ROWS_OF_OBJECTS)


cdef bint has_new_references(Element element) except -1:
    if element.form == PLAIN:
        return False
    if element.members is not None:
        return any([has_new_references(member) for member in element.members.values()])
    return element.form == NEW_REFERENCE or (
        element.inner is not None and has_new_references(element.inner)
    )


cdef Py_ssize_t rows_that_fit(object values, Py_ssize_t rows, Py_ssize_t most) except -1:
    """Return how many rows the next block may have, if they are like these."""
    return max(min(most, rows * BLOCK_BYTES // max(weight_of(values), 1)), 1)


def weigh(values):
    """Return roughly how many bytes an array takes, with all the objects in it."""
    return weight_of(values)


cdef Py_ssize_t weight_of(object value) except -1:
    cdef Py_ssize_t weight = 0
    if isinstance(value, bytes):
        return len(<bytes>value)
    if isinstance(value, str):
        return len(value)
    if not isinstance(value, (cnp.ndarray, np.void)):
        return 0
    cdef cnp.ndarray array = value if cnp.PyArray_Check(value) else np.asarray(value)
    if array.descr.kind in b"OT":
        for item in array.ravel().tolist():
            weight += weight_of(item)
    elif PyDataType_REFCHK(array.descr):
        for name in array.dtype.names:
            weight += weight_of(array[name])
        return weight
    return weight + cnp.PyArray_NBYTES(array)


cdef object own_row(cnp.ndarray block, Py_ssize_t index, Element element):
    """Return a copy of a row, since a view would keep the whole block alive."""
    cdef char *source = block.data + index * block.strides[0]
    if block.ndim == 1 and cnp.PyArray_TYPE(block) == cnp.NPY_OBJECT:
        return scalar_at(source, block.descr, block)  # the object itself
    cdef cnp.dtype dtype = element.own_dtype()
    while cnp.PyDataType_HASSUBARRAY(dtype):  # array types may be nested
        dtype = dtype.base
    cdef cnp.ndarray row = new_array(block.ndim - 1, block.shape + 1, dtype, False)
    if element.form == PLAIN:
        memcpy(row.data, source, cnp.PyArray_NBYTES(row))
    else:
        # Swapping leaves every reference count right.
        exchange(row.data, source, cnp.PyArray_NBYTES(row))
    return row if block.ndim > 1 else scalar_at(row.data, row.descr, row)


cdef inline void exchange(char *one, char *other, size_t size) noexcept:
    cdef size_t i
    for i in range(size):
        one[i], other[i] = other[i], one[i]
