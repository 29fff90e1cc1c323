from h5bind._core.types.elements cimport Element

cimport numpy as cnp

cdef int assign(cnp.ndarray target, cnp.ndarray values) except -1
cdef cnp.ndarray converted(cnp.ndarray values, Element element)
cdef cnp.ndarray widen_raw_numbers(cnp.ndarray values, Element element, cnp.dtype dtype)
