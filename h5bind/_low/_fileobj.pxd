# Both need the library lock.

from h5bind._libhdf5.H5I cimport hid_t

cdef hid_t file_object_driver() except -1
cdef int use_file_object(hid_t fapl, object fileobj) except -1
