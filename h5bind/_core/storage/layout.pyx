"""How a dataset is stored, and whether the engine can serve it."""

from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport INT64_MAX
from libc.string cimport memcpy

from h5bind._core.runtime cimport engine
from h5bind._core.runtime.errors cimport check, check_at
from h5bind._core.selection.indices cimport multiply_overflows
from h5bind._libhdf5 cimport H5D, H5P
from h5bind._libhdf5.compat cimport H5B_VERSION
from h5bind._libhdf5.H5 cimport HADDR_UNDEF, haddr_t

cimport cython

cdef enum:
    # The share of contiguous data that one thread takes at a time.
    SLAB_BYTES = 1 << 20
    # Above this, libhdf5 changes part of an unfiltered chunk in place, which beats rewriting it.
    LARGEST_PLAIN_CHUNK = 8 << 20
    DEFAULT_ZSTD_LEVEL = 3


@cython.final
cdef class Layout:
    cdef bint keeps_keys(self, const int64_t *extent) noexcept:
        """Whether every chunk would keep its key and its content under a new extent."""
        cdef int axis
        for axis in range(self.rank):
            if extent[axis] < self.extent[axis]:
                return False
            if axis and chunks_along(self, axis, extent[axis]) != self.grid[axis]:
                return False
        return True

    cdef bint set_grid(self, const int64_t *extent) noexcept:
        """False if the bytes of all chunks together could not be counted in 63 bits."""
        cdef int64_t count = 1, elements = 1, size, total
        cdef int axis
        cdef bint overflow = False
        for axis in range(self.rank):
            self.extent[axis] = extent[axis]
            self.grid[axis] = chunks_along(self, axis, extent[axis])
            overflow |= multiply_overflows(count, self.grid[axis], &count)
            overflow |= multiply_overflows(elements, self.chunk[axis], &elements)
        overflow |= multiply_overflows(elements, self.itemsize, &size)
        overflow |= multiply_overflows(count, size, &total)
        self.chunk_count, self.chunk_elements = count, elements
        self.pipeline.chunk_bytes = size
        return not overflow

    cdef void locate(self, int64_t key, hsize_t *origin) noexcept:
        cdef int axis
        for axis in range(self.rank - 1, 0, -1):
            origin[axis] = key % self.grid[axis] * self.chunk[axis]
            key //= self.grid[axis]
        origin[0] = key * self.chunk[0]

    cdef tuple origin_of(self, int64_t key):
        cdef hsize_t origin[MAX_RANK]
        self.locate(key, origin)
        return tuple([origin[axis] for axis in range(self.rank)])

    cdef int64_t elements_within(self, int64_t key, const int64_t *bounds) noexcept:
        """How many elements of a chunk lie inside the extent, or inside the limit."""
        cdef hsize_t origin[MAX_RANK]
        cdef int64_t count = 1
        cdef int axis
        self.locate(key, origin)
        for axis in range(self.rank):
            count *= min(self.chunk[axis], bounds[axis] - <int64_t>origin[axis])
        return count

    cdef void fill_chunk(self, char *data) noexcept:
        cdef const char *element = NULL
        if self.fill is not None:
            element = PyBytes_AS_STRING(self.fill)
        engine.fill(data, self.pipeline.chunk_bytes, element, self.itemsize)

    cdef uint64_t contiguous_address(self, int64_t key) noexcept:
        cdef hsize_t origin[MAX_RANK]
        cdef uint64_t offset = 0
        cdef int axis
        self.locate(key, origin)
        for axis in range(self.rank):
            offset = offset * self.extent[axis] + origin[axis]
        return self.address + offset * self.itemsize


cdef inline int64_t chunks_along(Layout layout, int axis, int64_t length) noexcept:
    return (length - 1) // layout.chunk[axis] + 1 if length else 0


cdef Layout read_layout(
    hid_t dataset, OpenFile file, Element element, int rank, const int64_t *extent,
    const int64_t *limit
):
    cdef Layout layout = Layout.__new__(Layout)
    layout.rank, layout.itemsize, layout.filters = rank, element.itemsize, []
    layout.storage = OTHER
    memcpy(layout.limit, limit, rank * sizeof(int64_t))
    memcpy(layout.extent, extent, rank * sizeof(int64_t))
    cdef bint suits_engine = (
        rank > 0 and element.verbatim and not file.shared_live and not file.is_parallel
    )

    # For storage that has no address, libhdf5 may add the user block's size to "undefined".
    cdef haddr_t address = H5D.H5Dget_offset(dataset)
    if address != HADDR_UNDEF and address >= file.userblock:
        layout.storage, layout.address = CONTIGUOUS, address
        if suits_engine and file.descriptor >= 0:
            layout.engine_reads = cut_into_slabs(layout, dataset)
            if layout.engine_reads and layout.chunk[0] > 1:
                layout.row_bytes = layout.pipeline.chunk_bytes // layout.chunk[0]
        return layout  # which spares copying the creation properties

    cdef H5D.H5D_alloc_time_t allocation
    cdef H5D.H5D_chunk_index_t index
    cdef hid_t dcpl = check_at(H5D.H5Dget_create_plist(dataset), dataset, None)
    try:
        check(H5P.H5Pget_alloc_time(dcpl, &allocation))
        layout.filled_early = file.writable and allocation == H5D.H5D_ALLOC_TIME_EARLY
        kind = H5P.H5Pget_layout(dcpl)
        if kind == H5D.H5D_VIRTUAL:
            layout.storage = VIRTUAL
        elif kind == H5D.H5D_CHUNKED:
            layout.storage = CHUNKED
            check_at(H5D.H5Dget_chunk_index_type(dataset, &index), dataset, None)
            # libhdf5 lists the chunks of an extensible array under wrong coordinates unless the
            # unlimited axis is the first.
            layout.addresses_reliable = index != H5D.H5D_CHUNK_IDX_EARRAY or limit[0] == INT64_MAX
            if read_chunking(layout, dcpl) and suits_engine:
                plan_for_engine(layout, index, dcpl, element, file)
    finally:
        H5P.H5Pclose(dcpl)
    return layout


cdef bint cut_into_slabs(Layout layout, hid_t dataset) noexcept:
    cdef int64_t room = max(SLAB_BYTES // <int64_t>layout.itemsize, 1), size = layout.itemsize
    cdef int axis
    for axis in range(layout.rank - 1, -1, -1):
        layout.chunk[axis] = max(min(layout.extent[axis], room), 1)
        room = room // layout.chunk[axis] if layout.chunk[axis] == layout.extent[axis] else 1
        if multiply_overflows(size, layout.extent[axis], &size):
            return False
    return (
        layout.set_grid(layout.extent)
        and H5D.H5Dget_storage_size(dataset) >= <hsize_t>size
        and layout.address <= <uint64_t>(INT64_MAX - size)
    )


cdef bint read_chunking(Layout layout, hid_t dcpl) except -1:
    """Read the chunks' shape and filters. False if the engine cannot handle them."""
    cdef hsize_t chunk[MAX_RANK]
    cdef unsigned flags, options, unused
    cdef unsigned values[4]
    cdef size_t count
    cdef char name[256]
    if check(H5P.H5Pget_chunk(dcpl, MAX_RANK, chunk)) != layout.rank:
        raise OSError("The dataset is damaged: its chunks and its shape differ in rank")
    for axis in range(layout.rank):
        layout.chunk[axis] = max(<int64_t>chunk[axis], 1)
    cdef bint usable = layout.set_grid(layout.extent)

    for index in range(check(H5P.H5Pget_nfilters(dcpl))):
        count, values[0], name[0] = 4, 0, 0
        filter_id = check(
            H5P.H5Pget_filter2(dcpl, index, &flags, &count, values, sizeof(name), name, &unused)
        )
        layout.filters.append((filter_id, name.decode("utf-8", "replace")))
        if filter_id == engine.H5B_ZSTD and count == 0:
            values[0] = DEFAULT_ZSTD_LEVEL
        usable &= engine.pipeline_add(&layout.pipeline, filter_id, <int>values[0])

    # With this option, edge chunks are stored raw although their filter mask is 0.
    check(H5P.H5Pget_chunk_opts(dcpl, &options))
    return usable and not options & H5D.H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS


cdef int plan_for_engine(
    Layout layout, H5D.H5D_chunk_index_t index, hid_t dcpl, Element element, OpenFile file
) except -1:
    cdef H5D.H5D_fill_time_t fill_time
    cdef H5D.H5D_fill_value_t fill_state
    check(H5P.H5Pget_fill_time(dcpl, &fill_time))
    check(H5P.H5Pfill_value_defined(dcpl, &fill_state))
    if fill_state == H5D.H5D_FILL_VALUE_USER_DEFINED and fill_time != H5D.H5D_FILL_TIME_NEVER:
        fill = bytearray(layout.itemsize)
        check(H5P.H5Pget_fill_value(dcpl, element.memory_type, <char *>fill))
        layout.fill = bytes(fill)

    if H5B_VERSION < 20000 and index == H5D.H5D_CHUNK_IDX_BTREE and layout.pipeline.count == 0:
        if file.descriptor < 0:  # only our own driver can keep such a chunk within its buffer
            return 0
    layout.engine_reads = True
    if layout.pipeline.count == 0:
        layout.engine_writes = layout.pipeline.chunk_bytes <= LARGEST_PLAIN_CHUNK
    else:
        # Before 1.14, libhdf5 goes on using the old size of a dataset's single filtered chunk.
        layout.engine_writes = index != H5D.H5D_CHUNK_IDX_SINGLE or H5B_VERSION >= 11400
    return 0
