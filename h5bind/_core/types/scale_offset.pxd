from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

cdef str scale_offset_loss(cnp.ndarray values, cnp.dtype dtype, tuple parameters, hid_t dataset)
cdef cnp.ndarray clear_of_fill_value(cnp.ndarray values, cnp.dtype dtype, tuple parameters)
