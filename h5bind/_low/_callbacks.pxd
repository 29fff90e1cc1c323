cimport cython


@cython.final
cdef class Visitor:
    cdef object func
    cdef bint with_info
    cdef bint ignore_false
    cdef object result

    cdef int call(self, tuple arguments) except -1


cdef Visitor new_visitor(object func, bint with_info=*, bint ignore_false=*)
