from h5bind._core.selection.indices cimport Selection
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

cdef bint is_in_file_order(Selection selection) except -1
cdef object in_file_axes(Selection selection, array)
cdef int apply_selection(hid_t space, Selection selection, list indices) except -1
cdef hid_t matching_space(Selection selection, list indices) except -1
cdef int select_as_slabs(hid_t space, cnp.ndarray points) except -1
