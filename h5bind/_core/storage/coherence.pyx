"""Keeps h5bind's caches and libhdf5 in agreement: a chunk is dirty in at most one of the two."""

from libc.stdint cimport int64_t

from h5bind._core.runtime cimport engine
from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.identifiers cimport file_number, release
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.chunk_cache cimport ChunkCache, caches_with_pending_writes
from h5bind._core.storage.chunk_io cimport read_stored, stored_size
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS, VIRTUAL, Layout
from h5bind._core.storage.live_maps cimport is_mapped, refresh_sieve
from h5bind._core.storage.open_files cimport OpenFile, known_files
from h5bind._core.storage.states cimport (
    DatasetState,
    all_states,
    detach_file,
    drop_idle_states,
    open_datasets,
    state_of,
)
from h5bind._libhdf5 cimport H5O
from h5bind._libhdf5.H5 cimport H5_INDEX_NAME, H5_ITER_NATIVE, hsize_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

import atexit
import os

from h5bind._core.runtime.lock import library_lock

cdef enum:
    MAX_CHUNKS_TO_DROP = 10000000

cdef set FILTERS_THAT_LEAVE_ROOM = {
    engine.H5B_DEFLATE, engine.H5B_SHUFFLE, engine.H5B_LZF, engine.H5B_ZSTD
}

cdef bint library_used = False  # for data, since the last copy

holds_writes_back = True


cdef int store_everything() except -1:
    cdef ChunkCache cache
    for cache in caches_with_pending_writes():
        cache.store_all()
    return 0


cdef int before_library_read(hid_t dataset) except -1:
    global library_used
    cdef DatasetState state = state_of(dataset, "use")
    if caches_with_pending_writes() and state.layout(dataset).storage == VIRTUAL:
        store_everything()  # any dataset may be one of its sources
    state.store_pending()
    if is_mapped(state, dataset):
        refresh_sieve(state, dataset)
    library_used = state.in_library_cache = True
    return state.file.raise_failure()


cdef void after_first_write() noexcept:
    global library_used
    library_used = True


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
        flush_dataset(dataset)
    elif storage != CHUNKED and storage != CONTIGUOUS:
        state.forget_layout()  # it may just have been allocated
    elif is_mapped(state, dataset):
        state.flush_library(dataset)
    return 0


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


cdef int before_copy(hid_t where, bytes source) except -1:
    global library_used
    cdef DatasetState state
    cdef H5O.H5O_info1_t info
    before_file_access(0)  # external links can lead the copy into any file
    before_new_datasets()
    if not library_used:
        return 0
    if H5O.H5Oget_info_by_name2(where, source, &info, H5O.H5O_INFO_BASIC, H5P_DEFAULT) < 0:
        return 0  # the copy fails too, and says why
    cdef bint still_used = False, has_virtual = False
    for dataset, state in open_datasets():
        is_copied = info.type == H5O.H5O_TYPE_GROUP or state.key == (info.fileno, info.addr)
        still_used |= ready_for_copy(state, dataset, is_copied)
        if state.layout(dataset).storage == VIRTUAL and not state.file.is_parallel:
            has_virtual = True
            flush_dataset(dataset)
    if has_virtual:
        ready_all_for_copy(where, source)
    library_used = still_used or has_virtual
    return 0


cdef bint ready_for_copy(DatasetState state, hid_t dataset, bint is_copied) except -1:
    """Return whether libhdf5 may still hold chunks that would harm a later copy."""
    cdef Layout layout = state.layout(dataset)  # which tells a new state that it may be unflushed
    state.flush_library(dataset)  # the copy reads around the buffer of contiguous data
    if not (state.in_library_cache and cache_harms_copy(layout)):
        return False
    if is_copied:
        empty_library_cache(layout, dataset)
        state.in_library_cache = False
    return state.in_library_cache


cdef int ready_all_for_copy(hid_t where, bytes source) except -1:
    """A virtual dataset keeps its sources open, with their caches but without an identifier."""
    cdef list names = []
    cdef hid_t dataset
    cdef DatasetState state
    H5O.H5Ovisit_by_name2(  # if anything here fails, the copy does too, and says why
        where, source, H5_INDEX_NAME, H5_ITER_NATIVE, note_dataset, <void *>names,
        H5O.H5O_INFO_BASIC, H5P_DEFAULT,
    )
    for name in names:
        path = source if name == b"." else source + b"/" + name
        dataset = H5O.H5Oopen(where, path, H5P_DEFAULT)
        if dataset < 0:
            continue
        try:
            state = state_of(dataset, "copy")
            state.in_library_cache = True
            ready_for_copy(state, dataset, True)
        finally:
            release(dataset)
    return 0


cdef int note_dataset(
    hid_t _start, const char *name, const H5O.H5O_info1_t *info, void *names
) noexcept with gil:
    if info.type == H5O.H5O_TYPE_DATASET:
        (<list>names).append(<bytes>name)
    return 0


cdef bint cache_harms_copy(Layout layout) except -1:
    """H5Ocopy takes chunks from libhdf5's cache, by the coordinates under which it lists them.

    It puts each in the buffer that the last filter returned, and overruns one that the filter made
    smaller than a chunk, as a checksum after a compressor does.
    """
    if layout.storage == CHUNKED and not layout.addresses_reliable:
        return True
    return any([filter_id not in FILTERS_THAT_LEAVE_ROOM for filter_id, _ in layout.filters])


cdef int empty_library_cache(Layout layout, hid_t dataset) except -1:
    """No call does this, but reading a chunk's stored bytes drops that chunk."""
    cdef hsize_t origin[MAX_RANK]
    cdef int64_t key
    if not 0 <= layout.chunk_count <= MAX_CHUNKS_TO_DROP:
        raise RuntimeError(
            f"Unable to copy while {describe(dataset)}, which has over {MAX_CHUNKS_TO_DROP} "
            "chunks, is open: delete the variables that refer to it first"
        )
    for key in range(layout.chunk_count):
        layout.locate(key, origin)
        stored = bytearray(stored_size(dataset, origin) + 1)
        read_stored(dataset, H5P_DEFAULT, origin, <char *>stored, len(stored) - 1)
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
