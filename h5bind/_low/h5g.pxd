from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t


cdef class GroupID(ObjectID):
    pass


cdef bytes read_comment(hid_t where, bytes name, hid_t lapl)
