"""Transfers through H5Dread and H5Dwrite: all that the engine cannot do, and its oracle."""

from h5bind._core.runtime.errors cimport check, check_as, check_at, describe
from h5bind._core.selection.hyperslabs cimport apply_selection, is_in_file_order
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.selection.splitting cimport split
from h5bind._core.storage.chunk_lengths cimport expect_any_chunks, expect_chunks_of
from h5bind._core.storage.coherence cimport after_data_change, before_library_read
from h5bind._core.storage.driver cimport before_change
from h5bind._core.storage.layout cimport CHUNKED, VIRTUAL, Layout
from h5bind._core.storage.states cimport state_of
from h5bind._core.storage.virtual_sources cimport Sources, sources_of
from h5bind._core.types.objects cimport pack, unpack, wire_for
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5D cimport H5Dget_space, H5Dread, H5Dwrite
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.H5S cimport H5S_ALL, H5Sclose, H5Screate_simple

cimport numpy as cnp

import numpy as np

from h5bind._core.runtime import plugins

cnp.import_array()

collective_call = None


cdef int read_spaces(
    hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl, void *data
) except -1:
    cdef int status
    cdef DatasetState state = state_of(dataset, "read")
    before_library_read(dataset)
    find_sources(state, dataset, file_space, True)
    missing = load_filters(state, dataset)
    if collective_call is not None:
        dxpl = collective_call.join()
    expect_chunks_of(state, dataset)
    try:
        with nogil:
            status = H5Dread(dataset, memory_type, memory_space, file_space, dxpl, data)
        return check_transfer(status, "read", dataset, missing)
    finally:
        expect_any_chunks()


cdef int write_spaces(
    hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl, void *data
) except -1:
    cdef int status
    cdef DatasetState state = state_of(dataset, "write to")
    before_change(dataset)
    before_library_read(dataset)
    find_sources(state, dataset, file_space, False)
    missing = load_filters(state, dataset)
    if collective_call is not None:
        dxpl = collective_call.join()
    expect_chunks_of(state, dataset)  # one that is written in part is read first
    try:
        with nogil:
            status = H5Dwrite(dataset, memory_type, memory_space, file_space, dxpl, data)
        check_transfer(status, "write to", dataset, missing)
    finally:
        expect_any_chunks()
        after_data_change(state, dataset)
    return before_change(dataset)


cdef int find_sources(DatasetState state, hid_t dataset, hid_t file_space, bint warns) except -1:
    """Give a virtual dataset the filters of the sources that a transfer needs."""
    cdef Layout layout = state.layout(dataset)
    if layout.storage != VIRTUAL:
        return 0
    if layout.sources is None:
        layout.sources = sources_of(dataset, state.file.descriptor)
        layout.filters = (<Sources>layout.sources).filters
    return (<Sources>layout.sources).find(dataset, file_space, warns)


cdef list load_filters(DatasetState state, hid_t dataset):
    """Return those that are not to be had, which only matters if a chunk really needs them."""
    return [entry for entry in state.layout(dataset).filters if not plugins.ensure_filter(entry[0])]


cdef int check_transfer(int status, str action, hid_t dataset, list missing) except -1:
    try:
        return check_as(status, OSError, action, dataset, None)
    except OSError as error:
        if not missing or error.errno:
            raise
        reason = plugins.missing_filter_message(*missing[0])
        explained = OSError(f"Unable to {action} {describe(dataset)}: {reason}")
        explained.hdf5_stack = getattr(error, "hdf5_stack", ())
    raise explained


cdef int transfer(
    DatasetState state, hid_t dataset, Element element, Selection selection, list indices,
    cnp.ndarray array, tuple text, bint writing
) except -1:
    """Move a C-contiguous array that is in the order of the file."""
    cdef hid_t memory_space = H5S_ALL, file_space = H5S_ALL
    try:
        # Where libhdf5 may know a newer extent than the array was made for, it is spelled out.
        if not selection.is_everything(state.extent) or (selection.rank and state.extent_floats):
            file_space = check_at(H5Dget_space(dataset), dataset, None)
            apply_selection(file_space, selection, indices)
            memory_space = matching_space(selection, indices)
        if writing:
            return write_elements(dataset, element, memory_space, file_space, H5P_DEFAULT, array)
        return read_elements(dataset, element, memory_space, file_space, H5P_DEFAULT, array, text)
    finally:
        if memory_space != H5S_ALL:
            H5Sclose(memory_space)
        if file_space != H5S_ALL:
            H5Sclose(file_space)


cdef hid_t matching_space(Selection selection, list indices) except -1:
    """libhdf5 is far quicker when the memory's dataspace has the rank of the file's."""
    cdef hsize_t dims[MAX_RANK]
    cdef int axis
    if selection.points is not None:
        dims[0] = selection.size
        return check(H5Screate_simple(1, dims, NULL))
    for axis in range(selection.rank):
        dims[axis] = selection.axes[axis].count
        if indices is not None and indices[axis] is not None:
            dims[axis] = len(indices[axis])
    return check(H5Screate_simple(selection.rank, dims, NULL))


cdef int read_elements(
    hid_t dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, tuple text
) except -1:
    cdef cnp.ndarray wire = wire_for(element, array)
    read_spaces(dataset, element.memory_type, memory_space, file_space, dxpl, wire.data)
    return unpack(element, wire, array, text, dataset)


cdef int write_elements(
    hid_t dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array
) except -1:
    keep_alive = []
    cdef cnp.ndarray wire = pack(element, array, keep_alive)
    return write_spaces(dataset, element.memory_type, memory_space, file_space, dxpl, wire.data)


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


cdef int read_with_library(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1:
    try:
        return read_ordered(state, dataset, element, selection, array, text)
    except OSError as error:
        name_damaged_chunk(state, dataset, element, selection, array, error)
        raise


cdef int read_ordered(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1:
    if is_in_file_order(selection):
        return transfer(state, dataset, element, selection, selection.indices, array, text, False)
    view = in_file_axes(selection, array)
    cdef list indices = [None] * selection.rank, repeats = []
    shape = list(view.shape)
    for axis in range(selection.rank):
        if selection.index_array(axis) is not None:
            indices[axis], inverse = np.unique(selection.indices[axis], return_inverse=True)
            shape[axis] = len(indices[axis])
            repeats.append((axis, inverse))
    ordered = np.zeros(shape, array.dtype)
    transfer(state, dataset, element, selection, indices, ordered, text, False)
    for axis, inverse in repeats:
        ordered = ordered.take(inverse, axis)
    view[...] = ordered
    return 0


cdef int write_with_library(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array
) except -1:
    if is_in_file_order(selection):
        return transfer(state, dataset, element, selection, selection.indices, array, None, True)
    ordered = in_file_axes(selection, array)
    cdef list indices = [None] * selection.rank
    for axis in range(selection.rank):
        if selection.index_array(axis) is not None:
            # Of equal indices the last wins.
            indices[axis], from_end = np.unique(selection.indices[axis][::-1], return_index=True)
            ordered = ordered.take(selection.axes[axis].count - 1 - from_end, axis)
    ordered = np.ascontiguousarray(ordered)
    return transfer(state, dataset, element, selection, indices, ordered, None, True)


cdef int name_damaged_chunk(
    DatasetState state, hid_t dataset, Element element, Selection selection, array, error
) except -1:
    """libhdf5 does not say which chunk a filter failed on, so halve the read until one is left."""
    cdef Layout layout = state.layout(dataset)
    cdef Selection part
    cdef int axis
    if layout.storage != CHUNKED or error.errno or load_filters(state, dataset):
        return 0
    while True:
        halves = split(selection, array, layout.chunk, (selection.size + 1) // 2)
        if len(halves) == 1:
            break
        for part, view in halves:
            try:
                read_ordered(state, dataset, element, part, np.zeros_like(view, order="C"), None)
            except OSError:
                selection, array = part, view
                break
        else:
            return 0
    origin = []
    for axis in range(selection.rank):
        if selection.points is not None:
            first = selection.points[0, axis]
        elif selection.index_array(axis) is not None:
            first = selection.indices[axis][0]
        else:
            first = selection.axes[axis].start
        origin.append(int(first - first % layout.chunk[axis]))
    error.args = (f"{error}: the chunk at {tuple(origin)} is damaged",)
    return 0
