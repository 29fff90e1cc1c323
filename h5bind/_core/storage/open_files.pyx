"""What transfers need to know of each open file."""

from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.storage.driver cimport before_change, driver_id, stale_range
from h5bind._libhdf5 cimport H5F, H5P
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

cimport cython

from h5bind._core.runtime import identifiers


cdef extern from "driver/store.h":
    ctypedef struct h5b_store:
        int descriptor  # first, so the driver's handle points to the store too
        uint64_t length

cdef set restricted_files = identifiers.restricted_files

# By libhdf5's file number, which all handles on a file share and no later opening gets again.
cdef dict files = {}

# A file that closes along with its last group does so unseen, and its entry lingers until a sweep.
cdef enum:
    SWEEP_AT = 256


@cython.final
cdef class OpenFile:
    cdef int raise_failure(self) except -1:
        if self.failure is not None:
            failure, self.failure = self.failure, None
            raise failure
        return 0

    cdef int require_writable(self, str action, hid_t where) except -1:
        if not self.writable or (restricted_files and identifiers.is_restricted(where)):
            raise OSError(
                f"Unable to {action} {describe(where)} (no write intent on file: it is open in "
                "mode 'r', and needs 'r+' or 'a')"
            )
        return before_change(where)


cdef OpenFile file_of(hid_t where, unsigned long fileno):
    cdef OpenFile file = files.get(fileno)
    if file is not None:
        return file
    if len(files) % SWEEP_AT == SWEEP_AT - 1:
        for file in known_files():
            if file.datasets == 0 and file.failure is None:
                del files[file.fileno]

    file = OpenFile.__new__(OpenFile)
    file.fileno = fileno
    cdef hid_t identifier = check_at(H5Iget_file_id(where), where, None)
    try:
        read_creation(file, identifier)
        read_access(file, identifier)
    finally:
        H5Idec_ref(identifier)
    files[fileno] = file
    return file


cdef int read_creation(OpenFile file, hid_t identifier) except -1:
    cdef hsize_t userblock
    cdef size_t address_size, length_size
    cdef hid_t fcpl = check(H5F.H5Fget_create_plist(identifier))
    try:
        check(H5P.H5Pget_userblock(fcpl, &userblock))
        check(H5P.H5Pget_sizes(fcpl, &address_size, &length_size))
    finally:
        H5P.H5Pclose(fcpl)
    file.userblock, file.address_size, file.length_size = userblock, address_size, length_size
    return 0


cdef int read_access(OpenFile file, hid_t identifier) except -1:
    cdef unsigned intent, unused
    cdef size_t page_buffer
    cdef void *handle
    check(H5F.H5Fget_intent(identifier, &intent))
    file.writable = (intent & H5F.H5F_ACC_RDWR) != 0
    file.shared_live = (intent & (H5F.H5F_ACC_SWMR_READ | H5F.H5F_ACC_SWMR_WRITE)) != 0
    file.descriptor = -1
    file.is_parallel = h5b_file_is_parallel(identifier)
    if file.is_parallel:  # asking for its access list would be collective
        return 0
    cdef hid_t fapl = check(H5F.H5Fget_access_plist(identifier))
    try:
        check(H5P.H5Pget_page_buffer_size(fapl, &page_buffer, &unused, &unused))
        # A page buffer may hold bytes that are newer than the file's.
        if H5P.H5Pget_driver(fapl) == driver_id and not (page_buffer and file.writable):
            check(H5F.H5Fget_vfd_handle(identifier, fapl, &handle))
            file.descriptor = (<h5b_store *>handle).descriptor
            file.length = &(<h5b_store *>handle).length if file.writable else NULL
            file.stale = stale_range(file.fileno)
    finally:
        H5P.H5Pclose(fapl)
    return 0


cdef list known_files():
    return list(files.values())


cdef int forget_file(unsigned long fileno) except -1:
    """Drop what is known of a file, raising a failure that nobody has been told of."""
    cdef OpenFile file = files.pop(fileno, None)
    return 0 if file is None else file.raise_failure()
