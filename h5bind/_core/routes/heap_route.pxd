from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# Why the heap of a dataset whose elements lie there cannot be read directly, or None.
cdef str obstacle_to_heap(DatasetState state, hid_t dataset)

# Fills a C-contiguous array, as `objects.unpack` would. False if libhdf5 has to do it.
cdef bint read_from_heap(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1

# The dataset as the file holds it, with descriptors for elements or fields.
cdef DatasetState locators_of(DatasetState state, hid_t dataset)
