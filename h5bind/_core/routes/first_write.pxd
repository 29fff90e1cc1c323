from h5bind._core.storage.guards cimport Guard


cdef int allocate(Guard guard) except -1
