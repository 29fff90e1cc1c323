from h5bind._core.storage.guards cimport Guard
from h5bind._core.storage.layout cimport Layout
from h5bind._libhdf5.H5I cimport hid_t


cdef struct Values:  # the arguments of H5Dwrite
    hid_t memory_type, memory_space, file_space
    void *data


# Before libhdf5 reads the chunks that a dataspace selects.
cdef int check_before_read(Guard guard, hid_t space) except -1

# Before it changes them. `values` is NULL unless it is known with what.
cdef int check_before_write(Guard guard, hid_t space, const Values *values) except -1

# Whether a filter may leave a chunk raw, and also give a stream of just that length.
cdef bint may_give_up(Layout layout) except -1
