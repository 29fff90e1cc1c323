from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._low._listing cimport Listing


cdef class LinkProxy:
    cdef ObjectID group


cdef LinkProxy links_of(ObjectID group)

# A soft link's path, or an external link's file and path; None for any other link.
cdef object link_value(hid_t group, bytes name, hid_t lapl)

# Lists the links of `group`, a path from `where`, from the index `start` on.
cdef int list_links(
    hid_t where, bytes group, int index_type, int order, hsize_t start, Listing listing,
    hid_t lapl,
) except -1
