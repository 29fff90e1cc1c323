from h5bind._low._plist_base cimport PropInstanceID


cdef class PropFAID(PropInstanceID):
    pass


cdef class PropLAID(PropInstanceID):
    pass


cdef class PropDAID(PropInstanceID):
    pass


cdef class PropDXID(PropInstanceID):
    pass
