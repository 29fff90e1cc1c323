# What code that calls libhdf5 directly owes to h5bind's caches. All need the library lock.

from h5bind._core.storage.states cimport DatasetState
from h5bind._libhdf5.H5I cimport hid_t

# Before libhdf5 looks at a dataset's data or storage: read, chunk queries, storage size, flush.
cdef int before_library_read(hid_t dataset) except -1

# Around anything by which libhdf5 changes a dataset's data or extent: write, set_extent, refresh.
# Call the second in a `finally`.
cdef int before_library_write(hid_t dataset) except -1
cdef int after_library_write(hid_t dataset) except -1

# After libhdf5 has been given the values of a new dataset, for which there is no state yet.
cdef void after_first_write() noexcept

# Before libhdf5 looks at a whole file: flush, size, free space, image.
# `where` is any object in it, or 0 for every file. Raises a failure of earlier background writes.
cdef int before_file_access(hid_t where) except -1

# Before H5Ocopy.
cdef int before_copy(hid_t where, bytes source) except -1

# Before datasets come into being, since addresses are reused.
cdef int before_new_datasets() except -1

# After a file has switched to SWMR writing; call before_file_access first.
cdef int after_mode_change(hid_t file) except -1

# The part of after_library_write that is enough when the extent stayed the same.
cdef int after_data_change(DatasetState state, hid_t dataset) except -1

# False once Python is exiting: from then on every write reaches libhdf5 before it returns.
cdef bint holds_writes_back
