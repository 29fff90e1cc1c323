from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t


cdef int warn_if_short(DatasetState state, hid_t dataset, hid_t space) except -1
