from libc.stdint cimport int64_t

from h5bind._core.runtime.identifiers cimport ObjectID


cdef int set_extent(ObjectID dataset, const int64_t *extent) except -1
