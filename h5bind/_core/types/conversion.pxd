from h5bind._core.types.elements cimport Element

cimport numpy as cnp

# These take the library lock themselves, where they need it.
cdef int assign(cnp.ndarray target, cnp.ndarray values) except -1
cdef cnp.ndarray converted(cnp.ndarray values, Element element)
cdef cnp.ndarray converted_copy(cnp.ndarray values, dtype)
cdef cnp.ndarray widen_raw_numbers(cnp.ndarray values, Element element, cnp.dtype dtype)
cdef object missing_strings(cnp.ndarray strings)
cdef cnp.ndarray without_missing_strings(cnp.ndarray values)
cdef tuple complex_parts(dtype)
cdef bint assigns_by_name(given, wanted) except -1
cdef cnp.ndarray in_field_order(cnp.ndarray values, dtype)
