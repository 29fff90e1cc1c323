from h5bind._libhdf5.H5I cimport hid_t

# Whether the handle through which an object was opened may not write. False if it is closed.
cdef bint may_only_read(hid_t where) except -1

# To be called with each object that was opened by name from `parent`. Returns it.
cdef hid_t with_access_of(hid_t parent, hid_t opened, hid_t lapl) except -1

cdef int note_writer(hid_t file) except -1  # call it for each file that is opened for writing
cdef bint has_opened_writer() except -1  # whether this process has done so, and not only its parent
cdef void note_made(hid_t obj) noexcept  # notes a new object as writable, to save asking
cdef int restrict_handle_of(hid_t where) except -1
cdef hid_t unused_restricted_handle() except -1
