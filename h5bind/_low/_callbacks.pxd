from h5bind._core.identifiers cimport ObjectID

cimport cython


@cython.final
cdef class Visitor:
    cdef ObjectID subject
    cdef object func
    cdef bint with_info
    cdef bint ignore_false
    cdef object result

    cdef int call(self, tuple arguments) except -1


# The identifiers that libhdf5 is in the middle of iterating over, while it has called back.
cdef list under_iteration

cdef Visitor new_visitor(ObjectID subject, object func, bint with_info=*, bint ignore_false=*)
