from h5bind._libhdf5.H5I cimport hid_t

# Wraps an owned reference to a group, a dataset or a committed type. Needs the library lock.
cdef object wrap_object(hid_t identifier)
