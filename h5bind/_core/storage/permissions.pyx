"""Which handles may write.

libhdf5 gives all handles on a file the access mode of the first. Those that asked for less are
restricted here.
"""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport ObjectID, file_number
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage.driver cimport driver_status, store_of
from h5bind._libhdf5 cimport H5F, H5I, H5P

from os import getpid

# The file identifiers that may only read. The set owns a reference to each, so that objects that
# outlive the file's wrapper still lead to the same identifier.
cdef set restricted = set()
# The last object found writable, and the last one made. Loops tend to change one of these next.
cdef hid_t last_writer = 0, last_made = 0
cdef unsigned long files_reached = 0
cdef bint other_driver_writes = False  # only h5bind's driver reports when a link is followed
cdef long writer_pid = 0  # of the last process that opened a file for writing


cdef bint may_only_read(hid_t where) except -1:
    global last_writer
    cdef unsigned intent = 0
    cdef hid_t file = -1 if where in (last_writer, last_made) else H5I.H5Iget_file_id(where)
    if file < 0:
        return False
    H5F.H5Fget_intent(file, &intent)
    H5I.H5Idec_ref(file)
    if not intent & H5F.H5F_ACC_RDWR or (restricted and file in restricted):
        return True
    last_writer = where
    return False


cdef int restrict_handle_of(hid_t where) except -1:
    global last_writer, last_made
    if not may_only_read(where):
        restricted.add(check(H5I.H5Iget_file_id(where)))
        last_writer = last_made = 0
    return 0


cdef void note_made(hid_t obj) noexcept:
    global last_made
    last_made = obj


cdef int note_writer(hid_t file) except -1:
    global other_driver_writes, writer_pid
    other_driver_writes |= store_of(file_number(file)) == NULL
    writer_pid = getpid()
    return 0


cdef bint has_opened_writer() except -1:
    return writer_pid == getpid()


cdef hid_t with_access_of(hid_t parent, hid_t opened, hid_t lapl) except -1:
    """Pass a restriction on through a link, whose target libhdf5 may have open for writing."""
    global files_reached
    cdef unsigned asked = H5F.H5F_ACC_DEFAULT
    if files_reached == driver_status.files_reached and not other_driver_writes:
        return opened
    files_reached = driver_status.files_reached
    if lapl != H5P.H5P_DEFAULT:
        H5P.H5Pget_elink_acc_flags(lapl, &asked)
    if may_only_read(parent) if asked == H5F.H5F_ACC_DEFAULT else not asked & H5F.H5F_ACC_RDWR:
        if file_number(opened) != file_number(parent) or asked == H5F.H5F_ACC_DEFAULT:
            restrict_handle_of(opened)
    return opened


cdef hid_t unused_restricted_handle() except -1:
    """Return a restricted handle that nobody else holds, for the caller to close; or 0."""
    cdef hid_t file
    cdef unsigned its_objects = (H5F.H5F_OBJ_ALL & ~H5F.H5F_OBJ_FILE) | H5F.H5F_OBJ_LOCAL
    if not restricted:
        return 0
    for file in restricted:
        if H5I.H5Iis_valid(file) <= 0 or (
            H5I.H5Iget_ref(file) == 1 and H5F.H5Fget_obj_count(file, its_objects) == 0
        ):
            restricted.remove(file)
            return file
    return 0


def restrict(ObjectID file not None):
    """Mark a handle on a file, and all that is opened through it, as meant for reading."""
    with lock:
        restrict_handle_of(file.hid)


def is_for_reading(ObjectID where not None):
    """Return whether the handle through which an object was opened may not write."""
    with lock:
        return may_only_read(where.hid)
