# Where a dataset's chunks are. All need the guard `looking`, whose state they take.

from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t

# To be called before libhdf5 itself is asked about chunks.
cdef int reveal_single_chunk(DatasetState state, hid_t dataset) except -1

cdef long long count_chunks(DatasetState state, hid_t dataset) except -1
cdef object chunk_at_index(DatasetState state, hid_t dataset, hsize_t index)
cdef object chunk_at_coordinates(DatasetState state, hid_t dataset, tuple coordinates)

# The StoreInfo of every written chunk, as an iterable that no longer needs libhdf5.
cdef object all_chunks(DatasetState state, hid_t dataset, hid_t dxpl)
