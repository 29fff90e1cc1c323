from h5bind._core.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t


cdef class PropID(ObjectID):
    pass


cdef class PropClassID(PropID):
    pass


cdef class PropInstanceID(PropID):
    pass


cdef class PropCreateID(PropInstanceID):
    pass


cdef class PropCopyID(PropInstanceID):
    pass


cdef class PropOCID(PropCreateID):
    pass


cdef class PropFCID(PropOCID):
    pass


cdef class PropGCID(PropOCID):
    pass


cdef class PropTCID(PropOCID):
    pass


cdef class PropDCID(PropOCID):
    pass


cdef class PropLCID(PropCreateID):
    pass


cdef class PropFAID(PropInstanceID):
    pass


cdef class PropLAID(PropInstanceID):
    pass


cdef class PropDAID(PropInstanceID):
    pass


cdef class PropDXID(PropInstanceID):
    pass


# Takes over the reference, and picks the class that suits the list.
cdef PropID wrap_plist(hid_t plist)
