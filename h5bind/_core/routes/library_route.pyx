"""Transfers through H5Dread and H5Dwrite: for what the engine cannot do, and to test it."""

from h5bind._core.routes.chunk_checks cimport Values, check_before_read, check_before_write
from h5bind._core.routes.external_files cimport warn_if_short
from h5bind._core.routes.first_write cimport allocate
from h5bind._core.routes.library_calls cimport call_read, call_write
from h5bind._core.runtime.errors cimport check_at, describe
from h5bind._core.runtime.identifiers cimport take
from h5bind._core.selection.hyperslabs cimport (
    apply_selection,
    in_file_axes,
    is_in_file_order,
    matching_space,
    select_as_slabs,
)
from h5bind._core.selection.indices cimport MAX_RANK, sort_points
from h5bind._core.selection.splitting cimport split
from h5bind._core.storage.chunk_io cimport stored_size
from h5bind._core.storage.guards cimport Guard, changing_data, looking, missing_filters
from h5bind._core.storage.layout cimport (
    CHUNKED,
    EXTERNAL,
    UNALLOCATED,
    VIRTUAL,
    Layout,
    has_checksums,
)
from h5bind._core.storage.live_files cimport forget_old_heap
from h5bind._core.storage.short_references cimport require_references_intact
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.storage.virtual_sources cimport Sources, refusal_of_raw_files, sources_of
from h5bind._core.types.elements cimport PLAIN, RAGGED, STRING
from h5bind._core.types.objects cimport must_go_alone, pack, unpack, wire_for
from h5bind._libhdf5.H5 cimport haddr_t, hsize_t
from h5bind._libhdf5.H5D cimport H5Dget_space
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.H5S cimport (
    H5S_ALL,
    H5S_SEL_POINTS,
    H5Sclose,
    H5Sget_select_npoints,
    H5Sget_select_type,
)
from h5bind._libhdf5.H5T cimport H5T_REFERENCE, H5Tdetect_class, H5Tequal

cimport numpy as cnp

import math

import numpy as np

cnp.import_array()

cdef enum:
    MAX_PREPARED_DEPTH = 16  # of virtual datasets whose sources are virtual too


cdef int read_spaces(
    ObjectID dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl,
    void *data, call=None
) except -1:
    cdef Guard guard = looking(dataset, "read")
    with guard:
        prepare_read(guard, memory_type, file_space, 0)
        if guard.state.known_element.form != PLAIN:
            forget_old_heap(dataset.hid)
        if call is not None:
            dxpl = call.join()
        call_read(guard, memory_type, memory_space, file_space, dxpl, data)
        if guard.state.sources is not None:
            (<Sources>guard.state.sources).require_descriptors(dataset.hid)
        return 0


cdef int write_spaces(
    ObjectID dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl,
    void *data, call=None
) except -1:
    cdef Guard guard = changing_data(dataset, "write to")
    cdef Values values = Values(memory_type, memory_space, file_space, data)
    with guard:
        prepare_write(guard, memory_type, file_space, &values, 0)
        if call is not None:
            dxpl = call.join()
        return call_write(guard, memory_type, memory_space, file_space, dxpl, data)


cdef int check_references(Guard guard, hid_t memory_type, hid_t space) except -1:
    if guard.state.file.address_size == sizeof(haddr_t):
        return 0
    count = math.prod(guard.state.shape or ()) if space == H5S_ALL else H5Sget_select_npoints(space)
    return require_references_intact(guard.where.hid, memory_type, count)


cdef int prepare_read(Guard guard, hid_t memory_type, hid_t space, int depth) except -1:
    cdef hid_t dataset = guard.where.hid
    cdef Sources sources
    check_references(guard, memory_type, space)
    storage = guard.state.layout(dataset).storage
    if storage == CHUNKED:
        return check_before_read(guard, space)
    if storage == EXTERNAL:
        if guard.state.file.is_remote():
            raise refusal_of_raw_files(dataset)
        return warn_if_short(guard.state, dataset, space)
    if storage == VIRTUAL and depth < MAX_PREPARED_DEPTH:
        sources = sources_of(guard.state, dataset)
        sources.find(dataset, space, depth == 0)
        if has_checksums(sources.filters) or H5Tdetect_class(memory_type, H5T_REFERENCE) > 0:
            prepare_sources(guard, memory_type, space, False, NULL, depth)
    return 0


cdef int prepare_write(
    Guard guard, hid_t memory_type, hid_t space, const Values *values, int depth
) except -1:
    cdef hid_t dataset = guard.where.hid
    check_references(guard, memory_type, space)
    storage = guard.state.layout(dataset).storage
    if storage == CHUNKED:
        return check_before_write(guard, space, values)
    if storage == UNALLOCATED and (values == NULL or not is_whole_write(guard, values)):
        return allocate(guard)
    if storage == VIRTUAL and depth < MAX_PREPARED_DEPTH:
        if has_variable_length(guard.state.known_element):
            raise OSError(
                f"Unable to write to {describe(dataset)} (values of variable length crash libhdf5 "
                "on their way through a virtual dataset: write to its source)"
            )
        sources_of(guard.state, dataset).find(dataset, space, False)
        prepare_sources(guard, memory_type, space, True, values, depth)
    return 0


cdef bint has_variable_length(Element element) except -1:
    if element.members is not None:
        return any([has_variable_length(member) for member in element.members.values()])
    if element.form in (STRING, RAGGED):
        return True
    return element.inner is not None and has_variable_length(element.inner)


cdef int prepare_sources(
    Guard guard, hid_t memory_type, hid_t space, bint writes, const Values *values, int depth
) except -1:
    """Check a virtual dataset's sources, since libhdf5 is about to use them without guards."""
    cdef ObjectID source, in_file, in_memory
    cdef Guard inner
    cdef Values share
    cdef Sources sources = <Sources>guard.state.sources
    cdef hid_t memory = -1 if values == NULL else values.memory_space
    for source, in_file, in_memory in sources.open_touched(guard.where.hid, space, memory):
        inner = changing_data(source, "write to") if writes else looking(source, "read")
        try:
            with inner:
                if not writes:
                    prepare_read(inner, memory_type, in_file.hid, depth + 1)
                elif in_memory is None:
                    prepare_write(inner, memory_type, in_file.hid, NULL, depth + 1)
                else:
                    share = Values(values.memory_type, in_memory.hid, in_file.hid, values.data)
                    prepare_write(inner, memory_type, in_file.hid, &share, depth + 1)
        finally:
            source.close()
    return 0


cdef bint is_whole_write(Guard guard, const Values *values) except -1:
    """Whether a write leaves out no element and no field, or else nothing at all is written."""
    cdef Element element = guard.state.known_element
    if values.file_space != H5S_ALL:
        count = H5Sget_select_npoints(values.file_space)
        if count < math.prod(guard.state.shape or ()):
            return count == 0
        if H5Sget_select_type(values.file_space) == H5S_SEL_POINTS:  # they may repeat
            return False
    return element.members is None or H5Tequal(values.memory_type, element.memory_type) > 0


cdef int transfer(
    ObjectID dataset, Element element, Selection selection, list indices, cnp.ndarray array,
    tuple text, bint writes, call
) except -1:
    """Move a C-contiguous array that is in the order of the file."""
    cdef DatasetState state = state_of(dataset.hid, "use")
    cdef hid_t memory = H5S_ALL, space = H5S_ALL
    cdef bint is_virtual = state.layout(dataset.hid).storage == VIRTUAL
    if selection.points is not None and is_virtual:
        return transfer_virtual_points(dataset, element, selection, array, text, writes, call)
    try:
        # The selection is spelled out, in place of H5S_ALL, if libhdf5 may know a newer extent than
        # the array was made for, or if a source may have grown.
        may_be_outdated = selection.rank and (state.extent_floats or is_virtual)
        if may_be_outdated or not selection.is_everything(state.extent):
            space = check_at(H5Dget_space(dataset.hid), dataset.hid, None)
            apply_selection(space, selection, indices)
            memory = matching_space(selection, indices)
        if writes:
            return write_elements(dataset, element, memory, space, H5P_DEFAULT, array, call)
        return read_elements(dataset, element, memory, space, H5P_DEFAULT, array, text, call)
    finally:
        if memory != H5S_ALL:
            H5Sclose(memory)
        if space != H5S_ALL:
            H5Sclose(space)


cdef int transfer_virtual_points(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, tuple text,
    bint writes, call
) except -1:
    """Use hyperslabs, since libhdf5 refuses or crashes on some points of a virtual dataset."""
    cdef Selection ordered = selection.copy()
    last, inverse = sort_points(ordered, state_of(dataset.hid, "use").shape)
    cdef ObjectID space = take(ObjectID, check_at(H5Dget_space(dataset.hid), dataset.hid, None))
    cdef ObjectID line = take(ObjectID, matching_space(ordered, None))
    select_as_slabs(space.hid, ordered.points)
    flat = array.reshape((selection.size,) + element.shape)
    if writes:
        return write_elements(dataset, element, line.hid, space.hid, H5P_DEFAULT, flat[last], call)
    values = np.zeros(ordered.size, element.dtype)
    read_elements(dataset, element, line.hid, space.hid, H5P_DEFAULT, values, text, call)
    flat[...] = values[inverse]
    return 0


cdef int read_elements(
    ObjectID dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, tuple text, call=None
) except -1:
    cdef cnp.ndarray wire = wire_for(element, array)
    read_spaces(dataset, element.memory_type, memory_space, file_space, dxpl, wire.data, call)
    return unpack(element, wire, array, text, dataset.hid)


cdef int write_elements(
    ObjectID dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, call=None
) except -1:
    keep_alive = []
    cdef cnp.ndarray wire = pack(element, array, keep_alive)
    cdef hid_t memory_type = element.memory_type
    return write_spaces(dataset, memory_type, memory_space, file_space, dxpl, wire.data, call)


cdef int read_with_library(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, tuple text, call=None
) except -1:
    try:
        return read_ordered(dataset, element, selection, array, text, call)
    except OSError as error:
        if hasattr(error, "hdf5_stack") and not error.errno:
            name_damaged_chunk(dataset, element, selection, array, error)
        raise


cdef int read_ordered(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, tuple text, call
) except -1:
    if is_in_file_order(selection):
        return transfer(dataset, element, selection, selection.indices, array, text, False, call)
    view = in_file_axes(selection, array)
    cdef list indices = [None] * selection.rank, repeats = []
    shape = list(view.shape)
    for axis in range(selection.rank):
        if selection.index_array(axis) is not None:
            indices[axis], inverse = np.unique(selection.indices[axis], return_inverse=True)
            shape[axis] = len(indices[axis])
            repeats.append((axis, inverse))
    ordered = np.zeros(shape, array.dtype)
    transfer(dataset, element, selection, indices, ordered, text, False, call)
    for axis, inverse in repeats:
        ordered = ordered.take(inverse, axis)
    view[...] = ordered
    return 0


cdef int write_with_library(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, call=None
) except -1:
    if selection.size > 1 and must_go_alone(element):
        for part, view in split(selection, array, NULL, 1):
            write_with_library(dataset, element, part, np.ascontiguousarray(view), call)
        return 0
    if is_in_file_order(selection):
        return transfer(dataset, element, selection, selection.indices, array, None, True, call)
    ordered = in_file_axes(selection, array)
    cdef list indices = [None] * selection.rank
    for axis in range(selection.rank):
        if selection.index_array(axis) is not None:
            # Of equal indices the last wins.
            indices[axis], from_end = np.unique(selection.indices[axis][::-1], return_index=True)
            ordered = ordered.take(selection.axes[axis].count - 1 - from_end, axis)
    ordered = np.ascontiguousarray(ordered)
    return transfer(dataset, element, selection, indices, ordered, None, True, call)


cdef int name_damaged_chunk(
    ObjectID dataset, Element element, Selection selection, array, error
) except -1:
    """libhdf5 does not say which chunk a filter failed on, so halve the read until one is left."""
    cdef Layout layout = state_of(dataset.hid, "read").layout(dataset.hid)
    cdef Selection part
    cdef int axis
    cdef hsize_t origin[MAX_RANK]
    if layout.storage != CHUNKED or missing_filters(layout.filters):
        return 0
    while True:
        halves = split(selection, array, layout.chunk, (selection.size + 1) // 2)
        if len(halves) == 1:
            break
        for part, view in halves:
            try:
                read_ordered(dataset, element, part, np.zeros_like(view, order="C"), None, None)
            except OSError:
                selection, array = part, view
                break
        else:
            return 0
    for axis in range(selection.rank):
        if selection.points is not None:
            first = selection.points[0, axis]
        elif selection.index_array(axis) is not None:
            first = selection.indices[axis][0]
        else:
            first = selection.axes[axis].start
        origin[axis] = first - first % layout.chunk[axis]
    with looking(dataset, "read"):
        if stored_size(dataset.hid, origin):
            place = tuple([origin[axis] for axis in range(selection.rank)])
            error.args = (f"{error}: the chunk at {place} is damaged",)
    return 0
