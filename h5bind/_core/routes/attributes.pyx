"""Whole attributes by name, each in one call."""

from cpython.long cimport PyLong_AsLongAndOverflow

from h5bind._core.routes.transfer_parts cimport lacks_fields
from h5bind._core.runtime.errors cimport add_subject, check, check_as, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.names cimport decode_name, encode_name
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.guards cimport Guard, changing
from h5bind._core.storage.live_files cimport forget_old_heap
from h5bind._core.storage.short_references cimport require_references_intact
from h5bind._core.types.arrays cimport array_for_new_object, array_for_writing, cast, new_array
from h5bind._core.types.conversion cimport assign, converted
from h5bind._core.types.datatypes cimport create_type
from h5bind._core.types.elements cimport ARRAY, PLAIN, STRING, element_for, element_of
from h5bind._core.types.losses cimport (
    check_cast,
    check_inferred,
    check_write,
    computed_attribute,
    computed_value,
    with_rows_clipped,
)
from h5bind._core.types.objects cimport encode_string, pack, unpack, wire_for
from h5bind._libhdf5 cimport H5A, H5O, H5S
from h5bind._libhdf5.compat cimport h5b_reclaim
from h5bind._libhdf5.H5 cimport H5_INDEX_NAME, H5_ITER_NATIVE, H5free_memory, hsize_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.H5T cimport H5Tclose, H5Tget_size

cimport numpy as cnp

import math
from operator import itemgetter

import numpy as np

from h5bind._core.types.empty import Empty
from h5bind._core.types.special_dtypes import string_dtype

cnp.import_array()

cdef enum:
    ATTRIBUTE_ORDER_TRACKED = 0x04  # among the flags of an object header

# Whatever its declared encoding, an attribute's variable-length text is read as str.
cdef tuple AS_TEXT = ("utf-8", "surrogateescape")

cdef union Scalar:
    long integer
    double real
    const char *text

cdef Element INTEGER = element_for(np.dtype("long")), REAL = element_for(np.dtype("double"))
cdef Element TEXT = element_for(string_dtype())
cdef hid_t scalar_space = check(H5S.H5Screate(H5S.H5S_SCALAR))


cdef Element attribute_element(hid_t attribute):
    cdef hid_t datatype = check_at(H5A.H5Aget_type(attribute), attribute, None)
    try:
        return element_of(datatype)
    finally:
        H5Tclose(datatype)


cdef int extent_of(hid_t attribute, cnp.npy_intp *dims) except -2:
    """Return the rank, or -1 for the null dataspace."""
    cdef hid_t space = check_at(H5A.H5Aget_space(attribute), attribute, None)
    cdef int rank
    try:
        rank = check(H5S.H5Sget_simple_extent_dims(space, <hsize_t *>dims, NULL))
        return -1 if rank == 0 and H5S.H5Sget_simple_extent_type(space) == H5S.H5S_NULL else rank
    finally:
        H5S.H5Sclose(space)


cdef object read_all(hid_t attribute, Element element, tuple text):
    """Return an attribute's values as an array, or Empty."""
    cdef cnp.npy_intp dims[MAX_RANK]
    return read_array(attribute, element, extent_of(attribute, dims), dims, text)


cdef object read_array(hid_t attribute, Element element, int rank, cnp.npy_intp *dims, tuple text):
    if rank < 0:
        return Empty(element.dtype)
    cdef cnp.ndarray values = new_array(rank, dims, element.dtype, True)
    check_references(attribute, element, values)
    cdef cnp.ndarray wire = wire_for(element, values)
    read_wire(attribute, element, wire.data)
    unpack(element, wire, values, text, attribute)
    return values


cdef int check_references(hid_t where, Element element, cnp.ndarray values) except -1:
    if element.form in (PLAIN, STRING):
        return 0
    return require_references_intact(where, element.memory_type, cnp.PyArray_SIZE(values))


cdef int read_wire(hid_t attribute, Element element, void *data) except -1:
    if element.form != PLAIN:
        forget_old_heap(attribute)
    return check_as(
        H5A.H5Aread(attribute, element.memory_type, data),
        OSError, "read an attribute of", attribute, None,
    )


cdef int write_all(ObjectID attribute, Element element, cnp.ndarray values) except -1:
    check_references(attribute.hid, element, values)
    keep_alive = []
    cdef cnp.ndarray wire = pack(element, values, keep_alive)
    return write_wire(attribute, element.memory_type, wire.data)


cdef int write_wire(ObjectID attribute, hid_t memory_type, const void *data) except -1:
    with changing(attribute, "write an attribute of", OSError):
        return call_write_attribute(attribute.hid, memory_type, data)


cdef int call_write_attribute(hid_t attribute, hid_t memory_type, const void *data) except -1:
    return check_as(
        H5A.H5Awrite(attribute, memory_type, data),
        OSError, "write an attribute of", attribute, None,
    )


cdef hid_t open_attribute(hid_t parent, bytes name) except -1:
    cdef hid_t attribute = H5A.H5Aopen(parent, name, H5P_DEFAULT)
    action = f"open attribute {decode_name(name)!r} of" if attribute < 0 else None
    return check_as(attribute, KeyError, action, parent, None)


def value_of(ObjectID attribute not None):
    """Return the value of an open attribute."""
    cdef cnp.npy_intp dims[MAX_RANK]
    cdef Element element
    cdef int rank
    lock.enter()
    try:
        element = attribute_element(attribute.hid)
        rank = extent_of(attribute.hid, dims)
        if rank == 0 and element.form == STRING:
            return read_text(attribute.hid, element)
        text = AS_TEXT if holds_text(element) else None
        values = read_array(attribute.hid, element, rank, dims, text)
    finally:
        lock.leave()
    return values[()] if rank == 0 and not element.shape else values


cdef inline bint holds_text(Element element) noexcept:
    while element.form == ARRAY:
        element = element.inner
    return element.form == STRING


cdef str read_text(hid_t attribute, Element element):
    """Read a single string without making an array, since many attributes are just that."""
    cdef char *text = NULL
    try:
        read_wire(attribute, element, &text)
        return "" if text == NULL else text.decode("utf-8", "surrogateescape")
    finally:
        H5free_memory(text)


def exists(ObjectID parent not None, name):
    """Return whether an object has this attribute."""
    cdef bytes encoded = encode_name(name)
    if not encoded:
        return False
    with lock:
        return check_at(H5A.H5Aexists(parent.hid, encoded), parent.hid, None) > 0


cdef int collect_name(
    hid_t _parent, const char *name, const H5A.H5A_info_t *info, void *found
) noexcept with gil:
    (<list>found).append((<bytes>name, info.corder))
    return 0


def names(ObjectID parent not None):
    """Return the names of an object's attributes: in order of creation if that is tracked."""
    cdef list found = []
    lock.enter()
    try:
        check_at(
            H5A.H5Aiterate2(
                parent.hid, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, collect_name, <void *>found
            ),
            parent.hid, None,
        )
        if not is_in_both_orders(found):
            found.sort(key=itemgetter(1 if tracks_order(parent.hid) else 0))
    finally:
        lock.leave()
    return [decode_name(name) for name, _ in found]


cdef bint is_in_both_orders(list found) except -1:
    """Whether the order by name is also that of creation, which saves asking which applies."""
    cdef Py_ssize_t i
    for i in range(1, len(found)):
        if found[i - 1][0] > found[i][0] or found[i - 1][1] > found[i][1]:
            return False
    return True


cdef bint tracks_order(hid_t parent) except -1:
    cdef H5O.H5O_info1_t info
    check_at(H5O.H5Oget_info2(parent, &info, H5O.H5O_INFO_HDR), parent, None)
    return (info.hdr.flags & ATTRIBUTE_ORDER_TRACKED) != 0


def modify(ObjectID parent not None, name, value):
    """Change an attribute's values, keeping its type and shape."""
    cdef bytes encoded = encode_name(name)
    cdef cnp.npy_intp dims[MAX_RANK]
    cdef ObjectID attribute
    cdef Element element
    with lock:
        attribute = take(ObjectID, open_attribute(parent.hid, encoded))
        element = attribute_element(attribute.hid)
        rank = extent_of(attribute.hid, dims)
    try:
        if rank < 0:
            raise OSError(f"The attribute {name!r} is Empty, so it cannot be modified")
        shape = tuple([dims[axis] for axis in range(rank)])
        value = computed_value(value, element.base, parent.hid, name)
        values = array_for_writing(value, element.base, shape)
        shape += element.shape
        if (<object>values).shape != shape and not values.size == 1 == math.prod(shape):
            raise TypeError(
                f"Shape of data, {(<object>values).shape}, is incompatible with the attribute "
                f"{name!r}, which has {shape}"
            )
        if check_write(value, element, False, attribute.hid, name):
            value = with_rows_clipped(value, element.base)
            values = array_for_writing(value, element.base, shape[:rank])
        values = values.reshape(shape)
        if lacks_fields(values.dtype, element.base):  # the others keep what they hold
            with lock:
                records = read_all(attribute.hid, element, None)
            assign(records, values)
            values = records
        values = converted(values, element)
        with lock:
            write_all(attribute, element, values)
    except (TypeError, ValueError) as error:
        with lock:
            add_subject(error, parent.hid, None)
        raise
    finally:
        attribute.close()


def create(ObjectID parent not None, name, data, shape, dtype, ObjectID stored_type):
    """Create or replace an attribute. If that fails, the old one stays.

    `stored_type` is an HDF5 type to use in place of the one that `dtype` maps to.
    """
    cdef bytes encoded = encode_name(name)
    try:
        if shape is None and dtype is None and create_scalar(parent, encoded, data):
            return
        data = computed_attribute(data, dtype, parent.hid, name)
        values = None if isinstance(data, Empty) else new_values(data, dtype)
        if values is not None and (values is not data or values.dtype.hasobject):
            if dtype is None:
                check_inferred(data, values.dtype, parent.hid, name)
            elif check_cast(data, dtype, parent.hid, name):
                values = new_values(with_rows_clipped(data, dtype), dtype)
        with lock:
            if dtype is None:
                dtype = data.dtype if values is None else values.dtype
            create_from(parent, encoded, values, shape, dtype, stored_type)
    except (TypeError, ValueError, OverflowError) as error:
        with lock:
            add_subject(error, parent.hid, None)
        error.add_note(f"The attribute {name!r} was not written.")
        raise


cdef bint create_scalar(ObjectID parent, bytes name, data) except -1:
    """Store one Python number or string without making an array. False for any other value."""
    cdef Scalar scalar
    cdef Element element
    cdef int overflow = 0
    if type(data) is str:
        element, scalar.text = TEXT, encode_string(data, False)
    elif type(data) is float:
        element, scalar.real = REAL, data
    elif type(data) is int:
        element, scalar.integer = INTEGER, PyLong_AsLongAndOverflow(data, &overflow)
    else:
        return False
    if overflow:
        return False
    put(parent, name, element.memory_type, scalar_space, element.memory_type, &scalar)
    return True


cdef cnp.ndarray new_values(data, dtype):
    if dtype is None or dtype.base.kind == "O":
        return array_for_new_object(data, dtype)
    return cast(data, dtype.base)


cdef int create_from(
    ObjectID parent, bytes name, cnp.ndarray values, shape, dtype, ObjectID stored_type
) except -1:
    cdef Element element = None if stored_type is not None else element_for(dtype)
    if element is not None:
        stored_type = element.owner
    else:
        if stored_type is None:
            stored_type = take(ObjectID, create_type(dtype, True))
        element = element_of(stored_type.hid)

    keep_alive = []
    cdef cnp.ndarray wire
    cdef const void *data = NULL
    cdef hid_t space
    if values is None:
        space = check(H5S.H5Screate(H5S.H5S_NULL))
    else:
        values = converted(shaped(values, shape, element.shape), element)
        check_references(parent.hid, element, values)
        wire = pack(element, values, keep_alive)
        data = wire.data
        space = check(H5S.H5Screate_simple(
            cnp.PyArray_NDIM(values) - len(element.shape), <hsize_t *>cnp.PyArray_DIMS(values), NULL
        ))
    try:
        return put(parent, name, stored_type.hid, space, element.memory_type, data)
    finally:
        H5S.H5Sclose(space)


cdef cnp.ndarray shaped(values, shape, tuple inner):
    """Return the values in `shape`, if given. It may or may not end with the element's own."""
    if shape is not None:
        shape = (shape,) if isinstance(shape, (int, np.integer)) else tuple(shape)
        if math.prod(shape) != values.size:
            shape += inner
        if math.prod(shape) != values.size:
            raise ValueError(f"Shape of new attribute conflicts with shape of data, {values.shape}")
        values = values.reshape(shape)
    if inner and values.shape[max(values.ndim - len(inner), 0):] != inner:
        raise ValueError(
            f"Array dtype shape {inner} is incompatible with data shape {values.shape}"
        )
    return values


cdef int put(
    ObjectID parent, bytes name, hid_t datatype, hid_t space, hid_t memory_type, const void *data
) except -1:
    cdef Guard guard = changing(parent, "write an attribute of", OSError)
    cdef bint succeeded = False
    guard.enter()
    try:
        # libhdf5 resolves a name to any attribute that is still open under it, even a deleted one.
        # Attributes that were dropped while the caller held the lock are still open, so close them.
        lock.close_abandoned()
        if check_at(H5A.H5Aexists(parent.hid, name), parent.hid, None):
            replace(parent.hid, name, datatype, space, memory_type, data)
        else:
            add(parent.hid, name, datatype, space, memory_type, data)
        succeeded = True
    finally:
        guard.leave(succeeded)
    return 0


cdef int add(
    hid_t parent, bytes name, hid_t datatype, hid_t space, hid_t memory_type, const void *data
) except -1:
    cdef hid_t attribute = H5A.H5Acreate2(parent, name, datatype, space, H5P_DEFAULT, H5P_DEFAULT)
    action = f"create attribute {decode_name(name)!r} of" if attribute < 0 else None
    check_as(attribute, OSError, action, parent, None)
    try:
        if data != NULL:
            call_write_attribute(attribute, memory_type, data)
    except BaseException:
        H5A.H5Aclose(attribute)
        H5A.H5Adelete(parent, name)
        raise
    return check_at(H5A.H5Aclose(attribute), parent, None)


cdef int replace(
    hid_t parent, bytes name, hid_t datatype, hid_t space, hid_t memory_type, const void *data
) except -1:
    """Delete and add, and put the old value back on failure.

    Renaming a finished copy would be neater, but libhdf5 1.10 fails at that where order is tracked.
    """
    cdef ObjectID old_type, old_space
    cdef cnp.ndarray old
    cdef hid_t attribute = open_attribute(parent, name)
    try:
        old_type = take(ObjectID, check(H5A.H5Aget_type(attribute)))
        old_space = take(ObjectID, check(H5A.H5Aget_space(attribute)))
        count = check(H5S.H5Sget_simple_extent_npoints(old_space.hid))
        old = np.zeros((count, H5Tget_size(old_type.hid)), np.uint8)
        check_at(H5A.H5Aread(attribute, old_type.hid, cnp.PyArray_DATA(old)), parent, None)
    finally:
        H5A.H5Aclose(attribute)
    try:
        check_as(H5A.H5Adelete(parent, name), OSError, "replace an attribute of", parent, None)
        try:
            return add(parent, name, datatype, space, memory_type, data)
        except BaseException:
            add(parent, name, old_type.hid, old_space.hid, old_type.hid, old.data)
            raise
    finally:
        h5b_reclaim(old_type.hid, old_space.hid, cnp.PyArray_DATA(old))
