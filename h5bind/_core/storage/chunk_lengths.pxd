from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t


cdef int expect_chunks_of(DatasetState state, hid_t dataset) except -1
cdef int expect_any_chunks() except -1
cdef size_t size_in_file(hid_t dataset, Element element, size_t address_size) except? 0
