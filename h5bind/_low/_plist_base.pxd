from h5bind._core.runtime.identifiers cimport ObjectID


cdef class PropID(ObjectID):
    pass


cdef class PropClassID(PropID):
    pass


cdef class PropInstanceID(PropID):
    pass
