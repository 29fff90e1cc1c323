"""Transfers for the low-level API, where the caller brings the array, the spaces and the type.

libhdf5 gets the array itself if it can convert between the two types. Otherwise, as for Python
objects, values go by way of the stored type's own dtype.
"""

from h5bind._core.routes.attributes cimport attribute_element, read_all, write_all, write_wire
from h5bind._core.routes.library_calls cimport stored_type_of
from h5bind._core.routes.library_route cimport (
    read_elements,
    read_spaces,
    write_elements,
    write_spaces,
)
from h5bind._core.runtime.errors cimport check, check_as, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.layout cimport VIRTUAL
from h5bind._core.storage.live_maps cimport may_overlap
from h5bind._core.storage.short_references cimport require_references_intact
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport array_for_writing, with_finished_rows
from h5bind._core.types.conversion cimport assign, converted
from h5bind._core.types.datatypes cimport create_type
from h5bind._core.types.elements cimport Element, element_of
from h5bind._core.types.lazy_values cimport computed
from h5bind._core.types.objects cimport pack, unpack, wire_for
from h5bind._libhdf5 cimport H5A, H5D, H5P, H5S, H5T
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5S cimport H5S_ALL

cimport numpy as cnp

import math

import numpy as np

from h5bind._core.types.quoting import quoted

cnp.import_array()


cdef cnp.ndarray checked(array, bint writable):
    if not cnp.PyArray_Check(array):
        raise TypeError(f"Expected a NumPy array, not {type(array).__name__}")
    if not cnp.PyArray_IS_C_CONTIGUOUS(array):
        raise TypeError("Array must be C-contiguous")
    if writable and not cnp.PyArray_ISWRITEABLE(array):
        raise TypeError("Array must be writable")
    return np.asarray(array)


cdef cnp.ndarray finished(cnp.ndarray array, ObjectID target):
    """Return an array whose objects can be stored without running the user's code."""
    if array.dtype.hasobject:
        array = with_finished_rows(computed(array), target.dtype.base)
    return array


cdef ObjectID direct_type(cnp.ndarray array, hid_t given, hid_t stored, bint writing):
    """Return the type in which libhdf5 can be handed the array itself, or None."""
    if array.dtype.hasobject or array.dtype.kind == "U":
        return None
    cdef ObjectID memory = take(
        ObjectID, check(H5T.H5Tcopy(given)) if given else create_type(array.dtype, False)
    )
    cdef hid_t source = memory.hid if writing else stored
    cdef hid_t target = stored if writing else memory.hid
    if H5T.H5Tcompiler_conv(source, target) < 0:
        return None
    if holds_pointers(memory.hid):
        raise TypeError("Variable-length values need an array of objects")
    return memory


cdef bint holds_pointers(hid_t datatype) except -1:
    cdef int kind = check(H5T.H5Tget_class(datatype))
    if kind == H5T.H5T_REFERENCE:
        return H5T.H5Tget_size(datatype) > 12
    if kind == H5T.H5T_ARRAY:
        return holds_pointers((<ObjectID>take(ObjectID, check(H5T.H5Tget_super(datatype)))).hid)
    if kind != H5T.H5T_COMPOUND:
        return kind == H5T.H5T_VLEN or (kind == H5T.H5T_STRING and H5T.H5Tis_variable_str(datatype))
    for index in range(check(H5T.H5Tget_nmembers(datatype))):
        member = take(ObjectID, check(H5T.H5Tget_member_type(datatype, index)))
        if holds_pointers((<ObjectID>member).hid):
            return True
    return False


cdef object reach(hid_t space):
    """Return how many elements a buffer needs for what a dataspace selects."""
    cdef hsize_t dims[MAX_RANK]
    cdef hsize_t first[MAX_RANK]
    cdef hsize_t last[MAX_RANK]
    cdef int rank = check(H5S.H5Sget_simple_extent_dims(space, dims, NULL))
    count = check(H5S.H5Sget_select_npoints(space))
    if count == 0 or rank == 0:
        return count
    if not check(H5S.H5Sselect_valid(space)):
        raise OSError("The selection, with its offset, is not within the extent of its dataspace")
    check(H5S.H5Sget_select_bounds(space, first, last))
    position = 0
    for axis in range(rank):
        position = position * <object>dims[axis] + <object>last[axis]
    return position + 1


cdef int check_room(available, hid_t space) except -1:
    needed = reach(space)
    if available < needed:
        raise TypeError(f"The array has room for {available} elements, but {needed} are needed")
    return 0


cdef object flattened(cnp.ndarray array, Element element):
    if array.size % math.prod(element.shape):
        raise TypeError(f"The array does not hold whole elements of the shape {element.shape}")
    return array.reshape((array.size // math.prod(element.shape),) + element.shape)


cdef object selected_positions(hid_t space):
    if H5S.H5Sget_select_type(space) == H5S.H5S_SEL_ALL:
        return slice(reach(space))
    cdef cnp.ndarray every = np.arange(reach(space), dtype=np.int64)
    cdef cnp.ndarray chosen = np.empty(check(H5S.H5Sget_select_npoints(space)), np.int64)
    if chosen.size:
        check(H5D.H5Dgather(
            space, every.data, H5T.H5T_NATIVE_INT64, chosen.nbytes, chosen.data, NULL, NULL
        ))
    return chosen


cdef int transfer_dataset(
    ObjectID dataset, hid_t memory_space, hid_t file_space, cnp.ndarray array, hid_t memory_type,
    hid_t dxpl, bint writing
) except -1:
    cdef DatasetState state = state_of(dataset.hid, "write to" if writing else "read")
    if may_overlap(state, dataset.hid, array):
        apart = array.copy()
        transfer_dataset(dataset, memory_space, file_space, apart, memory_type, dxpl, writing)
        return 0 if writing else assign(array, apart)
    cdef ObjectID stored = stored_type_of(dataset.hid)
    cdef ObjectID whole = take(ObjectID, check_at(H5D.H5Dget_space(dataset.hid), dataset.hid, None))
    # Through a virtual dataset, libhdf5 would fill the fields that are left out with garbage.
    cdef bint writes_records = writing and array.dtype.names is not None
    cdef bint merges = writes_records and state.layout(dataset.hid).storage == VIRTUAL
    cdef ObjectID direct = None if merges else direct_type(array, memory_type, stored.hid, writing)
    if memory_space == H5S_ALL:
        memory_space = whole.hid if file_space == H5S_ALL else file_space
    if direct is not None:
        check_room(array.nbytes // H5T.H5Tget_size(direct.hid), memory_space)
        if writing:
            return write_spaces(dataset, direct.hid, memory_space, file_space, dxpl, array.data)
        return read_spaces(dataset, direct.hid, memory_space, file_space, dxpl, array.data)

    cdef Element element = state.element(dataset.hid)
    if element.members is not None and array.dtype.names is not None and not merges:
        element = element.shared_with(array.dtype)
    flat = flattened(array, element)
    check_room(len(flat), memory_space)
    positions = selected_positions(memory_space)
    chosen = flat[positions]
    cdef hsize_t count = len(chosen)
    cdef ObjectID line = take(ObjectID, check(H5S.H5Screate_simple(1, &count, NULL)))
    values = np.zeros(count, element.dtype)
    if merges or not writing:
        read_elements(dataset, element, line.hid, file_space, dxpl, values, None)
    if writing:
        assign(values, chosen)
        return write_elements(dataset, element, line.hid, file_space, dxpl, values)
    assign(chosen, values)
    flat[positions] = chosen
    return 0


cdef int read_dataset(
    ObjectID dataset, hid_t memory_space, hid_t file_space, object array, hid_t memory_type,
    hid_t dxpl
) except -1:
    array = checked(array, True)
    return transfer_dataset(dataset, memory_space, file_space, array, memory_type, dxpl, False)


cdef int write_dataset(
    ObjectID dataset, hid_t memory_space, hid_t file_space, object array, hid_t memory_type,
    hid_t dxpl
) except -1:
    array = finished(checked(array, False), dataset)
    with lock:
        return transfer_dataset(dataset, memory_space, file_space, array, memory_type, dxpl, True)


cdef int transfer_attribute(
    ObjectID handle, cnp.ndarray array, hid_t memory_type, bint writing
) except -1:
    cdef hid_t attribute = handle.hid
    cdef ObjectID stored = take(ObjectID, check_at(H5A.H5Aget_type(attribute), attribute, None))
    cdef ObjectID space = take(ObjectID, check_at(H5A.H5Aget_space(attribute), attribute, None))
    cdef ObjectID direct = direct_type(array, memory_type, stored.hid, writing)
    if direct is not None:
        check_room(array.nbytes // H5T.H5Tget_size(direct.hid), space.hid)
        require_references_intact(attribute, direct.hid, H5S.H5Sget_select_npoints(space.hid))
        if writing:
            return write_wire(handle, direct.hid, array.data)
        status = H5A.H5Aread(attribute, direct.hid, array.data)
        return check_as(status, OSError, "read an attribute of", attribute, None)

    cdef Element element = attribute_element(attribute)
    flat = flattened(array, element)
    check_room(len(flat), space.hid)
    flat = flat[:reach(space.hid)]
    if len(flat) == 0:
        return 0
    if writing:
        return write_all(handle, element, converted(flat, element))
    return assign(flat, read_all(attribute, element, None).reshape(flat.shape))


cdef int read_attribute(ObjectID attribute, object array, hid_t memory_type) except -1:
    return transfer_attribute(attribute, checked(array, True), memory_type, False)


cdef int write_attribute(ObjectID attribute, object array, hid_t memory_type) except -1:
    array = finished(checked(array, False), attribute)
    with lock:
        return transfer_attribute(attribute, array, memory_type, True)


cdef Element element_of_array(cnp.ndarray array):
    if array.size == 0:
        raise ValueError("A fill value needs an array with an element")
    cdef ObjectID datatype = take(ObjectID, create_type(array.dtype, True))
    return element_of(datatype.hid)


cdef int read_fill_value(hid_t dcpl, object array) except -1:
    cdef Element element = element_of_array(checked(array, True))
    values = np.zeros(1, element.dtype)
    read_fill(dcpl, element, values)
    return assign(array.reshape(-1)[:1], values)


cdef int read_fill(hid_t dcpl, Element element, cnp.ndarray values) except -1:
    cdef cnp.ndarray wire = wire_for(element, values)
    if dcpl:
        check(H5P.H5Pget_fill_value(dcpl, element.memory_type, wire.data))
    return unpack(element, wire, values, None, 0)


cdef int write_fill_value(hid_t dcpl, object array) except -1:
    cdef Element element = element_of_array(checked(array, False))
    return write_fill(dcpl, element, array.reshape(-1)[:1])


cdef int write_fill(hid_t dcpl, Element element, cnp.ndarray values) except -1:
    keep_alive = []
    cdef cnp.ndarray wire = pack(element, converted(values, element), keep_alive)
    return check(H5P.H5Pset_fill_value(dcpl, element.memory_type, wire.data))


def get_fill(ObjectID dcpl, ObjectID datatype not None):
    """Return the fill value of a creation list, or without one the default, as a stored type."""
    with lock:
        element = element_of(datatype.hid)
        values = np.zeros(1, element.dtype)
        read_fill(0 if dcpl is None else dcpl.hid, element, values)
    return values[0]


def set_fill(ObjectID dcpl not None, ObjectID datatype not None, value):
    """Set the fill value of a creation property list for datasets of a stored type."""
    cdef Element element
    with lock:
        element = element_of(datatype.hid)
    if element.base.kind in "biuf":
        values = np.asarray(value)  # out of range, a number saturates as in an array
    elif element.members is not None and not isinstance(value, (tuple, np.void, np.ndarray)):
        raise ValueError(
            f"The fill value of a compound needs all its fields, unlike {quoted(value)}"
        )
    else:
        values = array_for_writing(value, element.base, ())
    if not element.shape and values.size:
        values = values.reshape(-1)[:1]
    with lock:
        write_fill(dcpl.hid, element, np.broadcast_to(values, (1,) + element.shape))
