from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t


cdef bint is_mapped(DatasetState state, hid_t dataset) except -1
cdef bint may_overlap(DatasetState state, hid_t dataset, array) except -1
cdef int refresh_sieve(DatasetState state, hid_t dataset) except -1
