from h5bind._libhdf5.H5I cimport hid_t

cdef object read_new_reference(void *wire, hid_t where)
