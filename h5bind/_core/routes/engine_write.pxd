from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

cdef int write_with_engine(
    DatasetState state, hid_t dataset, Selection selection, cnp.ndarray values
) except -1
