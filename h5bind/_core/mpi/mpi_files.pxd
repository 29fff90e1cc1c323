from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


@cython.final
cdef class ParallelFile:
    cdef hid_t hid
    cdef unsigned long fileno
    cdef long process
    cdef bint orphaned  # no wrapper owns the last reference to `hid`
    cdef bint warned
    cdef dict held  # address -> identifier of an object without a name
    cdef readonly str path
    cdef readonly bint writable
    cdef readonly object ranks
    cdef readonly ObjectID access_list
    cdef readonly ObjectID transfer_list
    cdef readonly Py_ssize_t collective_transfers
    cdef public bint checks_ranks

    cdef list open_objects(self)
    cdef int close_everything(self) except -1


# All need the library lock.
cdef int use_mpio(hid_t fapl, comm, info) except -1
cdef tuple mpio_settings(hid_t fapl)
cdef ObjectID noted(ObjectID copy, hid_t original)
cdef int before_opening(hid_t fapl, bint for_writing) except -1
cdef ObjectID adopted(ObjectID file)
cdef ParallelFile parallel_file(hid_t file)
cdef ParallelFile file_numbered(unsigned long fileno)
cdef bint is_last_handle(hid_t file) except -1

# The closer of every wrapper that may be of a file, of anything in one, or of an access list.
cdef int give_up(hid_t identifier, bint by_finalizer) except -1
