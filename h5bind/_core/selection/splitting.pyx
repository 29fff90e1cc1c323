"""A transfer cut into smaller ones: pairs of a selection and its view of the array."""

from h5bind._core.selection.indices cimport Axis

cimport numpy as cnp

cnp.import_array()


cdef list split(Selection selection, cnp.ndarray array, const int64_t *chunk, int64_t limit):
    """Cut into blocks of at most `limit` elements, in order, but never within a chunk.

    Index arrays and points are cut anywhere. `chunk` is NULL for a dataset without chunks.
    """
    cdef list blocks = []
    add_blocks(blocks, selection, array, chunk, max(limit, 1))
    return blocks


cdef int add_blocks(
    list blocks, Selection selection, array, const int64_t *chunk, int64_t limit
) except -1:
    cdef int axis
    cdef int64_t cut = 0, count = 0
    if selection.size > limit:
        if selection.points is not None:
            axis, count = 0, selection.size
            cut = count // 2
        else:
            for axis in range(selection.rank):
                count = selection.axes[axis].count
                cut = find_cut(selection, axis, 1 if chunk == NULL else chunk[axis])
                if cut:
                    break
    if cut == 0:
        blocks.append((selection, array))
        return 0
    for first, stop in ((0, cut), (cut, count)):
        part, view = section(selection, array, axis, first, stop)
        add_blocks(blocks, part, view, chunk, limit)
    return 0


cdef int64_t find_cut(Selection selection, int axis, int64_t chunk) except -1:
    """Return how many coordinates of an axis lie before a chunk boundary near its middle, or 0."""
    cdef Axis *along = &selection.axes[axis]
    if selection.index_array(axis) is not None:
        return along.count // 2
    cdef int64_t first = along.start // chunk
    cdef int64_t last = (along.start + (along.count - 1) * along.step) // chunk
    if first == last:
        return 0
    cdef int64_t boundary = (first + (last - first + 1) // 2) * chunk
    return (boundary - along.start - 1) // along.step + 1


cdef tuple section(Selection selection, array, int axis, int64_t first, int64_t stop):
    cdef Selection part = selection.copy()
    cdef Axis *along = &part.axes[axis]
    cdef int place = 0
    if selection.points is not None:
        part.points = selection.points[first:stop]
    else:
        place = along.place
        if selection.index_array(axis) is not None:
            part.indices[axis] = selection.indices[axis][first:stop]
        along.start += first * along.step
        if along.flipped:
            first, stop = along.count - stop, along.count - first
        along.count = stop - first
    part.dims[place] = stop - first
    part.count_elements()
    return part, array[(slice(None),) * place + (slice(first, stop),)]


cdef list uncouple(Selection selection, cnp.ndarray array):
    """Cut a selection with coupled index arrays into the slab at each of their points."""
    cdef int axis
    cdef list axes = [axis for axis in range(selection.rank) if selection.coupled >> axis & 1]
    cdef int place = selection.axes[<int>axes[0]].place
    cdef Selection slab = selection.copy(), part
    slab.coupled = 0
    slab.dims[place] = 1
    slab.count_elements()
    for axis in axes:
        slab.indices[axis] = None
        slab.axes[axis].count = 1
        slab.axes[axis].place = place if axis == axes[0] else -1
    cdef list slabs = []
    for point in range(selection.dims[place]):
        part = slab.copy()
        for axis in axes:
            part.axes[axis].start = selection.indices[axis][point]
        slabs.append((part, array[(slice(None),) * place + (slice(point, point + 1),)]))
    return slabs
