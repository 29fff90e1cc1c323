from h5bind._low.h5g cimport GroupID


cdef class FileID(GroupID):
    pass
