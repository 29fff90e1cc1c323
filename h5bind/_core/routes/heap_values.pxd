from h5bind._core.routes.heap_reader cimport HeapReader
from h5bind._core.storage.states cimport DatasetState

cimport numpy as cnp

# Both arrays are C-contiguous, and `parts` lead from the one to the other.
cdef int add_descriptors(HeapReader reader, list parts, cnp.ndarray records) except -1

# False if the reader declines, or the dataset changes meanwhile.
cdef bint make_values(
    DatasetState state, HeapReader reader, list parts, cnp.ndarray records, cnp.ndarray array,
    tuple text
) except -1
