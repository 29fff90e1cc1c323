"""Making libhdf5's caches of open datasets harmless before H5Ocopy, which mishandles them."""

from libc.stdint cimport int64_t

from h5bind._core.runtime cimport engine
from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.identifiers cimport open_identifiers
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.chunk_io cimport stored_mask, stored_size
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.layout cimport CHUNKED, VIRTUAL, Layout
from h5bind._core.storage.states cimport DatasetState, close_handle, state_of
from h5bind._libhdf5 cimport H5F, H5O
from h5bind._libhdf5.H5 cimport H5_INDEX_NAME, H5_ITER_NATIVE, hsize_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cdef enum:
    MAX_CHUNKS_TO_DROP = 10000000

cdef set FILTERS_THAT_LEAVE_ROOM = {
    engine.H5B_DEFLATE, engine.H5B_SHUFFLE, engine.H5B_LZF, engine.H5B_ZSTD
}

library_used = False


cdef int prepare_copy(hid_t where, bytes source) except -1:
    global library_used
    cdef DatasetState state
    cdef H5O.H5O_info1_t info
    if not library_used:
        return 0
    if H5O.H5Oget_info_by_name2(where, source, &info, H5O.H5O_INFO_BASIC, H5P_DEFAULT) < 0:
        return 0  # the copy fails too, and says why
    cdef bint still_used = False, has_virtual = False
    for dataset in open_identifiers(H5F.H5F_OBJ_ALL, H5F.H5F_OBJ_DATASET):
        state = state_of(dataset, "use")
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
            close_handle(dataset)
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
    return any([filter_id not in FILTERS_THAT_LEAVE_ROOM for filter_id, _, _ in layout.filters])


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
        stored_mask(dataset, origin, stored_size(dataset, origin))
    return 0
