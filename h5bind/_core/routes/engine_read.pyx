"""Reads on the engine route: planned under the library lock, run without it, a batch at a time.

Nothing holds a file still during a run. Instead the run is checked afterwards: if the dataset was
written, resized or closed meanwhile, whatever came of it is thrown away.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from h5bind._core.routes.engine_view cimport chunks_touched, map_selection
from h5bind._core.runtime cimport engine
from h5bind._core.runtime.engine cimport h5b_cursor, h5b_piece, h5b_source
from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage cimport chunk_cache
from h5bind._core.storage.chunk_cache cimport Chunk, ChunkCache
from h5bind._core.storage.chunk_index cimport Place
from h5bind._core.storage.chunk_io cimport ABSENT, read_stored, stored_size
from h5bind._core.storage.driver cimport h5b_read_at
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS, Layout
from h5bind._core.types.arrays cimport new_array
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython
cimport numpy as cnp

import os

cnp.import_array()

cdef enum:
    MAX_PIECES = 4096
    # A batch gives each thread about this much to decode, so that Ctrl-C is soon noticed ...
    BATCH_BYTES = 16 << 20
    # ... and holds no more stored bytes than this or a few chunks, for each thread.
    HELD_BYTES = 2 << 20
    HELD_CHUNKS = 4
    SHORT_RUN_BYTES = 256 << 10  # too few to share between threads

cdef dict CAUSES = {
    engine.H5B_TRUNCATED: "lies beyond the end of the file, which is truncated",
    engine.H5B_CORRUPT: "is damaged: it cannot be decompressed",
    engine.H5B_WRONG_LENGTH: "is damaged: it decodes to the wrong length",
    engine.H5B_BAD_CHECKSUM: "is damaged: it fails its checksum",
}

cdef int64_t origin_counts[4]


def pieces_by_origin():
    """How many pieces the engine has taken from where, for tests and profiling."""
    return dict(zip(("fill", "file", "library", "cache"), origin_counts))


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Plan:
    """One batch of pieces, and all that they point to."""

    cdef DatasetState state
    cdef Layout layout
    cdef ChunkCache cache  # None for contiguous data
    cdef hid_t dataset
    cdef bint may_unlock
    cdef h5b_piece *pieces
    cdef h5b_piece single
    cdef size_t count
    cdef int64_t unplanned  # pieces still to come, at most
    cdef size_t held_bytes
    cdef list held
    cdef list loading  # chunks to be admitted to the cache

    def __dealloc__(self):
        if self.pieces != &self.single:
            PyMem_Free(self.pieces)

    cdef h5b_piece *add(self, int64_t key) noexcept:
        cdef h5b_piece *piece = &self.pieces[self.count]
        memset(piece, 0, sizeof(h5b_piece))
        piece.key = key
        self.count += 1
        self.unplanned -= 1
        return piece

    cdef int find_stored(self, h5b_piece *piece) except -1:
        """Say where a chunk's stored bytes are, having libhdf5 fetch them if need be."""
        cdef hsize_t origin[MAX_RANK]
        cdef Place *place = self.cache.index.find(self.dataset, piece.key, self.unplanned)
        if place != NULL and not self.state.file.is_stale(place.address, place.size):
            piece.origin = engine.H5B_FROM_FILE if place.size else engine.H5B_FROM_FILL
            piece.address, piece.size, piece.filter_mask = place.address, place.size, place.mask
            return 0
        self.layout.locate(piece.key, origin)
        piece.size = stored_size(self.dataset, origin)
        if piece.size == 0:
            piece.origin = engine.H5B_FROM_FILL
            return 0
        cdef bytes stored = PyBytes_FromStringAndSize(NULL, piece.size)
        mask = read_stored(self.dataset, H5P_DEFAULT, origin, <char *>stored, piece.size)
        if mask == ABSENT:
            piece.origin = engine.H5B_FROM_FILL
            return 0
        piece.origin, piece.data, piece.filter_mask = engine.H5B_FROM_STORED, <char *>stored, mask
        self.held.append(stored)
        self.held_bytes += piece.size
        return 0

    cdef int add_chunk(self, int64_t key, bint worth_keeping) except -1:
        cdef h5b_piece *piece = self.add(key)
        cdef Chunk chunk = self.cache.lookup(key)
        if chunk is not None:
            piece.origin, piece.data = engine.H5B_FROM_DECODED, chunk.data
            self.held.append(chunk)
            return 0
        self.find_stored(piece)
        # What needs no decoding and has an address is cached by the operating system already.
        if worth_keeping and (
            piece.origin == engine.H5B_FROM_STORED
            or (piece.origin == engine.H5B_FROM_FILE and self.layout.pipeline.count)
        ):
            chunk = self.cache.new_chunk(key)
            piece.keep = chunk.data
            self.loading.append(chunk)
        return 0

    cdef bint is_full(self) noexcept:
        cdef size_t threads = engine.threads(), size = self.layout.pipeline.chunk_bytes
        if self.count == MAX_PIECES:
            return True
        return self.count % threads == 0 and (
            self.count * size >= threads * BATCH_BYTES
            or (self.count >= threads * HELD_CHUNKS and self.held_bytes >= threads * HELD_BYTES)
        )

    cdef bint run(self, const h5b_mapping *mapping) except -1:
        """Run the batch, and make room for the next. False if the dataset has changed meanwhile."""
        cdef uint64_t version = self.state.version
        cdef h5b_piece *failed
        cdef h5b_source source
        cdef size_t i
        source.pipeline, source.descriptor = &self.layout.pipeline, self.state.file.descriptor
        source.fill = NULL if self.layout.fill is None else <char *>self.layout.fill
        if self.may_unlock:
            lock.leave()
        with nogil:
            failed = engine.read(mapping, &source, self.pieces, self.count)
        if self.may_unlock:
            lock.enter()
        if self.state.version != version:
            return False
        if failed != NULL:
            raise self.error(failed)
        for i in range(self.count):
            origin_counts[<int>self.pieces[i].origin] += 1
        self.count = self.held_bytes = 0
        if self.held:
            self.held = []
        if self.loading:
            for chunk in self.loading:
                self.cache.admit(chunk)
            self.loading = []
            chunk_cache.keep_to_budget()
        return True

    cdef object error(self, h5b_piece *piece):
        what = "the chunk" if self.layout.storage == CHUNKED else "the data"
        origin = self.layout.origin_of(piece.key)
        start = f"Unable to read {describe(self.dataset)}: {what} at {origin}"
        if piece.status == engine.H5B_NO_MEMORY:
            return MemoryError(f"{start} does not fit in memory")
        if piece.status == engine.H5B_IO_ERROR:
            return OSError(piece.error_number, f"{start}: {os.strerror(piece.error_number)}")
        return OSError(f"{start} {CAUSES[piece.status]}")


cdef Plan new_plan(DatasetState state, hid_t dataset, int64_t pieces, bint may_unlock):
    cdef Plan plan = Plan.__new__(Plan)
    plan.state, plan.layout, plan.dataset = state, state.layout(dataset), dataset
    plan.unplanned, plan.may_unlock = pieces, may_unlock
    plan.pieces = &plan.single
    if pieces > 1:
        plan.pieces = <h5b_piece *>PyMem_Malloc(min(pieces, MAX_PIECES) * sizeof(h5b_piece))
        if plan.pieces == NULL:
            raise MemoryError()
    if plan.layout.storage == CHUNKED:
        plan.cache, plan.held, plan.loading = state.chunks(dataset), [], []
    state.flush_library(dataset)
    return plan


cdef inline bint read_run(
    DatasetState state, Layout layout, Selection selection, cnp.ndarray array, bint may_unlock
) noexcept:
    """Read a few elements that lie together, for which a plan would double the time.

    False if they are not such, or if anything went wrong: a plan will then find out what.
    """
    cdef int64_t first = 0, stride = 1, count = 1
    cdef int axis
    if selection.indices is not None or selection.points is not None:
        return False
    if cnp.PyArray_NBYTES(array) > SHORT_RUN_BYTES or not cnp.PyArray_IS_C_CONTIGUOUS(array):
        return False
    for axis in range(layout.rank - 1, -1, -1):
        if selection.axes[axis].count > 1 and (
            count != stride or selection.axes[axis].step != 1 or selection.axes[axis].flipped
        ):
            return False
        first += stride * selection.axes[axis].start
        count *= selection.axes[axis].count
        stride *= layout.extent[axis]

    return read_short(state, layout.address + first * layout.itemsize, array, may_unlock)


cdef cnp.ndarray read_row(DatasetState state, int64_t index, size_t row_bytes):
    """Loops over rows are common, and parsing would add a sixth to each turn."""
    cdef Layout layout = state.known_layout
    cdef uint64_t version = state.version, address = layout.address + index * row_bytes
    if not 0 <= index < layout.extent[0] or state.file.is_stale(address, row_bytes):
        return None
    dims = <cnp.npy_intp *>&layout.extent[1]
    row = new_array(layout.rank - 1, dims, state.known_element.own_dtype(), False)
    is_read = read_short(state, address, row, True)
    PyErr_CheckSignals()
    return row if is_read and state.version == version else None


cdef bint read_short(
    DatasetState state, uint64_t address, cnp.ndarray array, bint may_unlock
) noexcept:
    cdef size_t size = cnp.PyArray_NBYTES(array), got = 0
    cdef int error, descriptor = state.file.descriptor
    cdef char *target = array.data
    if may_unlock:
        lock.leave()
    with nogil:
        error = h5b_read_at(descriptor, address, size, target, &got)
    if may_unlock:
        lock.enter()
    if error or got != size:
        return False
    origin_counts[<int>engine.H5B_FROM_FILE] += 1
    return True


cdef bint read_with_engine(
    DatasetState state, hid_t dataset, Selection selection, cnp.ndarray array, bint may_unlock
) except -1:
    """Fill an array of the stored dtype. False if another thread got in the way."""
    cdef h5b_mapping mapping
    cdef h5b_cursor cursor
    cdef h5b_piece *piece
    cdef Layout layout = state.layout(dataset)
    cdef uint64_t version = state.version
    cdef bint is_done = layout.storage == CONTIGUOUS and read_run(
        state, layout, selection, array, may_unlock
    )
    if is_done or state.version != version:
        PyErr_CheckSignals()
        return state.version == version
    _keep_alive = map_selection(&mapping, layout, selection, array, False)
    cdef Plan plan = new_plan(state, dataset, chunks_touched(&mapping), may_unlock)

    # Chunks that are read in part are kept, unless this read alone would turn the cache over.
    # Those read whole are kept only of a small dataset that is read again.
    cdef size_t size = layout.pipeline.chunk_bytes
    cdef bint keep_partial = plan.unplanned * size <= chunk_cache.budget, keep_whole = False
    if plan.cache is not None:
        keep_whole = plan.cache.was_read and layout.chunk_count * size <= chunk_cache.budget // 8
        plan.cache.was_read = True

    cdef bint more = True
    engine.cursor_start(&cursor, &mapping)
    while more:
        if plan.cache is None:
            piece = plan.add(cursor.key)
            piece.origin, piece.size = engine.H5B_FROM_FILE, size
            piece.address = layout.contiguous_address(cursor.key)
        else:
            plan.add_chunk(cursor.key, keep_whole or (
                keep_partial and cursor.elements < layout.elements_within(cursor.key, layout.extent)
            ))
        more = plan.unplanned > 0 and engine.cursor_next(&cursor, &mapping)
        if not more or plan.is_full():
            if not plan.run(&mapping):
                return False
            PyErr_CheckSignals()  # also after the last batch: this may be one block of a long read
            if state.version != version:  # by a signal's handler
                return False
    return True


cdef list load_chunks(DatasetState state, hid_t dataset, list chunks):
    """Give new chunks their stored content, and return those that have any."""
    cdef h5b_mapping mapping
    cdef h5b_piece *piece
    cdef Chunk chunk
    cdef Plan plan = new_plan(state, dataset, len(chunks), False)
    cdef Layout layout = plan.layout
    cdef list existing = []
    memset(&mapping, 0, sizeof(mapping))
    mapping.rank, mapping.itemsize = 1, layout.itemsize
    for chunk in chunks:
        piece = plan.add(chunk.key)
        plan.find_stored(piece)
        chunk.plain_in_file = piece.filter_mask == 0
        if piece.origin == engine.H5B_FROM_FILL:
            plan.count -= 1
            layout.fill_chunk(chunk.data)
        else:
            piece.keep = chunk.data
            existing.append(chunk)
        if plan.count and (plan.unplanned == 0 or plan.is_full()):
            plan.run(&mapping)
    return existing
