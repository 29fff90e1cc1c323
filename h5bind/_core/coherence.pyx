"""Keeps h5bind's caches and libhdf5 in agreement: a chunk is dirty in at most one of the two."""

from h5bind._core.chunk_cache cimport ChunkCache, caches_with_pending_writes
from h5bind._core.errors cimport check_as, check_at
from h5bind._core.layout cimport CHUNKED, CONTIGUOUS, VIRTUAL
from h5bind._core.lock cimport lock
from h5bind._core.open_files cimport OpenFile, known_files
from h5bind._core.states cimport DatasetState, all_states, detach_file, drop_idle_states, state_of
from h5bind._libhdf5 cimport H5O
from h5bind._libhdf5.H5D cimport H5Dflush

import atexit
import os

from h5bind._core.lock import library_lock

holds_writes_back = True


cdef int store_everything() except -1:
    cdef ChunkCache cache
    for cache in caches_with_pending_writes():
        cache.store_all()
    return 0


cdef int before_library_read(hid_t dataset) except -1:
    cdef DatasetState state = state_of(dataset, "use")
    if caches_with_pending_writes() and state.layout(dataset).storage == VIRTUAL:
        store_everything()  # any dataset may be one of its sources
    state.store_pending()
    return state.file.raise_failure()


cdef int before_library_write(hid_t dataset) except -1:
    before_library_read(dataset)
    return state_of(dataset, "use").forget_data()


cdef int after_library_write(hid_t dataset) except -1:
    cdef DatasetState state = state_of(dataset, "use")
    after_data_change(state, dataset)
    state.forget_layout()
    return state.read_extent(dataset)


cdef int after_data_change(DatasetState state, hid_t dataset) except -1:
    cdef DatasetState other
    state.unflushed, state.reads_since_write = state.file.writable, 0
    state.forget_data()
    storage = state.layout(dataset).storage
    if storage == VIRTUAL and state.file.writable:
        for other in all_states():
            other.forget_layout()
        check_as(H5Dflush(dataset), OSError, "flush the sources of", dataset, None)
    elif storage != CHUNKED and storage != CONTIGUOUS:
        state.forget_layout()  # it may just have been allocated
    return 0


cdef unsigned long file_number(hid_t where) except? 0:
    cdef H5O.H5O_info1_t info  # for an attribute, that of its object
    check_at(H5O.H5Oget_info2(where, &info, H5O.H5O_INFO_BASIC), where, None)
    return info.fileno


cdef int before_file_access(hid_t where) except -1:
    cdef unsigned long fileno = file_number(where) if where else 0
    cdef ChunkCache cache
    cdef OpenFile file
    for cache in caches_with_pending_writes():
        if not where or cache.file.fileno == fileno:
            cache.store_all()
    for file in known_files():
        if not where or file.fileno == fileno:
            file.raise_failure()
    return 0


cdef int before_new_datasets() except -1:
    return drop_idle_states()


cdef int after_mode_change(hid_t file) except -1:
    return detach_file(file_number(file))


def _before_exit():
    # libhdf5 closes what is left open only after Python has gone, and our caches with it.
    global holds_writes_back
    with lock:
        holds_writes_back = False
        before_file_access(0)


def _before_fork():
    # A child has no workers to finish an encoding, and must not store its parent's chunks again.
    lock.enter()
    store_everything()


atexit.register(_before_exit)
os.register_at_fork(
    before=_before_fork, after_in_parent=library_lock.release, after_in_child=library_lock.release
)
