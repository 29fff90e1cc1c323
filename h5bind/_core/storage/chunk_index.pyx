"""Where a dataset's chunks lie in the file, as far as that is cheap to find out.

A chunk whose place is not known is fetched through libhdf5 instead.
"""

from libc.stdint cimport UINT32_MAX
from libc.stdlib cimport calloc, free

from h5bind._core.runtime.errors cimport check_as
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._libhdf5.compat cimport H5B_CHUNK_ADDRESS_HAS_USERBLOCK, H5B_HAVE_CHUNK_ITER
from h5bind._libhdf5.H5 cimport HADDR_UNDEF, haddr_t, hsize_t
from h5bind._libhdf5.H5D cimport H5Dchunk_iter, H5Dget_chunk_info_by_coord
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython

cdef enum:
    MAX_PLACES = 1 << 24
    # Listing this many chunks costs as much as fetching one small chunk through libhdf5.
    LISTED_PER_FETCH = 30
    # Asking for one address walks the whole index: each chunk in it costs as much as fetching
    # this many bytes into new memory.
    BYTES_PER_STEP = 40
    # Stands in for the address of a chunk that is known to have none.
    NOWHERE = 1


@cython.final
cdef class ChunkIndex:
    def __dealloc__(self):
        free(self.places)

    cdef int expect(self, hid_t dataset, int64_t lookups) except -1:
        """Announce lookups of unknown places, and list all chunks once that is the cheaper way."""
        cdef int64_t key
        if not (H5B_HAVE_CHUNK_ITER and self.usable) or self.layout.chunk_count > MAX_PLACES:
            return 0
        self.misses += lookups
        if self.misses * LISTED_PER_FETCH < self.layout.chunk_count:
            return 0
        self.misses = 0
        self.allocate()
        for key in range(self.length):
            self.places[key].address = NOWHERE
        cdef int status = H5Dchunk_iter(dataset, H5P_DEFAULT, record_listed, <void *>self)
        if status < 0:
            self.length = 0
        return check_as(status, OSError, "list the chunks of", dataset, None)

    cdef Place *known(self, int64_t key) noexcept:
        return &self.places[key] if key < self.length and self.places[key].address else NULL

    cdef Place *find(self, hid_t dataset, int64_t key) except? NULL:
        cdef hsize_t origin[MAX_RANK]
        cdef unsigned mask = 0
        cdef haddr_t address = HADDR_UNDEF
        cdef hsize_t size = 0
        if H5B_HAVE_CHUNK_ITER or not self.usable or self.known(key) != NULL:
            return self.known(key)
        if self.layout.chunk_count > <int64_t>self.layout.pipeline.chunk_bytes // BYTES_PER_STEP:
            return NULL
        if key >= self.length:
            self.allocate()
        self.layout.locate(key, origin)
        check_as(
            H5Dget_chunk_info_by_coord(dataset, origin, &mask, &address, &size),
            OSError, "find a chunk of", dataset, None,
        )
        self.record(key, address, size, mask)
        return self.known(key)

    cdef void invalidate(self, int64_t key) noexcept:
        if key < self.length:
            self.places[key].address = 0

    cdef int allocate(self) except -1:
        free(self.places)
        self.length = 0
        self.places = <Place *>calloc(self.layout.chunk_count + 1, sizeof(Place))
        if self.places == NULL:
            raise MemoryError()
        self.length = self.layout.chunk_count
        return 0

    cdef void record(self, int64_t key, uint64_t address, uint64_t size, uint32_t mask) noexcept:
        if address == HADDR_UNDEF:
            self.places[key] = Place(address=NOWHERE, size=0, mask=0)
        elif size == 0 or size > UINT32_MAX or address + self.base < address:
            self.places[key].address = 0
        else:
            self.places[key] = Place(address=address + self.base, size=size, mask=mask)


cdef int record_listed(
    const hsize_t *origin, unsigned mask, haddr_t address, hsize_t size, void *data
) noexcept with gil:
    cdef Layout layout = (<ChunkIndex>data).layout
    cdef int64_t key = 0
    cdef int axis
    for axis in range(layout.rank):
        if origin[axis] >= <hsize_t>layout.extent[axis]:
            return 0
        key = key * layout.grid[axis] + <int64_t>origin[axis] // layout.chunk[axis]
    (<ChunkIndex>data).record(key, address, size, mask)
    return 0


cdef ChunkIndex new_index(Layout layout, OpenFile file):
    cdef ChunkIndex index = ChunkIndex.__new__(ChunkIndex)
    index.layout = layout
    index.usable = file.descriptor >= 0 and layout.addresses_reliable
    index.base = 0 if H5B_CHUNK_ADDRESS_HAS_USERBLOCK else file.userblock
    return index
