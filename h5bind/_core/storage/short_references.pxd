from h5bind._libhdf5.H5I cimport hid_t


cdef int require_references_intact(hid_t where, hid_t memory_type, Py_ssize_t count) except -1
