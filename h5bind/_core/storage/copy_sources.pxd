from h5bind._libhdf5.H5I cimport hid_t

cdef bint library_used  # for data, since the last copy

cdef int prepare_copy(hid_t where, bytes source) except -1
