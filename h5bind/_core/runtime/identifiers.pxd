from h5bind._libhdf5.H5I cimport hid_t

ctypedef int (*close_hook_t)(hid_t) except -1


cdef class ObjectID:
    cdef object __weakref__
    cdef hid_t hid
    cdef readonly bint locked
    cdef object cached_hash


cdef object take(type cls, hid_t identifier)
cdef object share(type cls, hid_t identifier)
cdef object constant(type cls, hid_t identifier)
cdef hid_t or_default(ObjectID plist) noexcept
cdef int release(hid_t identifier) except -1
cdef int force_close(hid_t identifier) except -1
cdef unsigned long file_number(hid_t where) except 0
cdef list open_identifiers(hid_t file, unsigned types)
cdef void set_close_hook(close_hook_t hook) noexcept
