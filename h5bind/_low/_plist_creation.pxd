from h5bind._low._plist_base cimport PropInstanceID


cdef class PropCopyID(PropInstanceID):
    pass


cdef class PropCreateID(PropInstanceID):
    pass


cdef class PropLCID(PropCreateID):
    pass


cdef class PropOCID(PropCreateID):
    pass


cdef class PropTCID(PropOCID):
    pass


cdef class PropGCID(PropOCID):
    pass


cdef class PropFCID(PropOCID):
    pass


cdef class PropDCID(PropOCID):
    pass
