from h5bind._libhdf5.H5I cimport hid_t


# `source` is a path from `where`. None stands for any dataset that a link or reference may lead to.
cdef int prepare_copy(hid_t where, bytes source) except -1
