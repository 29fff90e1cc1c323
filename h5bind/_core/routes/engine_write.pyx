"""Writes on the engine route: values are copied into cached chunks, which are stored later."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t

from h5bind._core.routes.engine_read cimport load_chunks
from h5bind._core.routes.engine_view cimport map_selection
from h5bind._core.runtime cimport engine
from h5bind._core.runtime.engine cimport h5b_cursor, h5b_mapping
from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.lock cimport lock
from h5bind._core.storage cimport chunk_cache, coherence
from h5bind._core.storage.chunk_cache cimport SEALED, Chunk, ChunkCache
from h5bind._core.storage.driver cimport before_change
from h5bind._core.storage.layout cimport Layout

cdef enum:
    # A write of this size is no piecemeal update, so its chunks are not expected to change again.
    BULK_BYTES = 4 << 20
    # A copy of this size is worth letting other threads run.
    LONG_COPY_BYTES = 64 << 10


cdef int write_with_engine(
    DatasetState state, hid_t dataset, Selection selection, cnp.ndarray values
) except -1:
    """Write values of the stored dtype. No other thread sees the dataset half written."""
    cdef h5b_mapping mapping
    cdef ChunkCache cache = state.chunks(dataset)
    _keep_alive = map_selection(&mapping, cache.layout, selection, values, True)
    state.flush_library(dataset)
    state.version += 1
    lock.enter()  # a second hold, which loading chunks does not give up
    try:
        write_chunks(state, dataset, &mapping, selection.size * mapping.itemsize >= BULK_BYTES)
    finally:
        lock.leave()
    if not coherence.holds_writes_back:
        cache.store_all()
    before_change(dataset)
    return state.file.raise_failure()


cdef int write_chunks(DatasetState state, hid_t dataset, h5b_mapping *mapping, bint bulk) except -1:
    cdef ChunkCache cache = state.cache
    cdef Layout layout = cache.layout
    cdef h5b_cursor cursor
    cdef Chunk chunk
    cdef list to_load = None, shares = None
    cdef bint more = True
    engine.cursor_start(&cursor, mapping)
    while more:
        chunk = cache.lookup(cursor.key)
        if chunk is not None and chunk.condition == SEALED:
            chunk.stays = True
            cache.store_sealed()
            state.file.raise_failure()
        if chunk is not None:
            update(cache, dataset, chunk, mapping, cursor.elements, bulk)
        elif cursor.elements == layout.elements_within(cursor.key, layout.extent):
            chunk = cache.new_chunk(cursor.key)
            if cursor.elements < layout.chunk_elements:
                layout.fill_chunk(chunk.data)  # the padding shows after a resize
            update(cache, dataset, chunk, mapping, cursor.elements, bulk)
        else:
            if to_load is None:
                to_load, shares = [], []
            to_load.append(cache.new_chunk(cursor.key))
            shares.append(cursor.elements)

        before_change(dataset)
        more = engine.cursor_next(&cursor, mapping)
        if to_load is not None and (not more or len(to_load) >= 2 * engine.threads()):
            load_chunks(state, dataset, to_load)
            for chunk, elements in zip(to_load, shares):
                update(cache, dataset, chunk, mapping, elements, bulk)
            to_load = None
        state.file.raise_failure()
        version = state.version
        PyErr_CheckSignals()  # also after the last chunk: this may be one block of a long write
        if state.version != version:
            raise RuntimeError(f"A signal handler changed {describe(dataset)} during a write")
    return 0


cdef int update(
    ChunkCache cache, hid_t dataset, Chunk chunk, h5b_mapping *mapping, int64_t elements, bint bulk
) except -1:
    cache.make_dirty(chunk, dataset)
    if elements * mapping.itemsize >= LONG_COPY_BYTES:
        with nogil:
            engine.gather(mapping, chunk.key, chunk.data)
    else:
        engine.gather(mapping, chunk.key, chunk.data)
    chunk.written += elements

    # A chunk that has had all its elements is done with, if the writer is moving forward. One that
    # is rewritten again and again stays.
    if (bulk or chunk.key > cache.last_sealed) and chunk.written >= cache.layout.elements_within(
        chunk.key, cache.layout.limit
    ):
        cache.last_sealed = max(cache.last_sealed, chunk.key)
        cache.seal(chunk, False)
    return chunk_cache.keep_to_budget()
