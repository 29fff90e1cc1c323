"""The way to the C file driver: opening, commits, failures and recovery."""

from libc.errno cimport EPERM
from libc.stdlib cimport free, getenv

from h5bind._core.runtime.errors cimport check, check_as, describe
from h5bind._core.runtime.identifiers cimport file_number
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5P
from h5bind._libhdf5.H5F cimport H5F_ACC_EXCL, H5F_ACC_RDWR, H5F_ACC_TRUNC
from h5bind._libhdf5.H5FD cimport H5FD_SEC2
from h5bind._libhdf5.H5I cimport H5Idec_ref

import os

from h5bind._core.runtime.warning_types import RollbackWarning, warn


cdef extern from "driver/driver.h" nogil:
    ctypedef struct H5FD_t:
        unsigned long fileno

    ctypedef struct h5b_placement:
        bint gathers_metadata

    ctypedef struct h5b_file:
        H5FD_t base
        h5b_store store
        char *name
        uint64_t allocated
        h5b_placement placement
        bint is_troubled
        bint is_borrowed
        bint reads_live, is_followed
        bint was_joined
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
    bint h5b_driver_has_undo_file(const h5b_file *)
    void h5b_driver_give_up_undo_file(h5b_file *)
    h5b_file *h5b_driver_next_reached(h5b_file *, bint)
    void h5b_store_expect_unseen_writes(h5b_store *)
    void h5b_driver_abandon(h5b_file *)
    void h5b_driver_go_live(h5b_file *)
    void h5b_driver_follow(unsigned long)
    void h5b_set_aside(h5b_placement *, uint64_t *, uint64_t)

cdef extern from "driver/recovery.h" nogil:
    ctypedef struct h5b_findings:
        bint changed, discarded, is_writer_unknown, undo_did_not_fit

    unsigned H5B_TO_REPAIR, H5B_FORCE
    const char *H5B_JOURNAL_SUFFIX
    const char *H5B_UNDO_SUFFIX
    int h5b_recover(const char *, unsigned, void *, h5b_findings *)
    const char *h5b_recovery_problem(int)
    unsigned h5b_checksum(const void *, size_t, unsigned)

# What the names of a file's side files add to its own.
JOURNAL_SUFFIX = H5B_JOURNAL_SUFFIX.decode("ascii")
UNDO_SUFFIX = H5B_UNDO_SUFFIX.decode("ascii")

cdef hid_t default_fapl

cdef str ABANDONED = (
    "an exception ended the file's transaction, so all changes since its last commit are lost: "
    "close every handle on the file, and open it again"
)
BORROWED = (
    "a link or a virtual dataset leads to its file, which could be opened only for reading: it is "
    "open in mode 'r', locked by another process, or not writable"
)


cdef hid_t with_own_driver(hid_t fapl) except -1:
    if fapl == H5P.H5P_DEFAULT:
        return default_fapl
    # An invalid list is left for the caller's own call to refuse.
    if H5P.H5Pget_driver(fapl) == H5FD_SEC2:
        check(H5P.H5Pset_driver(fapl, driver_id, NULL))
    return fapl


cdef hid_t open_path(
    bytes path, unsigned flags, hid_t fcpl, hid_t fapl, bint transactional, str action
) except -1:
    cdef const char *text = path
    cdef hid_t identifier
    cdef h5b_file *file
    cdef bint creates = flags & (H5F_ACC_TRUNC | H5F_ACC_EXCL)
    if creates or flags & H5F_ACC_RDWR:
        check_undo_setting()
    fapl = with_own_driver(fapl)
    warn_of_rollbacks()
    with nogil:
        identifier = h5b_driver_open(text, flags, fcpl, fapl, transactional)
    if flags & H5F_ACC_TRUNC:  # no warning is due for a file that is being replaced
        take_rollbacks()
    check_as(identifier, None, action, 0, path)
    try:
        warn_of_rollbacks()
    except BaseException:
        H5Idec_ref(identifier)
        raise
    file = file_at(identifier) if h5b_driver.troubled else NULL
    number = 0 if file == NULL else file.store.error
    # libhdf5 has joined this opening to handles that still show the abandoned changes.
    if number == H5B_ABANDONED:
        cause = ABANDONED
    elif number and creates:
        cause, file.loss_is_known = os.strerror(number), True
    else:
        return identifier
    H5Idec_ref(identifier)
    raise OSError(number, f"Unable to {action} {os.fsdecode(path)!r} ({cause})")


cdef int check_undo_setting() except -1:
    cdef const char *setting = getenv("H5BIND_UNDO")
    if setting != NULL and <bytes>setting not in (b"", b"0", b"1"):
        raise ValueError(f"H5BIND_UNDO must be 0 or 1, not {os.fsdecode(<bytes>setting)!r}")
    return 0


cdef list take_rollbacks():
    cdef h5b_loss *notice
    cdef list notices = []
    while (notice := h5b_driver.rollbacks) != NULL:
        notices.append((<bytes>notice.message, notice.error))
        h5b_driver.rollbacks = notice.next
        free(notice)
    return notices


cdef int warn_of_rollbacks() except -1:
    if h5b_driver.rollbacks != NULL:
        for name, error in take_rollbacks():
            if error:
                warn_of_unused_undo_file(name)
            else:
                warn_of_rollback(name)
    return 0


cdef warn_of_rollback(bytes name):
    warn(
        f"The writer of {os.fsdecode(name)!r} did not close it: the file is as it was at its last "
        "flush, and later changes are discarded",
        RollbackWarning,
    )


cdef warn_of_unused_undo_file(bytes name):
    warn(
        f"The writer of {os.fsdecode(name)!r} died, but the file was not taken back to its last "
        "flush: it no longer matches the undo file, which has been removed. Unless the file has "
        "been replaced since, it may hold a part of that writer's last changes",
        UserWarning,
    )


cdef h5b_file *file_at(hid_t where) noexcept:
    """Return NULL for another driver, or for a closed object, which the caller's call reports."""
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
            "close it before forking, and open it again in this process"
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
        return warn_of_rollbacks()  # of files that libhdf5 has opened by itself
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


cdef bint has_undo_file(hid_t where) noexcept:
    cdef h5b_file *found = file_at(where)
    return found != NULL and h5b_driver_has_undo_file(found)


cdef void expect_unseen_writes(hid_t where) noexcept:
    cdef h5b_file *found = file_at(where)
    if found != NULL:
        h5b_store_expect_unseen_writes(&found.store)


cdef bint is_shared_with_undo_file(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    return file != NULL and file.was_joined and h5b_driver_has_undo_file(file)


cdef list reached_files(bint if_overwritten):
    cdef h5b_file *file = NULL
    cdef list numbers = []
    if not h5b_driver.files_reached:
        return numbers
    while (file := h5b_driver_next_reached(file, if_overwritten)) != NULL:
        numbers.append(file.base.fileno)
    return numbers


cdef void give_up_undo_file(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    if file != NULL:
        h5b_driver_give_up_undo_file(file)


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


cdef void follow_file(unsigned long fileno) noexcept:
    h5b_driver_follow(fileno)


cdef bint is_followed_file(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    return file != NULL and file.is_followed


cdef bint reads_beside_swmr_writer(unsigned long fileno) noexcept:
    cdef h5b_file *file = h5b_driver_find(fileno)
    return file != NULL and file.reads_live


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


def set_aside_for_metadata(object_id, uint64_t size):
    """Have the next `size` bytes of a new file's metadata lie before all that is yet to come."""
    cdef h5b_file *file
    with lock:
        file = file_at(object_id._identifier)
        if file == NULL or not file.placement.gathers_metadata:
            raise ValueError("Room for metadata needs a new file with the default driver")
        h5b_set_aside(&file.placement, &file.allocated, size)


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
    """Return (changed, errno, cause). `cause` is None on success, and errno may be None.

    Without `clear_flag` it does what an opening for reading would, and so warns of a rollback.
    """
    cdef h5b_findings findings
    cdef int error = run_recovery(path, force * H5B_FORCE | clear_flag * H5B_TO_REPAIR, &findings)
    if findings.discarded and not clear_flag:
        warn_of_rollback(path)
    if findings.undo_did_not_fit:
        warn_of_unused_undo_file(path)
    cause = os.fsdecode(<bytes>h5b_recovery_problem(error)) if error else None
    return bool(findings.changed), error if error > 0 else None, cause


def has_unknown_writer(bytes path):
    """Return whether a file has the side file of a writer that may or may not be alive."""
    cdef h5b_findings findings
    run_recovery(path, 0, &findings)
    return bool(findings.is_writer_unknown)


cdef int run_recovery(const char *path, unsigned options, h5b_findings *findings) except? -1:
    with lock:  # keeps a fork out, whose child would inherit the lock on the file
        with nogil:
            return h5b_recover(path, options, NULL, findings)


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
