"""A `Selection` as the selection of a dataspace."""

from libc.stdint cimport int64_t

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK, is_increasing
from h5bind._libhdf5 cimport H5S
from h5bind._libhdf5.H5 cimport hsize_t

cimport numpy as cnp

import numpy as np

cnp.import_array()

# Adding a block to a union of hyperslabs takes libhdf5 longer the more it has, so a long list of
# blocks is built as two halves that are then merged.
cdef enum:
    SHORT_UNION = 32


cdef struct Slab:
    hsize_t start[MAX_RANK]
    hsize_t stride[MAX_RANK]
    hsize_t count[MAX_RANK]
    hsize_t block[MAX_RANK]


def select(ObjectID space not None, Selection selection not None):
    """Make a dataspace select what `selection` does, which must be in the order of the file."""
    if selection.size and (selection.coupled or not is_in_file_order(selection)):
        raise TypeError(
            "Indexing elements must be in increasing order, without repeats, in a region reference "
            "or a mapping of a virtual dataset"
        )
    with lock:
        if check(H5S.H5Sget_simple_extent_ndims(space.hid)) != selection.rank:
            raise ValueError("The selection and the dataspace differ in rank")
        apply_selection(space.hid, selection, selection.indices)


cdef bint is_in_file_order(Selection selection) except -1:
    """Whether a dataspace goes through the elements in the order of the array."""
    cdef int axis, place = -1
    if selection.points is not None:
        return True
    for axis in range(selection.rank):
        if selection.axes[axis].count > 1:
            if selection.axes[axis].flipped or selection.axes[axis].place < place:
                return False
            place = selection.axes[axis].place
            indices = selection.index_array(axis)
            if indices is not None and not is_increasing(indices):
                return False
    return True


cdef int apply_selection(hid_t space, Selection selection, list indices) except -1:
    """Select in `space`, with `indices` (increasing) in place of the selection's index arrays."""
    if selection.size == 0:
        return check(H5S.H5Sselect_none(space))
    if selection.rank == 0:
        return check(H5S.H5Sselect_all(space))
    if selection.points is not None:
        return check(H5S.H5Sselect_elements(
            space, H5S.H5S_SELECT_SET, selection.size, <hsize_t *>cnp.PyArray_DATA(selection.points)
        ))

    cdef Slab slab
    cdef int axis
    cdef list indexed = []
    for axis in range(selection.rank):
        slab.start[axis], slab.stride[axis] = selection.axes[axis].start, selection.axes[axis].step
        slab.count[axis], slab.block[axis] = selection.axes[axis].count, 1
        if indices is not None and indices[axis] is not None:
            indexed.append((axis, runs(indices[axis])))
    if not indexed:
        return select_slab(space, H5S.H5S_SELECT_SET, &slab)
    return select_union(space, &slab, indexed, 0, len(indexed[0][1]))


cdef list runs(cnp.ndarray indices):
    """Return (start, stride, count, block) for each stretch of equal, evenly spaced blocks."""
    cdef const int64_t *values = <const int64_t *>cnp.PyArray_DATA(indices)
    cdef Py_ssize_t size = cnp.PyArray_SIZE(indices), i = 0, stop
    cdef int64_t start = 0, stride = 1, count = 0, block = 0
    cdef list found = []
    while i < size:
        stop = i + 1
        while stop < size and values[stop] == values[stop - 1] + 1:
            stop += 1
        if count == 1 and stop - i == block:
            stride = values[i] - start
        if count and stop - i == block and values[i] == start + count * stride:
            count += 1
        else:
            if count:
                found.append((start, stride, count, block))
            start, count, block = values[i], 1, stop - i
            stride = block
        i = stop
    found.append((start, stride, count, block))
    return found


cdef int select_slab(hid_t space, H5S.H5S_seloper_t operation, Slab *slab) except -1:
    return check(
        H5S.H5Sselect_hyperslab(space, operation, slab.start, slab.stride, slab.count, slab.block)
    )


cdef int select_union(
    hid_t space, Slab *slab, list indexed, Py_ssize_t first, Py_ssize_t stop
) except -1:
    """Select the runs first..stop of the first indexed axis, times all runs of the others."""
    cdef int axis = indexed[0][0]
    cdef list stretches = indexed[0][1], others = indexed[1:]
    cdef Py_ssize_t middle = (first + stop) // 2
    cdef hid_t rest
    if stop - first > (1 if others else SHORT_UNION):
        check(H5S.H5Sselect_none(space))
        rest = check(H5S.H5Scopy(space))
        try:
            select_union(space, slab, indexed, first, middle)
            select_union(rest, slab, indexed, middle, stop)
            return check(H5S.H5Smodify_select(space, H5S.H5S_SELECT_OR, rest))
        finally:
            H5S.H5Sclose(rest)
    for i in range(first, stop):
        slab.start[axis], slab.stride[axis], slab.count[axis], slab.block[axis] = stretches[i]
        if others:
            select_union(space, slab, others, 0, len(others[0][1]))
        else:
            select_slab(space, H5S.H5S_SELECT_SET if i == first else H5S.H5S_SELECT_OR, slab)
    return 0


cdef hid_t matching_space(Selection selection, list indices) except -1:
    """Return a dataspace for the array, with the file's rank: libhdf5 is far quicker with that."""
    cdef hsize_t dims[MAX_RANK]
    cdef int axis
    if selection.points is not None:
        dims[0] = selection.size
        return check(H5S.H5Screate_simple(1, dims, NULL))
    for axis in range(selection.rank):
        dims[axis] = selection.axes[axis].count
        if indices is not None and indices[axis] is not None:
            dims[axis] = len(indices[axis])
    return check(H5S.H5Screate_simple(selection.rank, dims, NULL))


cdef int select_as_slabs(hid_t space, cnp.ndarray points) except -1:
    """Select points, which are sorted and distinct, as a union of hyperslabs."""
    steps = np.diff(points, axis=0)
    starts = np.flatnonzero(np.append(True, steps[:, :-1].any(axis=1) | (steps[:, -1] != 1)))
    lengths = np.diff(starts, append=len(points)).astype(np.int64)
    return select_lines(space, np.ascontiguousarray(points[starts]), lengths, 0, len(starts))


cdef int select_lines(
    hid_t space, cnp.ndarray starts, cnp.ndarray lengths, Py_ssize_t first, Py_ssize_t stop
) except -1:
    cdef Slab slab
    cdef int axis, rank = cnp.PyArray_DIM(starts, 1)
    cdef Py_ssize_t i, middle = (first + stop) // 2
    cdef hid_t rest
    if stop - first > SHORT_UNION:
        check(H5S.H5Sselect_none(space))
        rest = check(H5S.H5Scopy(space))
        try:
            select_lines(space, starts, lengths, first, middle)
            select_lines(rest, starts, lengths, middle, stop)
            return check(H5S.H5Smodify_select(space, H5S.H5S_SELECT_OR, rest))
        finally:
            H5S.H5Sclose(rest)
    for i in range(first, stop):
        for axis in range(rank):
            slab.start[axis] = (<int64_t *>starts.data)[i * rank + axis]
            slab.stride[axis] = slab.count[axis] = slab.block[axis] = 1
        slab.block[rank - 1] = (<int64_t *>lengths.data)[i]
        select_slab(space, H5S.H5S_SELECT_SET if i == first else H5S.H5S_SELECT_OR, &slab)
    return 0


cdef object in_file_axes(Selection selection, array):
    """Return a view of the array with one axis for each of the dataset's, none of them flipped."""
    cdef int axis
    order, key = [], []
    for axis in range(selection.rank):
        if selection.axes[axis].place < 0:
            key.append(None)
        else:
            order.append(selection.axes[axis].place)
            key.append(slice(None, None, -1 if selection.axes[axis].flipped else 1))
    return array.transpose(order + list(range(selection.ndim, array.ndim)))[tuple(key)]
