from libc.stdint cimport int64_t, uint64_t

from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.chunk_cache cimport ChunkCache
from h5bind._core.storage.layout cimport Layout
from h5bind._core.storage.open_files cimport OpenFile
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


@cython.final
cdef class DatasetState:
    cdef tuple key
    cdef OpenFile file
    cdef int handles
    cdef int rank
    cdef int64_t extent[MAX_RANK]
    cdef int64_t limit[MAX_RANK]  # INT64_MAX where unlimited
    cdef bint extent_floats  # it follows an SWMR writer, or the sources of a virtual dataset
    cdef tuple shape  # None for the null dataspace
    cdef Element known_element
    cdef Layout known_layout
    cdef ChunkCache cache  # None until the engine needs one
    cdef uint64_t version  # changes whenever what a read has planned may no longer hold
    cdef bint unflushed  # libhdf5 may hold data that the file lacks
    cdef int reads_since_write
    cdef bint in_library_cache  # libhdf5 may hold decoded chunks
    cdef DatasetState locators  # of variable-length strings: the dataset as the file holds it

    cdef Element element(self, hid_t dataset)
    cdef Layout layout(self, hid_t dataset)
    cdef ChunkCache chunks(self, hid_t dataset)
    cdef int read_extent(self, hid_t dataset) except -1
    cdef int store_pending(self) except -1
    cdef int flush_library(self, hid_t dataset) except -1
    cdef int forget_data(self) except -1
    cdef int forget_layout(self) except -1


cdef DatasetState state_of(hid_t dataset, str action)
cdef list all_states()
cdef list open_datasets()  # (identifier, state) of each handle in the process
cdef int drop_idle_states() except -1
cdef int detach_file(unsigned long fileno) except -1
