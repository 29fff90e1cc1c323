from h5bind._core.storage.handles cimport DatasetHandle


cdef class DatasetID(DatasetHandle):
    # What direct chunk writes need to know of the creation properties, found on the first of them.
    cdef object plain_chunk_bytes
    cdef unsigned filter_bits

    cdef int require_whole_chunk(self, size_t size, unsigned filter_mask) except -1
