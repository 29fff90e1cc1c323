from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t


cdef class TypeID(ObjectID):
    pass


# Wraps a reference that the caller owns, in the class that suits the type. Needs the library lock.
cdef TypeID wrap_type(hid_t datatype)
cdef type class_of(hid_t datatype)
cdef TypeID decode_type(object buf)
