# These need the library lock.

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._libhdf5.H5I cimport hid_t


cdef bint has_variable_part(hid_t datatype) except -1
cdef bint has_own_fill_value(hid_t dcpl) except -1


cdef inline ObjectID owned(hid_t identifier):
    """Check what libhdf5 has returned, and wrap it so that it gets closed."""
    return take(ObjectID, check(identifier))
