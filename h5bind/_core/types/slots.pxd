# The place of a Python object in an array. In a packed record it is not aligned, hence the copies.

from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.string cimport memcpy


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
