from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# Arrays are C-contiguous and of the element's dtype; `text` is as for objects.unpack.
cdef int read_with_library(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1
cdef int write_with_library(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array
) except -1

# The same for dataspaces, of which the memory's selects the whole array.
cdef int read_elements(
    hid_t dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array, tuple text
) except -1
cdef int write_elements(
    hid_t dataset, Element element, hid_t memory_space, hid_t file_space, hid_t dxpl,
    cnp.ndarray array
) except -1

# H5Dread and H5Dwrite, with filters loaded, caches coherent and failures explained.
cdef int read_spaces(
    hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl, void *data
) except -1
cdef int write_spaces(
    hid_t dataset, hid_t memory_type, hid_t memory_space, hid_t file_space, hid_t dxpl, void *data
) except -1

# None, or the collective call that the next transfer is: its `join()` gives the transfer list.
cdef object collective_call
