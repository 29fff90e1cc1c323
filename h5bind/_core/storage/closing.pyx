"""Flushing and closing: where all that is held back has to reach the file."""

from h5bind._core.runtime.errors cimport check, check_at, closed_objects, describe
from h5bind._core.runtime.identifiers cimport (
    file_number,
    has_mounted,
    open_identifiers,
    release,
    share,
)
from h5bind._core.runtime.lock cimport lock
from h5bind._core.runtime.object_paths cimport forget_identifier, forget_paths, has_paths
from h5bind._core.storage.changes cimport note_file_flushed, note_rollback
from h5bind._core.storage.chunk_cache cimport (
    ChunkCache,
    caches_with_pending_writes,
    end_requests_of_closed_files,
)
from h5bind._core.storage.driver cimport (
    commit_flushed,
    driver_status,
    expect_flush,
    give_up_transaction,
    give_up_undo_file,
    h5b_store,
    has_transaction,
    is_shared_with_undo_file,
    raise_loss,
    reached_files,
    refuse_if_failed,
    store_of,
)
from h5bind._core.storage.failures cimport raise_noted
from h5bind._core.storage.flushing cimport flush_other_handles
from h5bind._core.storage.guards cimport looking_at_file
from h5bind._core.storage.handles cimport count_wrappers
from h5bind._core.storage.live_maps cimport hold_mapped, let_go_of, release_maps_if_deleted
from h5bind._core.storage.open_files cimport file_of
from h5bind._core.storage.permissions cimport (
    has_opened_writer,
    may_only_read,
    unused_restricted_handle,
)
from h5bind._core.storage.reopening cimport Reopening, handles_spoilt_by_closing
from h5bind._core.storage.states cimport (
    DatasetState,
    any_virtual,
    close_handle,
    known_state,
    note_flush,
    tidy_file,
)
from h5bind._libhdf5 cimport H5F, H5I, H5P
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t

import time

# Closing notes each object's name for later error messages. For an object that was opened by
# address, libhdf5 searches the whole file, so after this many seconds the remaining objects go
# without a name.
cdef double NAMING_SECONDS = 0.05
# A finalizer may close a file after Python has cleared the names of this module.
cdef object monotonic = time.monotonic

# Datasets that nobody holds, but whose chunks could not be stored yet -> their file's number
cdef dict kept = {}

cdef enum:
    MANY_DATASETS = 100  # exceeds MAX_IDLE of `states.pyx`, so some of that many are open
cdef unsigned long closes_weakly = 0  # the number of the last file found to have H5F_CLOSE_WEAK


cdef int close_object(hid_t identifier) except -1:
    cdef H5I.H5I_type_t kind = H5I.H5Iget_type(identifier) if identifier > 0 else H5I.H5I_BADID
    if kind not in (H5I.H5I_FILE, H5I.H5I_GROUP, H5I.H5I_DATASET, H5I.H5I_DATATYPE, H5I.H5I_ATTR):
        return release(identifier)
    try:
        if kind == H5I.H5I_ATTR or H5I.H5Iget_ref(identifier) != 1:
            release(identifier)
        elif kind == H5I.H5I_DATASET:
            close_dataset(identifier, True)
        elif kind == H5I.H5I_FILE:
            close_file_handle(identifier)
        else:
            close_other(identifier, kind)
    finally:
        raise_loss()
    end_requests_of_closed_files()
    cdef hid_t unused = unused_restricted_handle()
    return close_object(unused) if unused else 0


cdef int close_dataset(hid_t dataset, bint may_keep) except -1:
    cdef DatasetState state = known_state(dataset)
    if may_keep and state is not None and state.cache is not None and state.cache.writer == dataset:
        state.cache.store_all()
        if state.cache.dirty:  # for the next flush to try again
            kept[dataset] = state.file.fileno
            return 0
    if kept:
        kept.pop(dataset, None)
    forget_identifier(dataset)
    cdef list others = None
    try:
        release_maps_if_deleted(dataset)
        others = handles_spoilt_by_closing(dataset)
    finally:
        if others:
            with Reopening(others):
                close_handle(dataset)
        elif H5I.H5Iis_valid(dataset) > 0:  # a signal handler may have closed the file meanwhile
            close_handle(dataset)
    return 0


cdef int close_other(hid_t identifier, H5I.H5I_type_t kind) except -1:
    # The members of a deleted group go with its last handle.
    cdef list held = hold_mapped(identifier, b"") if kind == H5I.H5I_GROUP else None
    try:
        return release(identifier)
    finally:
        let_go_of(held)


cdef int close_file_handle(hid_t file) except -1:
    """Close a file's handle. Its datasets stay open, unless the file has H5F_CLOSE_STRONG."""
    cdef h5b_object_info_t info
    cdef ChunkCache cache
    if h5b_object_info(file, &info) < 0:
        return release(file)
    if has_mounted():
        info.fileno = file_number(file)
    if has_paths(info.fileno) and H5F.H5Fget_obj_count(file, H5F.H5F_OBJ_ALL) == 1:
        forget_paths(info.fileno)
    cdef bint is_untidy = True
    try:
        is_untidy = not leaves_many_datasets_open(file, info.fileno)
        for cache in caches_with_pending_writes():
            if cache.file.fileno == info.fileno:
                cache.store_all()
        close_kept(info.fileno, False)
        note_flush()
        if is_shared_with_undo_file(info.fileno):  # libhdf5 flushes then, so that is a commit
            flush_by_identifier(file)
    finally:
        try:
            release(file)
        finally:
            if is_untidy:
                tidy_file(info.fileno)
    return raise_noted(info.fileno)


cdef bint leaves_many_datasets_open(hid_t file, unsigned long fileno) except -1:
    """Whether closing this handle can skip `tidy_file`, which looks at every open dataset.

    That matters because each `dataset.file` makes a handle.
    """
    global closes_weakly
    cdef H5F.H5F_close_degree_t degree = H5F.H5F_CLOSE_STRONG
    cdef hid_t fapl
    if count_wrappers() < MANY_DATASETS or store_of(fileno) == NULL:
        return False
    if file_of(file, fileno).datasets < MANY_DATASETS:
        return False
    if fileno != closes_weakly:
        fapl = check(H5F.H5Fget_access_plist(file))
        H5P.H5Pget_fclose_degree(fapl, &degree)
        H5P.H5Pclose(fapl)
        closes_weakly = fileno if degree == H5F.H5F_CLOSE_WEAK else 0
    return fileno == closes_weakly


cdef int close_kept(unsigned long fileno, bint may_keep) except -1:
    for dataset in [dataset for dataset in kept if kept[dataset] == fileno]:
        close_dataset(dataset, may_keep)
    return 0


cdef int force_close(hid_t identifier) except -1:
    if H5I.H5Iis_valid(identifier) <= 0:
        return 0
    description = describe(identifier)
    try:
        for _ in range(check(H5I.H5Iget_ref(identifier))):
            close_object(identifier)
        if identifier in kept:
            close_dataset(identifier, False)
    finally:
        closed_objects[identifier] = description
    return 0


cdef int close_file(ObjectID file, bint commit) except -1:
    cdef list errors = []
    cdef hid_t handle = file.hid
    cdef unsigned its_objects = (H5F.H5F_OBJ_ALL & ~H5F.H5F_OBJ_FILE) | H5F.H5F_OBJ_LOCAL
    try:
        with looking_at_file(file):
            if commit and (driver_status.troubled or has_transaction(handle)):
                settle(file)
    except BaseException as error:
        errors.append(error)
    if not commit or (errors and not may_only_read(handle)):
        note_rollback(handle)
        give_up_transaction(handle)

    deadline = monotonic() + NAMING_SECONDS
    cdef set tried = set()
    # Closing one dataset may give others new identifiers.
    while remaining := set(open_identifiers(handle, its_objects)) - tried:
        tried |= remaining
        for identifier in sorted(remaining, reverse=True):
            try:
                if monotonic() > deadline:
                    closed_objects[identifier] = f"an object in {describe(handle)}"
                force_close(identifier)
            except BaseException as error:
                errors.append(error)
    try:
        force_close(handle)
        flush_reached_files(True)
    except BaseException as error:
        errors.append(error)
    if errors:
        for note in getattr(errors[-1], "__notes__", ()):  # the last error's notes say what is lost
            if note not in getattr(errors[0], "__notes__", ()):
                errors[0].add_note(note)
        raise errors[0]
    return 0


cdef int settle(ObjectID file) except -1:
    """Commit, or raise a failure, as a writer closes. The driver waits for the last handle."""
    if may_only_read(file.hid):
        return 0
    own = H5F.H5Fget_obj_count(file.hid, H5F.H5F_OBJ_ALL | H5F.H5F_OBJ_LOCAL)
    is_last = H5F.H5Fget_obj_count(file.hid, H5F.H5F_OBJ_ALL) == own
    refuse_if_failed(file.hid, is_last)
    # A virtual dataset or a mount holds a file open without an identifier.
    if has_transaction(file.hid) and (not is_last or any_virtual() or has_mounted()):
        flush_file(file, False)
    return 0


cdef int flush_file(ObjectID where, bint with_mounted) except -1:
    flush_one_file(where, with_mounted)
    return flush_reached_files(True)


cdef int flush_reached_files(bint if_overwritten) except -1:
    """Flush the files that links and virtual datasets lead to.

    With h5py, what is overwritten there survives a kill although no flush follows.

    The driver cannot tell which file has led to which, so any flush or close covers them all.
    """
    cdef list numbers = reached_files(if_overwritten)
    if not numbers:
        return 0
    ways = {file_number(way): way for way in ways_into_files()}
    for number in numbers:
        if number in ways and H5I.H5Iis_valid(ways[number]) > 0:
            flush_by_identifier(ways[number])
        elif if_overwritten and any_virtual():  # no call can flush a source that libhdf5 holds
            give_up_undo_file(number)
    return 0


def flush_own_files():
    """Flush each file that this process writes through h5bind's driver. Raise the first failure."""
    cdef const h5b_store *store
    cdef dict writers = {}
    cdef list errors = []
    if not has_opened_writer():  # a worker that only reads should not wait for the lock
        return
    with lock:
        for way in ways_into_files():
            store = store_of(number := file_number(way))
            if store != NULL and not store.inherited and not may_only_read(way):
                writers[number] = way
        for way in writers.values():
            try:
                flush_by_identifier(way)
            except Exception as error:
                errors.append(error)
        flush_reached_files(True)
    if errors:
        raise errors[0]


cdef object ways_into_files():
    """Return all identifiers by which a file can be flushed, since its own may be gone."""
    kinds = H5F.H5F_OBJ_FILE | H5F.H5F_OBJ_GROUP | H5F.H5F_OBJ_DATASET
    return open_identifiers(H5F.H5F_OBJ_ALL, kinds)


cdef int flush_by_identifier(hid_t where) except -1:
    cdef ObjectID wrapper = share(ObjectID, where)
    try:
        return flush_one_file(wrapper, False)
    finally:
        wrapper.close()


cdef int flush_one_file(ObjectID where, bint with_mounted) except -1:
    cdef H5F.H5F_scope_t scope = H5F.H5F_SCOPE_GLOBAL if with_mounted else H5F.H5F_SCOPE_LOCAL
    cdef int status
    with looking_at_file(None if with_mounted else where):
        if kept:
            close_kept(file_number(where.hid), True)
        if may_only_read(where.hid) and has_transaction(where.hid):
            return 0  # a commit is for the writer to make
        flush_other_handles(where.hid)
        if with_mounted and has_mounted():  # libhdf5 does not say which files are mounted
            for file in open_identifiers(H5F.H5F_OBJ_ALL, H5F.H5F_OBJ_FILE):
                flush_other_handles(file)
        expect_flush()
        with nogil:
            status = H5F.H5Fflush(where.hid, scope)
        commit_flushed(status >= 0)
        check_at(status, where.hid, None)
        return note_file_flushed(where.hid)
