# The C engine, which src_c/engine/engine.h documents. It holds state, so it is linked into this one
# module and the others call it through the functions at the end.

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef extern from "engine/engine.h" nogil:
    enum:
        H5B_MAX_RANK
        H5B_DEFLATE
        H5B_SHUFFLE
        H5B_FLETCHER32
        H5B_LZF
        H5B_ZSTD

    ctypedef enum h5b_status:
        H5B_OK
        H5B_NO_MEMORY
        H5B_IO_ERROR
        H5B_TRUNCATED
        H5B_CORRUPT
        H5B_WRONG_LENGTH
        H5B_BAD_CHECKSUM

    ctypedef struct h5b_pipeline:
        size_t chunk_bytes
        int count

    ctypedef struct h5b_axis:
        int64_t count, start, step
        const int64_t *indices
        const int64_t *positions
        ptrdiff_t stride
        int64_t chunk, grid

    ctypedef struct h5b_mapping:
        int rank
        size_t itemsize
        char *array
        h5b_axis axes[H5B_MAX_RANK]

    ctypedef struct h5b_cursor:
        int64_t key
        int64_t elements

    ctypedef enum h5b_origin:
        H5B_FROM_FILL
        H5B_FROM_FILE
        H5B_FROM_STORED
        H5B_FROM_DECODED

    ctypedef struct h5b_piece:
        int64_t key
        h5b_origin origin
        uint32_t filter_mask
        uint64_t address, size
        const void *data
        void *keep
        h5b_status status
        int error_number

    ctypedef struct h5b_source:
        const h5b_pipeline *pipeline
        const void *fill
        int descriptor

    ctypedef struct h5b_packet:
        const void *chunk
        void *stored
        size_t size
        h5b_status status

    ctypedef struct h5b_encoding:
        pass


cdef int threads() noexcept nogil
cdef bint pipeline_add(h5b_pipeline *pipeline, int filter_id, int parameter) noexcept nogil
cdef void cursor_start(h5b_cursor *cursor, const h5b_mapping *mapping) noexcept nogil
cdef bint cursor_next(h5b_cursor *cursor, const h5b_mapping *mapping) noexcept nogil
cdef void gather(const h5b_mapping *mapping, int64_t key, void *chunk) noexcept nogil
cdef void fill(void *buffer, size_t size, const void *element, size_t itemsize) noexcept nogil
cdef h5b_piece *read(
    const h5b_mapping *mapping, const h5b_source *source, h5b_piece *pieces, size_t count
) noexcept nogil
cdef h5b_encoding *encoding_start(
    const h5b_pipeline *pipeline, h5b_packet *packets, size_t count
) noexcept nogil
cdef bint encoding_finished(h5b_encoding *encoding) noexcept nogil
cdef bint encoding_help(h5b_encoding *encoding) noexcept nogil
cdef void encoding_wait(h5b_encoding *encoding) noexcept nogil
cdef void encoding_free(h5b_encoding *encoding) noexcept nogil
