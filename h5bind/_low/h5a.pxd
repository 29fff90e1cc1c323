from h5bind._core.identifiers cimport ObjectID


cdef class AttrID(ObjectID):
    pass
