from h5bind._libhdf5.H5I cimport hid_t


# For a property list that may still be open when Python ends.
cdef int close_at_exit(hid_t plist) except -1
