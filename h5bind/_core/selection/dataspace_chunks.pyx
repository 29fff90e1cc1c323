"""How the selection of a dataspace falls into chunks."""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._libhdf5 cimport H5S

cimport numpy as cnp

import math

import numpy as np

cnp.import_array()


cdef list touched_chunks(hid_t space, int rank, const int64_t *extent, const int64_t *chunk):
    cdef hsize_t low[MAX_RANK]
    cdef hsize_t high[MAX_RANK]
    cdef list found = []
    cdef int axis
    if space != H5S.H5S_ALL:
        if H5S.H5Sget_simple_extent_ndims(space) != rank:
            return found  # for libhdf5 to refuse
        if H5S.H5Sget_select_npoints(space) <= 0:
            return found
        if H5S.H5Sget_select_type(space) == H5S.H5S_SEL_POINTS:
            return chunks_of_points(space, rank, extent, chunk)
        check(H5S.H5Sget_select_bounds(space, low, high))
        if H5S.H5Sget_select_npoints(space) == math.prod([
            high[axis] - low[axis] + 1 for axis in range(rank)
        ]):
            space = H5S.H5S_ALL  # within these bounds
    else:
        for axis in range(rank):
            low[axis], high[axis] = 0, extent[axis]
    for axis in range(rank):
        if low[axis] >= <hsize_t>extent[axis]:
            return found
        low[axis] -= low[axis] % chunk[axis]
        high[axis] = min(high[axis], <hsize_t>extent[axis] - 1)
    add_chunks_within(space, rank, chunk, low, high, found)
    return found


cdef int add_chunks_within(
    hid_t space, int rank, const int64_t *chunk, hsize_t *low, hsize_t *high, list found
) except -1:
    """Halve a box that starts at a chunk's origin, leaving out what is not selected."""
    cdef hsize_t middle, end, chunks
    cdef int axis
    if space != H5S.H5S_ALL and H5S.H5Sselect_intersect_block(space, low, high) == 0:
        return 0
    for axis in range(rank):
        chunks = (high[axis] - low[axis]) // chunk[axis] + 1
        if chunks > 1:
            middle = low[axis] + chunks // 2 * chunk[axis]
            end, high[axis] = high[axis], middle - 1
            add_chunks_within(space, rank, chunk, low, high, found)
            high[axis], end, low[axis] = end, low[axis], middle
            add_chunks_within(space, rank, chunk, low, high, found)
            low[axis] = end
            return 0
    found.append(tuple([low[axis] for axis in range(rank)]))
    return 0


cdef list chunks_of_points(hid_t space, int rank, const int64_t *extent, const int64_t *chunk):
    points = points_of(space, rank)
    sizes = np.array([chunk[axis] for axis in range(rank)], np.uint64)
    ends = np.array([extent[axis] for axis in range(rank)], np.uint64)
    inside = points[(points < ends).all(axis=1)]
    origins = inside - inside % sizes
    is_new = np.append(True, (origins[1:] != origins[:-1]).any(axis=1))[:len(origins)]
    return list(set(map(tuple, origins[is_new].tolist())))


cdef cnp.ndarray points_of(hid_t space, int rank):
    cdef cnp.ndarray points = np.empty((H5S.H5Sget_select_npoints(space), rank), np.uint64)
    check(H5S.H5Sget_select_elem_pointlist(space, 0, len(points), <hsize_t *>points.data))
    return points


cdef tuple shares_within(hid_t file, hid_t memory, const hsize_t *origin, const hsize_t *sizes):
    cdef hsize_t ones[MAX_RANK]
    cdef int rank = check(H5S.H5Sget_simple_extent_ndims(file))
    if H5S.H5Sget_select_type(memory) == H5S.H5S_SEL_POINTS:
        return None
    if H5S.H5Sget_select_type(file) == H5S.H5S_SEL_POINTS:
        return shares_of_points(file, memory, rank, origin, sizes)
    for axis in range(rank):
        ones[axis] = 1
    cdef ObjectID box = take(ObjectID, check(H5S.H5Scopy(file)))
    check(H5S.H5Sselect_hyperslab(box.hid, H5S.H5S_SELECT_SET, origin, NULL, ones, sizes))
    in_file = take(ObjectID, check(H5S.H5Sselect_project_intersection(file, file, box.hid)))
    return in_file, take(ObjectID, check(H5S.H5Sselect_project_intersection(file, memory, box.hid)))


cdef tuple shares_of_points(
    hid_t file, hid_t memory, int rank, const hsize_t *origin, const hsize_t *sizes
):
    cdef hsize_t count = H5S.H5Sget_select_npoints(file)
    if H5S.H5Sget_select_type(memory) != H5S.H5S_SEL_ALL:
        return None
    points = points_of(file, rank)
    low = np.array([origin[axis] for axis in range(rank)], np.uint64)
    end = low + np.array([sizes[axis] for axis in range(rank)], np.uint64)
    cdef cnp.ndarray places = np.flatnonzero(((low <= points) & (points < end)).all(axis=1))
    cdef cnp.ndarray inside = np.ascontiguousarray(points[places])
    cdef ObjectID in_file = take(ObjectID, check(H5S.H5Scopy(file)))
    cdef ObjectID in_memory = take(ObjectID, check(H5S.H5Screate_simple(1, &count, NULL)))
    cdef size_t total = len(places)
    check(H5S.H5Sselect_elements(in_file.hid, H5S.H5S_SELECT_SET, total, <hsize_t *>inside.data))
    check(H5S.H5Sselect_elements(in_memory.hid, H5S.H5S_SELECT_SET, total, <hsize_t *>places.data))
    return in_file, in_memory
