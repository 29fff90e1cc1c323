from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


cdef class DatasetHandle(ObjectID):
    cdef void *older  # neighbours among all of this class
    cdef void *newer


@cython.final
cdef class Reopening:
    cdef list ways
    cdef list identifiers


cdef list siblings_of(hid_t dataset)
cdef hid_t file_handle_of(hid_t dataset) except -1
