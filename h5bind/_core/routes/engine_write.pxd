from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.selection.indices cimport Selection

cimport numpy as cnp


cdef int write_with_engine(ObjectID dataset, Selection selection, cnp.ndarray values) except -1
