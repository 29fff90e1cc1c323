"""Writing a dataset by index: select, make an array, follow the route."""

from h5bind._core.routes cimport transfer_parts as parts
from h5bind._core.routes cimport virtual_route
from h5bind._core.routes.choice cimport BY_ENGINE, BY_MPI, BY_SOURCES, Way, route_of
from h5bind._core.routes.engine_write cimport write_with_engine
from h5bind._core.routes.library_route cimport write_with_library
from h5bind._core.routes.mpi_route cimport write_in_parallel
from h5bind._core.routes.reading cimport read_into
from h5bind._core.routes.transfer_parts cimport (
    fields_for,
    in_blocks,
    in_parts,
    is_ready,
    lacks_inner_fields,
    needs_parts,
)
from h5bind._core.runtime.errors cimport add_subject, describe
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport Selection, parse, plain_index
from h5bind._core.storage.chunk_cache cimport give_way, learn_limit
from h5bind._core.storage.guards cimport writing
from h5bind._core.storage.layout cimport VIRTUAL
from h5bind._core.storage.live_maps cimport may_overlap
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport array_for_writing, broadcast, cast, new_array
from h5bind._core.types.conversion cimport assign, converted
from h5bind._core.types.elements cimport PLAIN, Element, is_same_dtype
from h5bind._core.types.losses cimport check_scale_offset, check_write, computed_value
from h5bind._core.types.references cimport RegionReference
from h5bind._core.types.scale_offset cimport clear_of_fill_value
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5Z cimport H5Z_FILTER_SCALEOFFSET

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    bint PyDataType_REFCHK(cnp.dtype)  # whether it holds objects


def write(ObjectID dataset not None, key, value, bint orthogonal=False):
    """Do `dataset[key] = value`."""
    write_at(dataset, key, value, orthogonal)


def set_item(self, args, val):
    """`Dataset.__setitem__` itself: a Python method around it would add a tenth to a row's time."""
    if type(args) is not RegionReference:
        write_at(<ObjectID?>self._id, args, val, False)
        return
    key, orthogonal = self._region_index(args)
    if key is not None:
        write_at(<ObjectID?>self._id, key, val, orthogonal)


cdef int write_at(ObjectID dataset, key, value, bint orthogonal) except -1:
    try:
        return write_value(dataset, plain_index(key), value, orthogonal)
    except parts.BAD_ARGUMENT as error:
        with lock:
            add_subject(error, dataset.hid, None)
        raise


cdef int write_value(ObjectID dataset, key, value, bint orthogonal) except -1:
    cdef DatasetState state
    cdef Element element
    cdef Selection selection
    cdef tuple shape
    cdef list filters
    lock.enter()
    try:
        state = state_of(dataset.hid, "write to")
        selection = select(state, dataset, key, orthogonal)
        element, shape = state.element(dataset.hid), state.shape
        filters = state.layout(dataset.hid).filters
    finally:
        lock.leave()

    # Without the lock, since this may run any code for any time: a dask array computes in threads.
    if not cnp.PyArray_CheckExact(value) or PyDataType_REFCHK((<cnp.ndarray>value).descr):
        value = computed_value(value, element.base, dataset.hid, None)
    cdef Element receiver = element  # of the value as it was given
    cdef bint is_bare = False  # whether it is for one field, and comes without a record around it
    cdef cnp.ndarray given, values
    if selection.fields is None:
        given = array_for_writing(value, element.base, selection.result_shape())
    else:
        if element.members is None:
            raise TypeError("Illegal slicing argument (not a compound dataset)")
        with lock:
            element = element.subset(selection.fields)
        given = field_values(value, element, selection.result_shape())
        receiver, value = chosen_fields(value, element)
        is_bare = receiver is not element
    if element.members is not None and not is_same_dtype(given.descr, element.base):
        if given.dtype.names:
            with lock:
                element = element.shared_with(given.dtype)  # the others keep what they hold
    values = fitted(given, selection, element)
    cdef bint has_warned = (
        selection.size and check_write(value, receiver, is_bare, dataset.hid, None)
    )
    for number, _, parameters in filters:
        if number == H5Z_FILTER_SCALEOFFSET and selection.size:
            if not has_warned:
                check_scale_offset(values, element.base, parameters, dataset.hid)
            given = clear_of_fill_value(given, element.base, parameters)
            values = fitted(given, selection, element)

    lock.enter()
    try:
        state = state_of(dataset.hid, "write to")
        if state.shape is not shape and state.shape != shape:  # another thread has resized it
            selection = select(state, dataset, key, orthogonal)
            values = fitted(given, selection, element)
        if may_overlap(state, dataset.hid, given):
            values = fitted(given.copy(), selection, element)
        return write_selection(state, dataset, element, selection, values)
    finally:
        lock.leave()


cdef Selection select(DatasetState state, ObjectID dataset, key, bint orthogonal):
    if state.shape is None:
        raise OSError(
            f"Unable to write to {describe(dataset.hid)}: it is Empty, so it has no elements"
        )
    return parse(state.rank, state.extent, key, orthogonal)


cdef cnp.ndarray fitted(cnp.ndarray values, Selection selection, Element element):
    """Return the values in the shape of the array that is transferred."""
    cdef tuple shape = selection.result_shape()
    if selection.points is not None and not element.shape and values.size == selection.size:
        values = values.reshape(shape)
    values = broadcast(values, shape, element)
    if selection.final_shape is not None:
        values = values.reshape(selection.array_shape() + element.shape)
    if selection.size and (element.form != PLAIN or values.descr.kind in b"OUT"):
        if not lacks_inner_fields(values.dtype, element):
            # Before any writing, since a single value may be refused.
            return converted(values, element)
    return values


cdef cnp.ndarray field_values(value, Element element, tuple shape):
    """Return values for some fields as a structured array; those of one field may come bare."""
    if len(element.members) > 1 or is_record_of(value, element):
        return array_for_writing(value, element.dtype, shape)
    (name, member), = element.members.items()
    cdef Element field = member
    if field.base.kind == "O":
        bare = array_for_writing(value, field.base, shape)
    else:
        bare = cast(value, field.base)
    leading = (<object>bare).shape[:max(bare.ndim - len(field.shape), 0)]
    values = np.empty(leading, element.dtype)
    values[name] = bare
    return values


cdef tuple chosen_fields(value, Element element):
    """Return the element that takes a value for some fields, and the part of it that is meant."""
    if is_record_of(value, element):
        if isinstance(value, np.void):
            return element, value
        return element, value[[name for name in element.members if name in value.dtype.names]]
    return element if len(element.members) > 1 else next(iter(element.members.values())), value


cdef bint is_record_of(value, Element element) except -1:
    """Whether a value is a record around the chosen fields, and not the bare value of one."""
    if not isinstance(value, (np.ndarray, np.void)):
        return False
    names = value.dtype.names or ()
    if isinstance(value, np.void) and len(names) != len(element.members):
        return False  # one record is cast whole, by position
    return any([name in element.members for name in names])


cdef int write_selection(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray values
) except -1:
    cdef size_t freed
    if selection.size == 0:
        with writing(dataset, "write to"):  # which may still be refused
            return 0
    try:
        return write_from(state, dataset, element, selection, values)
    except MemoryError:
        freed = give_way()
        if not freed:
            raise
    write_from(state, dataset, element, selection, values)
    return learn_limit(freed)


cdef int write_from(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray values
) except -1:
    cdef Selection part
    cdef Way way = route_of(state, dataset.hid).writes
    if way == BY_MPI and write_in_parallel(state, dataset, element, selection, values):
        return 0
    if needs_parts(state, element, selection):
        for part, view in in_parts(element, selection, values):
            write_from(state, dataset, element, part, view)
        return 0
    if cnp.PyDataType_HASFIELDS(element.base) and must_merge(state, dataset.hid, element, values):
        return merge_fields(state, dataset, element, selection, values)
    if element.members is not None and len(element.members) == len(state.known_element.members):
        element = state.known_element  # all fields, perhaps in another order
    if way == BY_SOURCES and virtual_route.takes(values, element):
        outcome = virtual_route.write_virtual(state, dataset, selection, values, write_from)
        if outcome == virtual_route.DONE:
            return 0
    if not is_ready(values, element, way == BY_ENGINE):
        for part, view in in_blocks(state.layout(dataset.hid), selection, values):
            write_from(state, dataset, element, part, converted(view, element))
        return 0
    if way == BY_ENGINE:
        parts.engine_transfers += 1
        return write_with_engine(dataset, selection, values)
    parts.library_transfers += 1
    return write_with_library(dataset, element, selection, values)


cdef bint must_merge(
    DatasetState state, hid_t dataset, Element element, cnp.ndarray values
) except -1:
    """Whether the values are for some fields only, and h5bind must preserve the others.

    Records with variable-length data are left to libhdf5, which need not store that data again; but
    not in a virtual dataset, where it would fill the other fields with garbage. Under MPI nothing
    is merged, since ranks may write different fields.
    """
    cdef Element whole = state.element(dataset)
    if not is_same_dtype(values.descr, element.base):
        if lacks_inner_fields(values.dtype, element):
            return True
    if element.members is None:
        return False
    if len(element.members) == len(whole.members) or state.file.is_parallel:
        return False
    return whole.verbatim or state.layout(dataset).storage == VIRTUAL


cdef int merge_fields(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray values
) except -1:
    cdef Element whole = state.element(dataset.hid)
    cdef Selection part
    cdef cnp.ndarray records
    for part, view in in_blocks(state.layout(dataset.hid), selection, values):
        records = new_array(part.ndim, part.dims, whole.dtype, True)
        while not read_into(state, dataset, whole, part, records, None, False):
            state = state_of(dataset.hid, "write to")  # after a signal's handler
        assign(records, fields_for(view, element))
        write_from(state, dataset, whole, part, records)
    return 0
