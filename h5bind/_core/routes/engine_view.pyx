"""A `Selection` and its array as the engine sees them."""

from h5bind._core.runtime.engine cimport h5b_axis
from h5bind._core.selection.indices cimport Axis, is_increasing

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef list map_selection(
    h5b_mapping *mapping, Layout layout, Selection selection, cnp.ndarray array, bint writing
):
    """Fill in the mapping, and return None or arrays that it points into."""
    cdef list keep_alive = None
    cdef h5b_axis *mapped
    cdef Axis *along
    cdef int axis
    mapping.itemsize = layout.itemsize
    mapping.array = <char *>cnp.PyArray_DATA(array)
    if selection.points is not None:
        return map_points(mapping, layout, selection.points, array, writing)

    mapping.rank = selection.rank
    for axis in range(selection.rank):
        mapped, along = &mapping.axes[axis], &selection.axes[axis]
        mapped.count, mapped.start, mapped.step = along.count, along.start, along.step
        mapped.indices = mapped.positions = NULL
        mapped.chunk, mapped.grid = layout.chunk[axis], layout.grid[axis]
        mapped.stride = 0 if along.place < 0 else cnp.PyArray_STRIDE(array, along.place)
        if along.flipped:
            mapping.array += (along.count - 1) * mapped.stride
            mapped.stride = -mapped.stride
        if selection.indices is not None and selection.indices[axis] is not None:
            keep_alive = (keep_alive or []) + map_indices(mapped, selection.indices[axis], writing)
    return keep_alive


cdef list map_indices(h5b_axis *mapped, cnp.ndarray indices, bint writing):
    cdef cnp.ndarray positions = None
    if not is_increasing(indices):
        positions = np.argsort(indices, kind="stable").astype(np.int64, copy=False)
        indices = indices[positions]
        if writing:
            # The last of equal indices wins, and each element counts once towards a full chunk.
            last = np.append(indices[1:] != indices[:len(indices) - 1], True)
            indices, positions = indices[last], positions[last]
        mapped.positions = <const int64_t *>cnp.PyArray_DATA(positions)
    mapped.indices = <const int64_t *>cnp.PyArray_DATA(indices)
    mapped.count = cnp.PyArray_SIZE(indices)
    return [indices, positions]


cdef list map_points(
    h5b_mapping *mapping, Layout layout, cnp.ndarray points, cnp.ndarray array, bint writing
):
    """Points are indices into all chunks laid end to end, which leaves each chunk its key."""
    cdef Py_ssize_t count = len(points), i
    cdef cnp.ndarray flat = np.empty(count, np.int64)
    cdef int64_t *indices = <int64_t *>cnp.PyArray_DATA(flat)
    cdef const int64_t *point = <const int64_t *>cnp.PyArray_DATA(points)
    cdef int64_t key, within
    cdef int axis
    for i in range(count):
        key = within = 0
        for axis in range(layout.rank):
            key = key * layout.grid[axis] + point[axis] // layout.chunk[axis]
            within = within * layout.chunk[axis] + point[axis] % layout.chunk[axis]
        indices[i] = key * layout.chunk_elements + within
        point += layout.rank

    cdef h5b_axis *mapped = &mapping.axes[0]
    mapping.rank = 1
    mapped.start, mapped.step, mapped.positions = 0, 1, NULL
    mapped.chunk, mapped.grid = layout.chunk_elements, layout.chunk_count
    mapped.stride = cnp.PyArray_STRIDE(array, 0)
    return map_indices(mapped, flat, writing)


cdef int64_t chunks_touched(const h5b_mapping *mapping) noexcept:
    """An upper bound, which is exact without index arrays."""
    cdef int64_t count = 1, first, last
    cdef const h5b_axis *mapped
    cdef int axis
    for axis in range(mapping.rank):
        mapped = &mapping.axes[axis]
        if mapped.count == 1 or mapped.grid == 1:
            continue
        if mapped.indices == NULL:
            first, last = mapped.start, mapped.start + (mapped.count - 1) * mapped.step
        else:
            first, last = mapped.indices[0], mapped.indices[mapped.count - 1]
        count *= min(mapped.count, last // mapped.chunk - first // mapped.chunk + 1)
    return count
