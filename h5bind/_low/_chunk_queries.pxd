# Where a dataset's chunks are. All need the library lock, and leave caches to the caller.

from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t

cdef long long count_chunks(hid_t dataset) except -1
cdef object chunk_at_index(hid_t dataset, hsize_t index)
cdef object chunk_at_coordinates(hid_t dataset, tuple coordinates)

# The StoreInfo of every written chunk, as an iterable that no longer needs libhdf5.
cdef object all_chunks(hid_t dataset, hid_t dxpl)
