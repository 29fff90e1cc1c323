from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# `values` is a C-contiguous array of element.dtype, and `wire` what libhdf5 sees of it. Without
# objects in the element the two are one array, and these do nothing.
cdef cnp.ndarray wire_for(Element element, cnp.ndarray values)
cdef int unpack(
    Element element, cnp.ndarray wire, cnp.ndarray values, tuple text, hid_t where
) except -1
cdef cnp.ndarray pack(Element element, cnp.ndarray values, list keep_alive)

# Whether libhdf5 can store such elements only one to a call.
cdef bint must_go_alone(Element element) except -1

# The result lives as long as `value`.
cdef const char *encode_string(object value, bint ascii) except NULL

# A row of a RAGGED element whose items hold no objects: a new array, from items as on the wire.
cdef cnp.ndarray plain_row(Element element, const void *items, cnp.npy_intp length)
