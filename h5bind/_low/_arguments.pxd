from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t

ctypedef ssize_t (*text_getter_t)(hid_t, char *, size_t) noexcept nogil

cdef int count_axes(object values, str name, int rank=*) except -1
cdef int fill_sizes(object values, hsize_t *sizes, str name, int rank=*) except -1
cdef bytes encode_path(object path)
cdef bytes read_text(text_getter_t getter, hid_t identifier)
