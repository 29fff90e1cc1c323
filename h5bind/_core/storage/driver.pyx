"""The way to the C file driver: opening, commits, failures and recovery."""

from libc.errno cimport EPERM
from libc.stdlib cimport free

from h5bind._core.runtime.errors cimport check, check_as, describe
from h5bind._core.runtime.identifiers cimport file_number
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5P
from h5bind._libhdf5.H5F cimport H5F_ACC_EXCL, H5F_ACC_TRUNC
from h5bind._libhdf5.H5FD cimport H5FD_SEC2
from h5bind._libhdf5.H5I cimport H5Idec_ref

import os


cdef extern from "driver/driver.h" nogil:
    ctypedef bint c_bool "bool"

    ctypedef struct h5b_file:
        h5b_store store
        char *name
        bint is_troubled
        bint is_borrowed
        bint loss_is_known
        bint has_read_cache_image

    int H5B_ABANDONED
    h5b_driver_status h5b_driver
    const char *h5b_driver_cause(int)
    hid_t h5b_driver_register()
    hid_t h5b_driver_open(const char *, unsigned, hid_t, hid_t, bint)
    h5b_file *h5b_driver_find(unsigned long)
    bint h5b_driver_is_writing(const char *)
    void h5b_driver_expect_flush()
    h5b_file *h5b_driver_commit_flushed(bint)
    void h5b_driver_abandon(h5b_file *)
    void h5b_driver_go_live(h5b_file *)

cdef extern from "driver/recovery.h" nogil:
    int h5b_recover(const char *, bint, c_bool *)
    int h5b_recover_transaction(const char *, bint, c_bool *)
    const char *h5b_recovery_problem(int)
    unsigned h5b_checksum(const void *, size_t, unsigned)

cdef hid_t default_fapl

cdef str ABANDONED = (
    "an exception ended the file's transaction, so all changes since its last commit are lost: "
    "close all its handles, and open it again"
)
BORROWED = (
    "its file was reached from another, and only for reading: it is open in mode 'r', locked by "
    "another process, or not writable"
)


cdef hid_t with_own_driver(hid_t fapl) except -1:
    if fapl == H5P.H5P_DEFAULT:
        return default_fapl
    if H5P.H5Pget_driver(fapl) == H5FD_SEC2:  # what is no such list, its user will refuse
        check(H5P.H5Pset_driver(fapl, driver_id, NULL))
    return fapl


cdef hid_t open_path(
    bytes path, unsigned flags, hid_t fcpl, hid_t fapl, bint transactional, str action
) except -1:
    cdef const char *text = path
    cdef hid_t identifier
    cdef h5b_file *file
    fapl = with_own_driver(fapl)
    with nogil:
        identifier = h5b_driver_open(text, flags, fcpl, fapl, transactional)
    check_as(identifier, None, action, 0, path)
    file = file_at(identifier) if h5b_driver.troubled else NULL
    number = 0 if file == NULL else file.store.error
    if number == H5B_ABANDONED:  # it has joined handles that still show what was given up
        cause = ABANDONED
    elif number and flags & (H5F_ACC_TRUNC | H5F_ACC_EXCL):
        cause, file.loss_is_known = os.strerror(number), True
    else:
        return identifier
    H5Idec_ref(identifier)
    raise OSError(number, f"Unable to {action} {os.fsdecode(path)!r} ({cause})")


cdef h5b_file *file_at(hid_t where) noexcept:
    """Return NULL also for what is closed, which the caller's own call goes on to report."""
    try:
        return h5b_driver_find(file_number(where))
    except Exception:
        return NULL


cdef object refusal(h5b_file *file, str subject):
    cdef int number = EPERM if file.store.inherited else file.store.error
    if file.is_borrowed:
        cause = BORROWED
    elif file.store.inherited:
        cause = (
            "the file was opened before a fork, and only the process that opened it may write: "
            "close it before forking, and open it here"
        )
    elif file.store.error == H5B_ABANDONED:
        cause = ABANDONED
    else:
        cause = (
            f"{os.fsdecode(<bytes>h5b_driver_cause(number))}; the file takes no more changes, and "
            "closing takes it back to its last flush"
        )
    return OSError(number, f"Unable to write {subject} ({cause})")


cdef int refuse_if_troubled(hid_t where) except -1:
    cdef h5b_file *file = file_at(where) if h5b_driver.troubled else NULL
    if file != NULL and file.is_troubled:
        raise refusal(file, describe(where))
    return 0


cdef int raise_loss() except -1:
    cdef h5b_loss *loss
    if h5b_driver.losses == NULL:
        return 0
    errors = []
    while h5b_driver.losses != NULL:
        loss = h5b_driver.losses
        errors.append(OSError(loss.error, os.fsdecode(<bytes>loss.message)))
        h5b_driver.losses = loss.next
        free(loss)
    first = errors.pop()
    for other in errors:
        first.add_note(str(other))
    raise first


cdef void expect_flush() noexcept:
    h5b_driver_expect_flush()


cdef int commit_flushed(bint succeeded) except -1:
    cdef h5b_file *failed
    with nogil:
        failed = h5b_driver_commit_flushed(succeeded)
    if succeeded and failed != NULL:
        raise refusal(failed, repr(os.fsdecode(<bytes>failed.name)))
    return 0


cdef bint has_transaction(hid_t file) noexcept:
    cdef h5b_file *found = file_at(file)
    return found != NULL and found.store.transaction != NULL and not found.is_troubled


cdef void give_up_transaction(hid_t file) noexcept:
    cdef h5b_file *found = file_at(file)
    if has_transaction(file):
        h5b_driver_abandon(found)
        found.loss_is_known = True


cdef int refuse_if_failed(hid_t file, bint is_last) except -1:
    cdef h5b_file *found = file_at(file)
    if found == NULL or not found.store.error or found.store.inherited:
        return 0
    if is_last and not found.loss_is_known:
        return 0  # the driver reports it, with what became of the file
    raise refusal(found, describe(file))


cdef int go_live(hid_t file) except -1:
    cdef h5b_file *found = file_at(file)
    if found != NULL:
        h5b_driver_go_live(found)
    return refuse_if_troubled(file)


cdef const h5b_store *store_of(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    return NULL if file == NULL else &file.store


cdef bint has_read_cache_image(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    return file != NULL and file.has_read_cache_image


def is_transactional(object_id):
    """Return whether the file that an object is in has a transaction."""
    cdef h5b_file *file
    with lock:
        file = file_at(object_id._identifier)
        return file != NULL and file.store.transaction != NULL


def takes_no_changes(object_id):
    """Return whether the file that an object is in has failed, or was inherited by a fork."""
    cdef h5b_file *file
    with lock:
        file = file_at(object_id._identifier) if h5b_driver.troubled else NULL
        return file != NULL and file.is_troubled


def is_writing(bytes path):
    """Return whether this process has the file open for writing."""
    with lock:
        return h5b_driver_is_writing(path)


def recover(bytes path, bint force, bint clear_flag):
    """Return (changed, errno, cause). `cause` is None on success, and errno may be None."""
    cdef const char *text = path
    cdef c_bool changed = False
    cdef int error
    with lock:  # against a fork, whose child would keep the file's lock
        with nogil:
            if clear_flag:
                error = h5b_recover(text, force, &changed)
            else:
                error = h5b_recover_transaction(text, force, &changed)
    cause = os.fsdecode(<bytes>h5b_recovery_problem(error)) if error else None
    return bool(changed), error if error > 0 else None, cause


def checksum(bytes data):
    """Return the checksum that the HDF5 format prescribes for metadata."""
    return h5b_checksum(<const char *>data, len(data), 0)


def report_losses_directly():
    """From now on a close that loses data says so on stderr, and sets the exit status."""
    with lock:
        h5b_driver.is_exiting = True
        raise_loss()


driver_status = &h5b_driver
with lock:
    driver_id = check(h5b_driver_register())
    default_fapl = with_own_driver(check(H5P.H5Pcreate(H5P.H5P_FILE_ACCESS)))
