from h5bind._libhdf5.H5 cimport herr_t
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


@cython.final
cdef class Listing:
    cdef list entries
    cdef bint with_info
    cdef object failure
    cdef Py_ssize_t delivered

    cdef int finish(self, herr_t status, str action, hid_t where, object name) except -1
    cdef object deliver(self, object func, bint ignore_false=*)
