"""Python objects in arrays, to and from the C structures in which libhdf5 passes them."""

from cpython.bytes cimport PyBytes_FromStringAndSize, PyBytes_GET_SIZE
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from cpython.unicode cimport PyUnicode_AsASCIIString, PyUnicode_AsUTF8AndSize, PyUnicode_Decode
from libc.string cimport memcpy, strlen

from h5bind._core.runtime.errors cimport check
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.elements cimport (
    ARRAY,
    COMPOUND,
    NEW_REFERENCE,
    OBJECT_REFERENCE,
    PLAIN,
    RAGGED,
    STRING,
)
from h5bind._core.types.new_references cimport read_new_reference
from h5bind._core.types.references cimport Reference, RegionReference
from h5bind._libhdf5.compat cimport h5b_reclaim
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5S cimport H5Sclose, H5Screate_simple
from h5bind._libhdf5.H5T cimport hvl_t

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object)


cdef cnp.ndarray wire_for(Element element, cnp.ndarray values):
    if element.form == PLAIN:
        return values
    cdef int rank = cnp.PyArray_NDIM(values) - len(element.shape)
    return new_array(rank, cnp.PyArray_DIMS(values), element.wire, True)


cdef int unpack(
    Element element, cnp.ndarray wire, cnp.ndarray values, tuple text, hid_t where
) except -1:
    """Make objects of what libhdf5 has read from `where`, and free what it allocated for that.

    Strings become bytes or, given `text`, are decoded by that encoding and error handler.
    """
    if element.form == PLAIN:
        return 0
    cdef hsize_t count = cnp.PyArray_NBYTES(wire) // element.itemsize
    cdef hid_t space
    try:
        decode(element, wire, values, text, where)
    finally:
        space = check(H5Screate_simple(1, &count, NULL))
        h5b_reclaim(element.memory_type, space, cnp.PyArray_DATA(wire))
        H5Sclose(space)
    return 0


cdef int decode(Element element, wire, values, tuple text, hid_t where) except -1:
    if element.form == PLAIN:
        values[...] = wire
    elif element.form == ARRAY:
        decode(element.inner, wire, values, text, where)
    elif element.form == COMPOUND:
        for name, member in element.members.items():
            decode(member, wire[name], values[name], text, where)
    else:
        decode_each(element, wire, values, text, where)
    return 0


cdef int decode_each(Element element, wire, values, tuple text, hid_t where) except -1:
    cdef cnp.flatiter source = cnp.PyArray_IterNew(wire)
    cdef cnp.flatiter target = cnp.PyArray_IterNew(values)
    cdef bytes encoding = None, errors = None
    cdef const char *string
    cdef hvl_t row
    cdef Reference reference
    if text is not None:
        encoding, errors = text[0].encode(), text[1].encode()
    while cnp.PyArray_ITER_NOTDONE(source):
        # Members of a packed compound are not aligned, hence the copies.
        if element.form == STRING:
            memcpy(&string, cnp.PyArray_ITER_DATA(source), sizeof(string))
            if string == NULL:
                string = ""
            if encoding is None:
                value = PyBytes_FromStringAndSize(string, strlen(string))
            else:
                value = PyUnicode_Decode(<char *>string, strlen(string), encoding, errors)
        elif element.form == RAGGED:
            memcpy(&row, cnp.PyArray_ITER_DATA(source), sizeof(row))
            value = decode_row(element, &row, where)
        elif element.form == NEW_REFERENCE:
            value = read_new_reference(cnp.PyArray_ITER_DATA(source), where)
        else:
            reference = Reference() if element.form == OBJECT_REFERENCE else RegionReference()
            value = reference
            memcpy(reference.raw, cnp.PyArray_ITER_DATA(source), reference.typesize)
        put_object(cnp.PyArray_ITER_DATA(target), value)
        cnp.PyArray_ITER_NEXT(source)
        cnp.PyArray_ITER_NEXT(target)
    return 0


cdef object decode_row(Element element, hvl_t *row, hid_t where):
    cdef Element inner = element.inner
    cdef cnp.npy_intp length = row.len if row.p != NULL else 0
    cdef bint as_it_is = inner.form == PLAIN and inner.wire == element.row
    cdef cnp.dtype dtype = inner.own_dtype() if element.row is inner.dtype else element.row
    cdef cnp.ndarray wire = new_array(1, &length, dtype if as_it_is else inner.wire, False)
    if length:
        memcpy(cnp.PyArray_DATA(wire), row.p, length * inner.itemsize)
    if as_it_is:
        return wire
    values = new_array(1, &length, dtype, False)
    decode(inner, wire, values, None, where)
    return values


cdef cnp.ndarray pack(Element element, cnp.ndarray values, list keep_alive):
    """Return the values as libhdf5 takes them; the result points into what `keep_alive` gains."""
    wire = wire_for(element, values)
    if element.form != PLAIN:
        encode(element, values, wire, keep_alive)
    return wire


cdef int encode(Element element, values, wire, list keep_alive) except -1:
    if element.form == PLAIN:
        wire[...] = values
    elif element.form == ARRAY:
        encode(element.inner, values, wire, keep_alive)
    elif element.form == COMPOUND:
        for name, member in element.members.items():
            encode(member, values[name], wire[name], keep_alive)
    elif element.form == NEW_REFERENCE:
        raise TypeError("References of HDF5 1.12's kind can be read, but not written")
    else:
        encode_each(element, values, wire, keep_alive)
    return 0


cdef int encode_each(Element element, cnp.ndarray values, wire, list keep_alive) except -1:
    if cnp.PyArray_TYPE(values) != cnp.NPY_OBJECT:
        raise TypeError(f"Expected an array of objects, not of {values.dtype}")
    cdef cnp.flatiter source = cnp.PyArray_IterNew(values)
    cdef cnp.flatiter target = cnp.PyArray_IterNew(wire)
    cdef const char *string
    cdef hvl_t row
    while cnp.PyArray_ITER_NOTDONE(source):
        value = get_object(cnp.PyArray_ITER_DATA(source))
        if element.form == STRING:
            # Another thread may replace the array's element while libhdf5 reads the text.
            keep_alive.append(value)
            string = encode_string(value, element.ascii)
            memcpy(cnp.PyArray_ITER_DATA(target), &string, sizeof(string))
        elif element.form == RAGGED:
            encode_row(element.inner, value, &row, keep_alive)
            memcpy(cnp.PyArray_ITER_DATA(target), &row, sizeof(row))
        elif value is not None:
            encode_reference(element, value, cnp.PyArray_ITER_DATA(target))
        cnp.PyArray_ITER_NEXT(source)
        cnp.PyArray_ITER_NEXT(target)
    return 0


cdef const char *encode_string(object value, bint ascii) except NULL:
    """Call no method of the value: a subclass's own would run under the library lock."""
    cdef const char *string
    cdef Py_ssize_t length
    if isinstance(value, str):
        if ascii and not PyUnicode_IS_ASCII(value):
            PyUnicode_AsASCIIString(value)  # raises, naming the character
        string = PyUnicode_AsUTF8AndSize(value, &length)
    elif isinstance(value, bytes):
        string, length = <const char *>value, PyBytes_GET_SIZE(value)
    else:
        raise TypeError(
            f"Can't implicitly convert non-string objects to strings: got {type(value).__name__}"
        )
    if strlen(string) != <size_t>length:
        raise ValueError("VLEN strings do not support embedded NULLs: store such bytes as np.void")
    return string


cdef int encode_row(Element inner, object value, hvl_t *row, list keep_alive) except -1:
    # After `with_finished_rows` this is an array already, so none of the user's code runs here.
    cdef cnp.ndarray values = np.asarray(value, inner.base, order="C")
    shape = (<object>values).shape
    if not shape or (shape[1:] != inner.shape and shape != (0,)):
        raise TypeError(f"A row of a ragged array has one dimension, not the shape {shape}")
    if shape[0]:
        values = pack(inner, values, keep_alive)
    keep_alive.append(values)
    row.len, row.p = shape[0], cnp.PyArray_DATA(values)
    return 0


cdef int encode_reference(Element element, object value, void *target) except -1:
    wanted = Reference if element.form == OBJECT_REFERENCE else RegionReference
    if type(value) is not wanted:
        raise TypeError(f"Can't convert {type(value).__name__} to an HDF5 {wanted.__name__}")
    cdef Reference reference = value
    if reference.region is not None or reference.other_file is not None:
        raise TypeError("This reference, of HDF5 1.12's kind, has no older form to be stored in")
    memcpy(target, reference.raw, reference.typesize)
    return 0


cdef inline object get_object(void *slot):
    cdef PyObject *value
    memcpy(&value, slot, sizeof(value))
    return None if value == NULL else <object>value


cdef inline void put_object(void *slot, object value) noexcept:
    cdef PyObject *old
    cdef PyObject *new = <PyObject *>value
    memcpy(&old, slot, sizeof(old))
    Py_INCREF(value)
    memcpy(slot, &new, sizeof(new))
    Py_XDECREF(old)
