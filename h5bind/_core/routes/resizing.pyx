"""A dataset's shape and dtype, from its shared state, and changing that shape."""

from libc.stdint cimport INT64_MAX, int64_t
from libc.string cimport memcpy

from h5bind._core.mpi.mpi_files cimport ParallelFile, file_numbered
from h5bind._core.routes.chunk_checks cimport check_before_write, may_give_up
from h5bind._core.routes.library_calls cimport rewrite_element, stored_type_of
from h5bind._core.routes.library_route cimport write_spaces
from h5bind._core.routes.mpi_route cimport move_nothing, varies_in_length
from h5bind._core.routes.trimming cimport axis_to_trim, cut_chunks, trim
from h5bind._core.runtime.errors cimport add_subject, check, check_as, describe
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.hyperslabs cimport apply_selection, matching_space
from h5bind._core.selection.indices cimport MAX_RANK, Selection, parse, shape_from
from h5bind._core.selection.splitting cimport split
from h5bind._core.storage.chunk_io cimport read_stored, stored_size, write_stored
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.guards cimport Guard, reshaping, writing
from h5bind._core.storage.layout cimport CHUNKED, Layout
from h5bind._core.storage.live_files cimport hold_back_extent
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5D cimport (
    H5D_CHUNK_IDX_SINGLE,
    H5Dget_create_plist,
    H5Dget_space,
    H5Dget_storage_size,
    H5Dset_extent,
)
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT, H5Pget_fill_value
from h5bind._libhdf5.H5T cimport H5Tget_size

from numpy cimport npy_intp

import numpy as np

from h5bind._core.runtime import plugins

cdef enum:
    FILL_BYTES = 16 << 20  # in one write


def shape_of(ObjectID dataset not None):
    """Return a dataset's shape (None if Empty), whether that can change, and if it is writable."""
    cdef DatasetState state
    lock.enter()
    try:
        state = state_of(dataset.hid, "get the shape of")
        can_change = state.file.writable or state.file.is_unlocked or state.extent_floats
        return state.shape, can_change, state.file.writable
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
    try:
        if type(size) is not int:  # before the lock, since this may run any code
            is_shape = axis is None or isinstance(size, (tuple, list))
            size = tuple(map(int, size)) if is_shape else int(size)
        lock.enter()
        try:
            state = state_of(dataset.hid, "resize")
            if state.layout(dataset.hid).storage != CHUNKED:
                raise TypeError("Only chunked datasets can be resized: create it with a maxshape")
            new_extent(state, size, axis, extent)
            set_extent(dataset, extent)
        finally:
            lock.leave()
    except (TypeError, ValueError, OverflowError) as error:
        with lock:
            add_subject(error, dataset.hid, None)
        raise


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
    cdef int64_t value = length if type(length) is int else int(length)
    if value < 0 or value == INT64_MAX:
        raise OverflowError(f"{length} cannot be the length of an axis")
    return value


cdef int set_extent(ObjectID dataset, const int64_t *extent) except -1:
    """The one way to change an extent, for a caller that holds the lock."""
    cdef DatasetState state = state_of(dataset.hid, "resize")
    cdef Layout layout = state.layout(dataset.hid)
    cdef bint succeeded = False
    cdef int axis = -1
    if layout.storage != CHUNKED or layout.filled_early:
        return rearrange(state, dataset, extent)
    if not layout.keeps_keys(extent):
        axis = axis_to_trim(state, dataset.hid, extent)
        if axis < 0:
            return rearrange(state, dataset, extent)

    # Appending and popping come here for each row, and the cached chunks stay.
    cdef Guard guard = writing(dataset, "resize", RuntimeError)
    guard.enter()
    try:
        if axis >= 0:
            shrink(guard, extent, axis)
            succeeded = True
        else:
            succeeded = change_extent(guard, extent)
    finally:
        try:
            if not succeeded:
                state.store_pending()
                state.forget_layout()
                state.read_extent(dataset.hid)
        finally:
            guard.leave(succeeded)
    return 0


cdef bint change_extent(Guard guard, const int64_t *extent) except -1:
    """Return whether the layout still holds."""
    cdef DatasetState state = guard.state
    call_set_extent(guard, extent)
    memcpy(state.extent, extent, state.rank * sizeof(int64_t))
    state.shape = shape_from(state.rank, <const npy_intp *>extent)
    return state.known_layout.set_grid(extent)


cdef int shrink(Guard guard, const int64_t *extent, int axis) except -1:
    cdef int64_t boundary[MAX_RANK]
    chunks = cut_chunks(guard, axis, extent[axis])
    memcpy(boundary, extent, guard.state.rank * sizeof(int64_t))
    boundary[axis] -= extent[axis] % guard.state.known_layout.chunk[axis]
    call_set_extent(guard, boundary)
    change_extent(guard, extent)
    return trim(guard, chunks, axis)


cdef int call_set_extent(Guard guard, const int64_t *extent) except -1:
    cdef hid_t dataset = guard.where.hid
    if guard.state.file.shared_live:
        hold_back_extent(dataset)
    status = H5Dset_extent(dataset, <hsize_t *>extent)
    return check_as(status, RuntimeError, "resize", dataset, None)


cdef int rearrange(DatasetState state, ObjectID dataset, const int64_t *extent) except -1:
    """libhdf5 fills new chunks, or trims old ones, through the filters and its own cache."""
    cdef Guard guard = reshaping(dataset, "resize", RuntimeError)
    cdef Layout layout
    cdef ParallelFile ranks = file_numbered(state.file.fileno) if state.file.is_parallel else None
    with guard:
        layout = state.layout(dataset.hid)
        guard.load_filters()
        cuts = cuts_through_chunks(state, layout, extent) if layout.storage == CHUNKED else []
        if cuts and guard.missing_filters and H5Dget_storage_size(dataset.hid):
            reason = plugins.missing_filter_message(*guard.missing_filters[0])
            raise RuntimeError(f"Unable to resize {describe(dataset.hid)}: {reason}")
        for key in cuts:
            prepare_cut(guard, ranks, parse(state.rank, state.extent, key, False))
        loses_single_chunk = (
            layout.storage == CHUNKED and layout.index == H5D_CHUNK_IDX_SINGLE
            and 0 in [extent[axis] for axis in range(state.rank)]
            and H5Dget_storage_size(dataset.hid)
        )
        if loses_single_chunk and layout.filled_early and not layout.filters:
            # The file holds that chunk's address as a constant, which nothing can correct.
            raise RuntimeError(
                f"Unable to resize {describe(dataset.hid)} (libhdf5 would free the only chunk of a "
                "dataset that is allocated early, and go on using its place: delete the dataset, "
                "or create it with a larger maxshape)"
            )
        call_set_extent(guard, extent)
        if cuts:
            wait_for(ranks)  # a slow rank must not store a chunk over a quick rank's next write
        if loses_single_chunk:
            keep_single_chunk(guard, ranks, extent)
    return 0


cdef list cuts_through_chunks(DatasetState state, Layout layout, const int64_t *extent):
    """Return an index for each axis on which chunks are trimmed, of the parts that they lose."""
    cdef list cuts = []
    cdef int axis
    if 0 in state.shape or 0 in [extent[axis] for axis in range(state.rank)]:
        return cuts
    if any([extent[axis] > state.limit[axis] for axis in range(state.rank)]):
        return cuts  # libhdf5 will refuse this extent, and then no value may have been erased
    for axis in range(state.rank):
        if extent[axis] < state.extent[axis] and extent[axis] % layout.chunk[axis]:
            end = extent[axis] - extent[axis] % layout.chunk[axis] + layout.chunk[axis]
            cuts.append((slice(None),) * axis + (slice(extent[axis], end),))
    return cuts


cdef int wait_for(ParallelFile file) except -1:
    if file is not None:
        file.ranks.comm.Barrier()
    return 0


cdef int prepare_cut(Guard guard, ParallelFile ranks, Selection cut) except -1:
    """libhdf5 reads each chunk that it trims, fills its rest and stores it.

    Under MPI every rank does that at the same time, so one could read what another is storing. And
    with some filters each write needs the checks of `chunk_checks.pyx`. In both cases the fill
    values are written first, the usual way, so that libhdf5 stores just the bytes that are there
    already.
    """
    cdef hid_t dataset = guard.where.hid
    cdef Layout layout = guard.state.layout(dataset)
    cdef ObjectID space = take(ObjectID, check(H5Dget_space(dataset)))
    wait_for(ranks)  # for independent writes
    if layout.filters and (ranks is not None or may_give_up(layout)):
        if not varies_in_length(guard.state.known_element):
            write_fill_values(guard.where, layout, ranks, cut, space.hid)
            return wait_for(ranks)
    apply_selection(space.hid, cut, None)
    return check_before_write(guard, space.hid, NULL)


cdef int write_fill_values(
    ObjectID dataset, Layout layout, ParallelFile file, Selection cut, hid_t space
) except -1:
    cdef ObjectID dcpl = take(ObjectID, check(H5Dget_create_plist(dataset.hid)))
    cdef ObjectID stored = stored_type_of(dataset.hid), memory
    cdef hid_t dxpl = H5P_DEFAULT if file is None else file.transfer_list.hid
    rank, size = (0, 1) if file is None else (file.ranks.rank, file.ranks.size)
    fill = bytearray(H5Tget_size(stored.hid))
    H5Pget_fill_value(dcpl.hid, stored.hid, <char *>fill)  # if there is none, zeros are used
    placeholder = np.broadcast_to(0, cut.array_shape())
    blocks = split(cut, placeholder, layout.chunk, FILL_BYTES // len(fill))
    for turn in range(rank, len(blocks) + -len(blocks) % size, size):
        if turn >= len(blocks):
            move_nothing(dataset, dxpl, True)
            continue
        cut = blocks[turn][0]
        apply_selection(space, cut, None)
        memory, values = take(ObjectID, matching_space(cut, None)), fill * cut.size
        write_spaces(dataset, stored.hid, memory.hid, space, dxpl, <char *>values)
    return 0


cdef int keep_single_chunk(Guard guard, ParallelFile ranks, const int64_t *empty) except -1:
    """Give an emptied single-chunk dataset a chunk of fill values.

    The file would otherwise go on pointing at the freed chunk, whose space another object gets.
    Only storing a chunk updates that address.
    """
    cdef hid_t dataset = guard.where.hid
    cdef int64_t ones[MAX_RANK]
    cdef hsize_t origin[MAX_RANK]
    for axis in range(guard.state.rank):
        ones[axis], origin[axis] = 1, 0
    call_set_extent(guard, ones)
    wait_for(ranks)
    if ranks is None:  # under MPI, growing has stored it
        rewrite_element(guard, origin)
        flush_dataset(dataset)
    stored = bytearray(stored_size(dataset, origin))
    mask = read_stored(dataset, H5P_DEFAULT, origin, <char *>stored, len(stored))
    wait_for(ranks)
    call_set_extent(guard, empty)
    return write_stored(dataset, H5P_DEFAULT, origin, mask, <char *>stored, len(stored))
