from libc.stdint cimport int64_t

from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t

# The origins of the chunks that a dataspace, or H5S_ALL, selects from.
cdef list touched_chunks(hid_t space, int rank, const int64_t *extent, const int64_t *chunk)

# The two dataspaces of a transfer, cut down to one box of the file. None if that cannot be done.
cdef tuple shares_within(hid_t file, hid_t memory, const hsize_t *origin, const hsize_t *sizes)
