from libc.stdint cimport int64_t, uint32_t, uint64_t

from h5bind._core.storage.layout cimport Layout
from h5bind._core.storage.open_files cimport OpenFile
from h5bind._libhdf5.H5I cimport hid_t

cimport cython


cdef struct Place:
    uint64_t address  # in the file, user block included; 0 if not known
    uint32_t size  # 0 for a chunk that was never written
    uint32_t mask


@cython.final
cdef class ChunkIndex:
    cdef Layout layout
    cdef uint64_t base
    cdef bint usable
    cdef Place *places  # by key
    cdef int64_t length
    cdef int64_t misses

    cdef int expect(self, hid_t dataset, int64_t lookups) except -1
    cdef Place *find(self, hid_t dataset, int64_t key) except? NULL
    cdef Place *known(self, int64_t key) noexcept
    cdef void invalidate(self, int64_t key) noexcept
    cdef int allocate(self) except -1
    cdef void record(self, int64_t key, uint64_t address, uint64_t size, uint32_t mask) noexcept


cdef ChunkIndex new_index(Layout layout, OpenFile file)
