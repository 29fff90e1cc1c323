from h5bind._libhdf5.H5I cimport hid_t
from h5bind._low._plist_access cimport PropDAID, PropDXID, PropFAID, PropLAID
from h5bind._low._plist_base cimport PropClassID, PropID, PropInstanceID
from h5bind._low._plist_creation cimport (
    PropCopyID,
    PropCreateID,
    PropDCID,
    PropFCID,
    PropGCID,
    PropLCID,
    PropOCID,
    PropTCID,
)

# Takes over the reference, and picks the class that suits the list.
cdef PropID wrap_plist(hid_t plist)
