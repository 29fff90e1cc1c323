from h5bind._core.runtime.identifiers cimport ObjectID


cdef class AttrID(ObjectID):
    pass
