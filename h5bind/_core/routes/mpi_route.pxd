from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._core.runtime.identifiers cimport ObjectID

cimport numpy as cnp

# Each returns False if it has left the transfer to the ordinary route. Arrays are of any dtype.
cdef bint read_in_parallel(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1
cdef bint write_in_parallel(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray values
) except -1

cdef int move_nothing(ObjectID dataset, hid_t dxpl, bint writing) except -1
cdef bint varies_in_length(Element element) except -1
