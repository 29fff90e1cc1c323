"""A dataset's shape and dtype, from its shared state, and changing that shape."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from h5bind._core.runtime.errors cimport add_subject, check_as
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.coherence cimport before_library_read
from h5bind._core.storage.driver cimport before_change
from h5bind._core.storage.layout cimport CHUNKED, Layout
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5D cimport H5Dset_extent
from h5bind._libhdf5.H5I cimport hid_t

from h5bind._core.runtime import plugins


def shape_of(ObjectID dataset not None):
    """Return a dataset's shape (None for the null dataspace), and whether it can ever change."""
    cdef DatasetState state
    lock.enter()
    try:
        state = state_of(dataset.hid, "get the shape of")
        return state.shape, state.file.writable or state.extent_floats
    finally:
        lock.leave()


def dtype_of(ObjectID dataset not None):
    """Return the dtype in which a dataset is read."""
    lock.enter()
    try:
        return state_of(dataset.hid, "get the type of").element(dataset.hid).own_dtype()
    finally:
        lock.leave()


def resize(ObjectID dataset not None, size, axis):
    """Give a chunked dataset the shape `size` or, unless `axis` is None, that length along it."""
    cdef int64_t extent[MAX_RANK]
    cdef DatasetState state
    lock.enter()
    try:
        state = state_of(dataset.hid, "resize")
        if state.layout(dataset.hid).storage != CHUNKED:
            raise TypeError("Only chunked datasets can be resized: create it with a maxshape")
        new_extent(state, size, axis, extent)
        set_extent(state, dataset.hid, extent)
    except (TypeError, ValueError, OverflowError) as error:
        add_subject(error, dataset.hid, None)
        raise
    finally:
        lock.leave()


cdef int new_extent(DatasetState state, size, axis, int64_t *extent) except -1:
    cdef int index
    if axis is None:
        lengths = tuple(size)
        if len(lengths) != state.rank:
            raise TypeError(f"New shape {lengths} must match the dataset's rank, {state.rank}")
        for index in range(state.rank):
            extent[index] = checked_length(lengths[index])
        return 0
    if not 0 <= axis < state.rank:
        raise ValueError(f"Invalid axis {axis} (0 to {state.rank - 1} allowed)")
    if isinstance(size, (tuple, list)):
        raise TypeError("The size must be a single integer if an axis is given")
    memcpy(extent, state.extent, state.rank * sizeof(int64_t))
    extent[<int>axis] = checked_length(size)
    return 0


cdef int64_t checked_length(length) except -1:
    cdef int64_t value = int(length)
    if value < 0 or value == INT64_MAX:
        raise OverflowError(f"{length} cannot be the length of an axis")
    return value


cdef int set_extent(DatasetState state, hid_t dataset, const int64_t *extent) except -1:
    cdef Layout layout = state.layout(dataset)
    cdef bint keeps_chunks = layout.keeps_keys(extent)
    cdef int axis
    state.file.raise_failure()
    before_change(dataset)
    if not keeps_chunks:
        before_library_read(dataset)
        state.forget_layout()
    if layout.filled_early or not keeps_chunks:
        # libhdf5 fills new chunks, or trims old ones, through the filters and its own cache.
        state.unflushed = state.file.writable
        for filter_id, _ in layout.filters:
            plugins.ensure_filter(filter_id)
    try:
        check_as(H5Dset_extent(dataset, <hsize_t *>extent), RuntimeError, "resize", dataset, None)
    except BaseException:
        state.forget_layout()
        state.read_extent(dataset)
        raise
    memcpy(state.extent, extent, state.rank * sizeof(int64_t))
    state.shape = tuple([extent[axis] for axis in range(state.rank)])
    if keeps_chunks and not layout.set_grid(extent):
        state.forget_layout()
    return 0
