from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t


cdef list allocate(DatasetState state, hid_t dataset)
