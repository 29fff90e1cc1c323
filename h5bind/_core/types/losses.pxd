from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp


cdef int check_write(object value, Element element, hid_t where, object attribute) except -1
cdef int check_cast(object value, cnp.dtype dtype, hid_t where, object attribute) except -1
cdef cnp.ndarray foreign_values(object value, cnp.dtype dtype, hid_t where, object name)
cdef object with_rows_clipped(object value, cnp.dtype dtype)
