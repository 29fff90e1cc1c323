from libc.stdint cimport int64_t

from h5bind._core.runtime.engine cimport h5b_mapping
from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

cdef bint read_with_engine(
    DatasetState state, hid_t dataset, Selection selection, cnp.ndarray array
) except -1
cdef int load_chunks(DatasetState state, hid_t dataset, list chunks) except -1

# `dataset[index]`, if its layout is known and that is one short read of the file. Otherwise None.
cdef cnp.ndarray read_row(hid_t dataset, int64_t index)
