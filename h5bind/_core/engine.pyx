"""The one extension module that the C engine is linked into."""

from h5bind._core.errors cimport check
from h5bind._core.lock cimport lock


cdef extern from "engine/engine.h" nogil:
    void h5b_set_threads(int)
    int h5b_threads()
    bint h5b_has_filter(int)
    bint h5b_pipeline_add(h5b_pipeline *, int, int)
    void h5b_cursor_start(h5b_cursor *, const h5b_mapping *)
    bint h5b_cursor_next(h5b_cursor *, const h5b_mapping *)
    void h5b_gather(const h5b_mapping *, int64_t, void *)
    void h5b_fill(void *, size_t, const void *, size_t)
    h5b_piece *h5b_read(const h5b_mapping *, const h5b_source *, h5b_piece *, size_t)
    h5b_encoding *h5b_encoding_start(const h5b_pipeline *, h5b_packet *, size_t)
    bint h5b_encoding_finished(h5b_encoding *)
    bint h5b_encoding_help(h5b_encoding *)
    void h5b_encoding_wait(h5b_encoding *)
    void h5b_encoding_free(h5b_encoding *)

cdef extern from "filters.h":
    int h5b_register_filters()
    void h5b_set_decoded_length(size_t)


def features():
    """Say which optional codecs this build has."""
    return {"libdeflate": h5b_has_filter(H5B_DEFLATE), "zstd": h5b_has_filter(H5B_ZSTD)}


def set_decoded_length(size_t length):
    h5b_set_decoded_length(length)


def set_threads(int count):
    with nogil:
        h5b_set_threads(count)


def get_threads():
    return h5b_threads()


cdef int threads() noexcept nogil:
    return h5b_threads()


cdef bint pipeline_add(h5b_pipeline *pipeline, int filter_id, int parameter) noexcept nogil:
    return h5b_pipeline_add(pipeline, filter_id, parameter)


cdef void cursor_start(h5b_cursor *cursor, const h5b_mapping *mapping) noexcept nogil:
    h5b_cursor_start(cursor, mapping)


cdef bint cursor_next(h5b_cursor *cursor, const h5b_mapping *mapping) noexcept nogil:
    return h5b_cursor_next(cursor, mapping)


cdef void gather(const h5b_mapping *mapping, int64_t key, void *chunk) noexcept nogil:
    h5b_gather(mapping, key, chunk)


cdef void fill(void *buffer, size_t size, const void *element, size_t itemsize) noexcept nogil:
    h5b_fill(buffer, size, element, itemsize)


cdef h5b_piece *read(
    const h5b_mapping *mapping, const h5b_source *source, h5b_piece *pieces, size_t count
) noexcept nogil:
    return h5b_read(mapping, source, pieces, count)


cdef h5b_encoding *encoding_start(
    const h5b_pipeline *pipeline, h5b_packet *packets, size_t count
) noexcept nogil:
    return h5b_encoding_start(pipeline, packets, count)


cdef bint encoding_finished(h5b_encoding *encoding) noexcept nogil:
    return h5b_encoding_finished(encoding)


cdef bint encoding_help(h5b_encoding *encoding) noexcept nogil:
    return h5b_encoding_help(encoding)


cdef void encoding_wait(h5b_encoding *encoding) noexcept nogil:
    h5b_encoding_wait(encoding)


cdef void encoding_free(h5b_encoding *encoding) noexcept nogil:
    h5b_encoding_free(encoding)


with lock:
    check(h5b_register_filters())
