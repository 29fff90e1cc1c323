cimport numpy as cnp

cdef bint is_extension(cnp.dtype dtype) noexcept
cpdef bint holds_extension(cnp.dtype dtype) except -1
cdef cnp.dtype stand_in(cnp.dtype dtype)
cdef tuple extension_limits(cnp.dtype dtype)
