# Each of these takes its own guard. `call` is None, or the collective call that the transfer is:
# its `join()` gives the transfer list.

from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.selection.indices cimport Selection
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# Arrays are C-contiguous and of the element's dtype; `text` is as for objects.unpack.
cdef int read_with_library(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, tuple text, call=*
) except -1
cdef int write_with_library(
    ObjectID dataset, Element element, Selection selection, cnp.ndarray array, call=*
) except -1

# The same for dataspaces, of which the memory's selects the whole array.
cdef int read_elements(
    ObjectID dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, tuple text, call=*
) except -1
cdef int write_elements(
    ObjectID dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, call=*
) except -1

# H5Dread and H5Dwrite, with libhdf5's faults worked around.
cdef int read_spaces(
    ObjectID dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl,
    void *data, call=*
) except -1
cdef int write_spaces(
    ObjectID dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl,
    void *data, call=*
) except -1
