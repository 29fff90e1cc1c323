from libc.stdint cimport int64_t

from h5bind._core.selection.indices cimport Selection
from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

# With `may_unlock`, other threads get the library lock while the engine runs.
cdef bint read_with_engine(
    DatasetState state, hid_t dataset, Selection selection, cnp.ndarray array, bint may_unlock
) except -1
cdef bint is_on_disk(DatasetState state, Selection selection) noexcept
cdef list load_chunks(DatasetState state, hid_t dataset, list chunks)

# Row `index` of contiguous data, by one short read without the lock. None if a plan has to do it.
cdef cnp.ndarray read_row(DatasetState state, int64_t index, size_t row_bytes)
