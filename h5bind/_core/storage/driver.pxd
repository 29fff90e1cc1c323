# h5bind's own file driver, which stands in for sec2. All of this needs the library lock.

from libc.stdint cimport uint64_t

from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "driver/status.h":
    ctypedef struct h5b_range:
        uint64_t start, end

    ctypedef struct h5b_loss:
        int error
        h5b_loss *next
        char *message

    ctypedef struct h5b_driver_status:
        int troubled
        h5b_loss *losses
        bint is_exiting
        const void *chunk_buffer
        size_t chunk_size
        bint skips_chunk


cdef h5b_driver_status *driver_status
cdef hid_t driver_id

# Makes a list that asks for sec2 ask for this driver. Returns it, or one in place of H5P_DEFAULT.
cdef hid_t with_own_driver(hid_t fapl) except -1

# H5Fopen, or H5Fcreate if the flags say so, with the result checked.
cdef hid_t open_path(
    bytes path, unsigned flags, hid_t fcpl, hid_t fapl, bint transactional, str action
) except -1

# These go around a call that flushes whole files, and make a commit of it.
cdef void expect_flush() noexcept
cdef int commit_flushed(bint succeeded) except -1

# Whether a file has a transaction that can still commit; and ending that.
cdef bint has_transaction(hid_t file) noexcept
cdef void give_up_transaction(hid_t file) noexcept

# Before a writer's handle closes: raise unless the loss of its changes is about to be reported.
cdef int refuse_if_failed(hid_t file, bint is_last) except -1

# For SWMR writing, which ends a file's transaction and its undo log.
cdef int go_live(hid_t file) except -1

# The range in which an open file's raw data may be newer than the disk; NULL with other drivers.
cdef const h5b_range *stale_range(unsigned long fileno) noexcept

cdef int refuse_if_troubled(hid_t where) except -1
cdef int raise_loss() except -1


cdef inline int before_change(hid_t where) except -1:
    """Raise if the file of `where` takes no changes: a write failed, or a fork inherited it.

    The driver hides failures from libhdf5, so this also serves after a call that writes data.
    """
    return refuse_if_troubled(where) if driver_status.troubled else 0


cdef inline int after_close() except -1:
    """Raise if a file has just been closed without all that was written to it."""
    return raise_loss() if driver_status.losses != NULL else 0
