from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t

# Whether an array is a map that changes as the dataset does.
cdef bint may_overlap(DatasetState state, hid_t dataset, array) except -1

# Before a dataset's identifier closes for good.
cdef int release_maps_if_deleted(hid_t dataset) except -1

# These go around what may delete datasets in the file of `where` that no handle has open.
cdef list hold_mapped(hid_t where)
cdef int let_go_of(list held) except -1

# These go around emptying a file. The second is for when that has succeeded.
cdef list copy_maps_of(bytes path)
cdef int move_maps(list copies) except -1
