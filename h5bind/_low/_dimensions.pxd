from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t

cdef tuple as_tuple(const hsize_t *values, int count)
cdef object take_shape(hid_t space)
