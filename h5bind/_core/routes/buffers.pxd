# Transfers between libhdf5 and a caller's NumPy array, as the low-level API offers them. The array
# is checked against the selection and the type, Python objects in it are converted, and caches are
# kept coherent. A memory type of 0 means the one that suits the array. All need the library lock,
# but for the two writes, which may run the user's code and take it themselves.

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t

cdef int read_dataset(
    ObjectID dataset, hid_t memory_space, hid_t file_space, object array, hid_t memory_type,
    hid_t dxpl
) except -1
cdef int write_dataset(
    ObjectID dataset, hid_t memory_space, hid_t file_space, object array, hid_t memory_type,
    hid_t dxpl
) except -1

cdef int read_attribute(ObjectID attribute, object array, hid_t memory_type) except -1
cdef int write_attribute(ObjectID attribute, object array, hid_t memory_type) except -1

# The first element of the array, in and out of a dataset creation property list.
cdef int read_fill_value(hid_t dcpl, object array) except -1
cdef int write_fill_value(hid_t dcpl, object array) except -1
