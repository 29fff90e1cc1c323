"""The one parser of indices. A `Selection` is plain data, and knows nothing of HDF5.

An index that h5py accepts has h5py's meaning; any other has NumPy's.
"""

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.number cimport PyIndex_Check
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy

cimport cython
cimport numpy as cnp

import operator

import numpy as np

from h5bind._core.selection.multiblock import MultiBlockSlice
from h5bind._core.types.quoting import quoted

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    tuple PyArray_IntTupleFromIntp(int count, const cnp.npy_intp *numbers)


cdef tuple shape_from(int rank, const cnp.npy_intp *lengths):
    return PyArray_IntTupleFromIntp(rank, lengths)


cdef extern from "Python.h":
    int PySlice_Unpack(object, Py_ssize_t *, Py_ssize_t *, Py_ssize_t *) except -1
    Py_ssize_t PySlice_AdjustIndices(Py_ssize_t, Py_ssize_t *, Py_ssize_t *, Py_ssize_t)

# Coupled index arrays over slabs smaller than this are spelled out as single points.
cdef enum:
    SMALL_SLAB = 16


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Selection:
    """What the index `key` selects from an array of `shape`."""

    def __init__(self, shape, key):
        cdef int64_t extent[MAX_RANK]
        if len(shape) > MAX_RANK:
            raise ValueError(f"A dataset has at most {MAX_RANK} dimensions")
        for axis, length in enumerate(shape):
            extent[axis] = min(length, INT64_MAX)
        fill(self, len(shape), extent, key, False)
        if self.fields is not None:
            raise TypeError("Field names cannot be part of this index")

    @property
    def shape(self):
        """The shape of the result."""
        return self.result_shape()

    cdef tuple result_shape(self):
        return self.array_shape() if self.final_shape is None else self.final_shape

    cdef tuple array_shape(self):
        return shape_from(self.ndim, self.dims)

    cdef cnp.ndarray index_array(self, int axis):
        return None if self.indices is None else self.indices[axis]

    cdef Selection copy(self):
        """Return the same coordinates, without what only matters to the whole result."""
        cdef Selection other = Selection.__new__(Selection)
        other.rank, other.ndim, other.size = self.rank, self.ndim, self.size
        other.coupled, other.points = self.coupled, self.points
        other.indices = None if self.indices is None else list(self.indices)
        memcpy(other.axes, self.axes, self.rank * sizeof(Axis))
        memcpy(other.dims, self.dims, self.ndim * sizeof(cnp.npy_intp))
        return other

    cdef void count_elements(self) noexcept:
        cdef int place
        self.size = 1
        for place in range(self.ndim):
            if multiply_overflows(self.size, self.dims[place], &self.size):
                self.size = INT64_MAX

    cdef bint is_everything(self, const int64_t *extent) noexcept:
        """Whether the array is the whole dataset, in its order."""
        cdef int axis
        if self.indices is not None or self.points is not None:
            return False
        for axis in range(self.rank):
            if self.axes[axis].count != extent[axis] or self.axes[axis].flipped:
                return False
        return True


cdef object plain_index(object key):
    """Return an index whose parsing runs none of the user's code, so is safe under the lock."""
    if not isinstance(key, tuple):
        return key if is_plain(key) else made_plain(key)
    for item in <tuple>key:
        if not is_plain(item):
            return tuple([item if is_plain(item) else made_plain(item) for item in key])
    return key


cdef inline bint is_plain(item) noexcept:
    if type(item) is slice:
        return is_bound((<slice>item).start) and is_bound((<slice>item).stop) and is_bound(
            (<slice>item).step
        )
    return is_bound(item) or item is Ellipsis or cnp.PyArray_CheckExact(item)


cdef inline bint is_bound(item) noexcept:
    return item is None or type(item) is int or isinstance(item, cnp.integer)


cdef object made_plain(item):
    if type(item) is slice:
        ends = item.start, item.stop, item.step
        return slice(*[operator.index(end) if PyIndex_Check(end) else end for end in ends])
    if isinstance(item, (bool, float, str, bytes, MultiBlockSlice)):
        return item
    if isinstance(item, int):  # of a subclass, which may have an `__int__` of its own
        return int(item)
    array = np.asarray(item)
    if array.ndim:
        return array if array.size or cnp.PyArray_Check(item) else array.astype(np.int64)
    if array.dtype.kind in "iuO" and PyIndex_Check(item):
        return operator.index(item)
    return item if array.dtype.kind == "O" else array


cdef Selection parse(int rank, const int64_t *extent, object key, bint orthogonal):
    """With `orthogonal`, each index array selects along its own axis, whatever the others do."""
    cdef Selection selection = Selection.__new__(Selection)
    fill(selection, rank, extent, key, orthogonal)
    return selection


cdef int fill(Selection self, int rank, const int64_t *extent, key, bint orthogonal) except -1:
    cdef tuple items = tuple(key) if isinstance(key, tuple) else (key,)
    cdef Py_ssize_t consumed = 0
    cdef bint simple = True, has_ellipsis = False
    for item in items:
        if type(item) is int or type(item) is slice:
            consumed += 1
        elif item is Ellipsis:
            if has_ellipsis:
                raise ValueError("Only one ellipsis may be used.")
            has_ellipsis = True
        elif isinstance(item, cnp.integer):
            consumed += 1
        else:
            simple = False
    self.rank = rank
    self.keeps_array = rank == 0 and has_ellipsis
    if not simple:
        return fill_general(self, extent, items, orthogonal)

    check_length(consumed, rank)
    cdef int axis = 0
    for item in items:
        if item is Ellipsis:
            for _ in range(rank - consumed):
                set_whole(self, axis, extent[axis])
                axis += 1
        else:
            set_basic(self, axis, extent[axis], item)
            axis += 1
    for axis in range(axis, rank):
        set_whole(self, axis, extent[axis])
    self.count_elements()
    return 0


cdef inline int check_length(Py_ssize_t consumed, int rank) except -1:
    if consumed <= rank:
        return 0
    if rank == 0:
        raise ValueError("Illegal slicing argument for scalar dataspace: use () or ...")
    raise ValueError(f"{consumed} indexing arguments for {rank} dimensions")


cdef inline void add_place(Selection self, int axis) noexcept:
    self.axes[axis].place = self.ndim
    self.dims[self.ndim] = self.axes[axis].count
    self.ndim += 1


cdef inline void set_whole(Selection self, int axis, int64_t length) noexcept:
    self.axes[axis] = Axis(start=0, step=1, count=length, place=0, flipped=False)
    add_place(self, axis)


cdef int set_basic(Selection self, int axis, int64_t length, object item) except -1:
    cdef Py_ssize_t start, stop, step, count
    cdef int64_t index
    cdef int overflow
    if type(item) is slice:
        PySlice_Unpack(item, &start, &stop, &step)
        count = PySlice_AdjustIndices(length, &start, &stop, step)
        if count <= 1:
            step = 1
        if step < 0:
            start += (count - 1) * step
        self.axes[axis] = Axis(start=start, step=abs(step), count=count, place=0, flipped=step < 0)
        add_place(self, axis)
        return 0
    index = PyLong_AsLongLongAndOverflow(item, &overflow)
    if overflow or not -length <= index < length:
        raise out_of_range(item, axis, length)
    if index < 0:
        index += length
    self.axes[axis] = Axis(start=index, step=1, count=1, place=-1, flipped=False)
    return 0


cdef object out_of_range(index, int axis, int64_t length):
    bounds = f"(0-{length - 1})" if length else "empty dimension"
    return IndexError(f"Index ({index}) out of range for {bounds} on axis {axis}")


cdef object normalised(item, int rank):
    """Return an item as an int, a slice, None, Ellipsis, a MultiBlockSlice or an array."""
    if item is None or item is Ellipsis or isinstance(item, (slice, MultiBlockSlice)):
        return item
    if isinstance(item, int):
        return int(item)
    array = np.asarray(item)
    if array.ndim == 0:
        if array.dtype.kind in "iuO" and PyIndex_Check(item):
            return operator.index(item)
        check_length(1, rank)
        raise TypeError(f"Selection can't process {quoted(item)}")
    if array.size == 0 and not cnp.PyArray_Check(item):
        return array.astype(np.int64)
    if array.dtype.kind not in "biu":
        raise TypeError(f"Indexing arrays must have integer dtypes, not {array.dtype}")
    return array


cdef cnp.ndarray coordinates(cnp.ndarray array, int axis, int64_t length):
    """Return a checked, non-negative copy, which no other thread can change during a transfer."""
    cdef cnp.ndarray result = np.array(array, np.int64, order="C")
    cdef int64_t *values = <int64_t *>cnp.PyArray_DATA(result)
    cdef int64_t lowest = 0 if cnp.PyArray_ISUNSIGNED(array) else -length
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(result)):
        if not lowest <= values[i] < length:
            raise out_of_range(array.flat[i], axis, length)
        if values[i] < 0:
            values[i] += length
    return result


cdef cnp.ndarray block_coordinates(object blocks, int axis, int64_t length):
    """Return what a MultiBlockSlice selects, checked, since its attributes may have been set."""
    start, stride, count, block = map(int, blocks.indices(length))
    starts = start + stride * np.arange(count, dtype=np.int64)
    return coordinates((starts[:, None] + np.arange(block)).ravel(), axis, length)


cdef bint is_increasing(cnp.ndarray array) noexcept:
    cdef const int64_t *values = <const int64_t *>cnp.PyArray_DATA(array)
    cdef Py_ssize_t i
    for i in range(1, cnp.PyArray_SIZE(array)):
        if values[i] <= values[i - 1]:
            return False
    return True


cdef list spelled_out(Selection self, const int64_t *extent, tuple given, bint orthogonal):
    """Return the items with one for each axis, among which None and Ellipsis take no axis."""
    names = tuple([item for item in given if isinstance(item, str)])
    self.fields = names or None
    cdef list items = [normalised(item, self.rank) for item in given if not isinstance(item, str)]
    cdef Py_ssize_t consumed = 0
    for item in items:
        if cnp.PyArray_Check(item) and item.dtype.kind == "b":
            consumed += item.ndim
            if item.ndim > self.rank > 0:
                raise TypeError(f"Boolean indexing array has incompatible shape {item.shape}")
        elif item is not None and item is not Ellipsis:
            consumed += 1
    check_length(consumed, self.rank)
    if not any([item is Ellipsis for item in items]):
        items.append(Ellipsis)

    cdef list result = []
    cdef int axis = 0
    for item in items:
        if item is None:
            result.append(None)
            continue
        if item is Ellipsis:
            # An Ellipsis separates the index arrays around it, even where it stands for no axis.
            result.append(Ellipsis)
            parts = [slice(None)] * (self.rank - consumed)
        elif not cnp.PyArray_Check(item):
            parts = [item]
        elif orthogonal and item.ndim > 1:
            raise IndexError(f"oindex takes 1-D index arrays, not one of shape {item.shape}")
        elif item.dtype.kind != "b":
            parts = [coordinates(item, axis, extent[axis])]
        else:
            covered = tuple([extent[axis + i] for i in range(item.ndim)])
            if item.shape != covered:
                raise TypeError(
                    f"Boolean indexing array has incompatible shape: {item.shape} for {covered}"
                )
            parts = [np.ascontiguousarray(part, np.int64) for part in item.nonzero()]
        result += parts
        axis += len(parts)
    return result


cdef int fill_general(
    Selection self, const int64_t *extent, tuple given, bint orthogonal
) except -1:
    cdef list items = spelled_out(self, extent, given, orthogonal)
    cdef list arrays = []  # the axes that have an index array
    cdef list layout = []  # for each axis of the result, its axis of the dataset or None
    cdef int axis = 0
    cdef bint flipped = False
    for item in items:
        if item is Ellipsis:
            continue
        if item is None:
            layout.append(None)
            continue
        if cnp.PyArray_Check(item):
            arrays.append(axis)
            set_indices(self, axis, item)
        elif isinstance(item, MultiBlockSlice):
            set_indices(self, axis, block_coordinates(item, axis, extent[axis]))
        else:
            set_basic(self, axis, extent[axis], item)
            flipped |= type(item) is slice and item.step is not None and item.step < 0
        if type(item) is not int:
            layout.append(axis)
        axis += 1

    if arrays and not orthogonal:
        first = self.indices[arrays[0]]
        one_list = len(arrays) == 1 and first.ndim <= 1
        if not one_list or flipped or None in layout or not is_increasing(first):
            return couple(self, items, arrays, layout)
    if None in layout:
        self.final_shape = tuple([1 if i is None else self.axes[<int>i].count for i in layout])
    self.count_elements()
    return 0


cdef int set_indices(Selection self, int axis, cnp.ndarray indices) except -1:
    if self.indices is None:
        self.indices = [None] * self.rank
    self.indices[axis] = indices
    self.axes[axis] = Axis(start=0, step=1, count=indices.size, place=0, flipped=False)
    add_place(self, axis)
    return 0


cdef int couple(Selection self, list items, list arrays, list layout) except -1:
    """Apply NumPy's rules: index arrays are broadcast together, and become one axis here."""
    cdef int axis
    cdef list given = [self.indices[axis] for axis in arrays]
    try:
        together = np.broadcast_arrays(*given) if len(given) > 1 else given
    except ValueError:
        shapes = " ".join([str(array.shape) for array in given])
        raise IndexError(f"Indexing arrays could not be broadcast together: {shapes}") from None
    for axis, array in zip(arrays, together):
        self.indices[axis] = np.ravel(array)
        self.axes[axis].count = array.size
        if len(arrays) > 1:
            self.coupled |= <uint32_t>1 << axis

    # The index arrays' axis comes first if anything lies between them. Integers count as arrays.
    advanced = [i for i, item in enumerate(items) if type(item) is int or cnp.PyArray_Check(item)]
    adjacent = advanced[len(advanced) - 1] - advanced[0] == len(advanced) - 1
    position = layout.index(arrays[0]) if adjacent else 0
    layout = [entry for entry in layout if entry not in arrays]
    layout.insert(position, arrays[0])

    cdef tuple shape = ()
    self.ndim = 0
    for entry in layout:
        if entry is None:
            shape += (1,)
        else:
            shape += together[0].shape if entry == arrays[0] else (self.axes[<int>entry].count,)
            add_place(self, entry)
    for axis in arrays:
        self.axes[axis].place = self.axes[<int>arrays[0]].place
    self.final_shape = shape
    self.count_elements()
    if self.coupled and self.size <= SMALL_SLAB * together[0].size:
        make_points(self)
    return 0


cdef int make_points(Selection self) except -1:
    cdef Axis *along
    points = np.empty(self.array_shape() + (self.rank,), np.int64)
    for axis in range(self.rank):
        along = &self.axes[axis]
        values = self.indices[axis]
        if values is None:
            values = along.start + along.step * np.arange(along.count)
        shape = [1] * self.ndim
        if along.place >= 0:
            shape[along.place] = along.count
        points[..., axis] = (values[::-1] if along.flipped else values).reshape(shape)
    self.points = points.reshape(self.size, self.rank)
    self.indices, self.coupled = None, 0
    self.ndim, self.dims[0] = 1, self.size
    return 0


cdef tuple sort_points(Selection selection, tuple shape):
    """Put the points in the order of the file, each once.

    Return where each came last in the old order, and where each old one is in the new order.
    """
    backwards = np.ravel_multi_index(tuple(selection.points[::-1].T), shape)
    _, from_end, inverse = np.unique(backwards, return_index=True, return_inverse=True)
    last = selection.size - 1 - from_end
    selection.points = selection.points[last]
    selection.size = selection.dims[0] = len(last)
    return last, inverse[::-1]
