from libc.stdint cimport uint64_t

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t


cdef class DatasetHandle(ObjectID):
    cdef void *older  # neighbours among all of this class
    cdef void *newer
    cdef unsigned long fileno_found  # with the address, 0 until it is needed
    cdef uint64_t address


cdef tuple key_of(hid_t dataset)  # (file number, address)
cdef list siblings_of(hid_t dataset)
cdef dict wrappers_of(list identifiers)
