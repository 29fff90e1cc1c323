from libc.stdint cimport int64_t

from h5bind._core.storage.guards cimport Guard
from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t


# The one axis that a new extent shortens, if the engine can do that by itself; otherwise -1.
cdef int axis_to_trim(DatasetState state, hid_t dataset, const int64_t *extent) except -2

# Returns the chunks that shortening that axis cuts through, as far as they exist.
cdef list cut_chunks(Guard guard, int axis, int64_t length)

# Once libhdf5 has dropped those chunks, and the layout has the new extent, writes them again.
cdef int trim(Guard guard, list chunks, int axis) except -1
