from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# None of these needs the library lock. Those that check return whether they have warned.
cdef int check_write(
    object value, Element element, bint is_cast, hid_t where, object attribute
) except -1
cdef int check_cast(object value, cnp.dtype dtype, hid_t where, object attribute) except -1
cdef int check_inferred(object value, cnp.dtype dtype, hid_t where, object attribute) except -1
cdef int check_scale_offset(
    cnp.ndarray values, cnp.dtype dtype, tuple parameters, hid_t where
) except -1
cdef object computed_value(object value, cnp.dtype dtype, hid_t where, object attribute)
cdef object computed_attribute(object value, cnp.dtype dtype, hid_t where, object name)
cdef object with_rows_clipped(object value, cnp.dtype dtype)
