from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport Element

cimport numpy as cnp


cdef bint read_into(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text, bint may_unlock
) except -1
