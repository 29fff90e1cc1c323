"""Queries of a dataset's chunk index, with the same right answers from every libhdf5."""

from libc.string cimport memcpy

from h5bind._core.runtime.errors cimport check, check_as, describe, park, take_failure
from h5bind._core.runtime.identifiers cimport ObjectID, release
from h5bind._core.storage.chunk_io cimport stored_size
from h5bind._core.storage.guards cimport looking
from h5bind._libhdf5.compat cimport H5B_CHUNK_ADDRESS_HAS_USERBLOCK, H5B_HAVE_CHUNK_ITER
from h5bind._libhdf5.H5 cimport HADDR_UNDEF, haddr_t, herr_t, hsize_t
from h5bind._libhdf5.H5D cimport (
    H5D_CHUNK_IDX_EARRAY,
    H5D_chunk_index_t,
    H5Dchunk_iter,
    H5Dget_chunk_index_type,
    H5Dget_chunk_info,
    H5Dget_chunk_info_by_coord,
    H5Dget_create_plist,
    H5Dget_num_chunks,
    H5Dget_space,
)
from h5bind._libhdf5.H5F cimport H5Fget_create_plist
from h5bind._libhdf5.H5I cimport H5Iget_file_id, hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT, H5Pclose, H5Pget_chunk, H5Pget_userblock
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK, H5S_UNLIMITED, H5Sclose, H5Sget_simple_extent_dims
from h5bind._low._dimensions cimport as_tuple

cimport cython

import math
from array import array
from collections import namedtuple
from itertools import islice, product

StoreInfo = namedtuple(
    "StoreInfo", "chunk_offset filter_mask byte_offset size", module="h5bind._low.h5d"
)
StoreInfo.__doc__ = "A chunk's first coordinate, skipped filters, place in the file, and bytes."

cdef object UNWRITTEN = StoreInfo(None, 0, None, 0)


@cython.final
@cython.internal
cdef class Index:
    """The state of one query."""

    cdef hid_t dataset
    cdef hid_t space
    cdef int rank
    cdef hsize_t shape[H5S_MAX_RANK]
    cdef haddr_t address_base
    # libhdf5 reports wrong coordinates for an extensible array that grows along any axis but the
    # first. This is that axis, or 0.
    cdef int misreported_axis
    # For each chunk listed, its mask, address, size and origin: far smaller than tuples.
    cdef bytearray rows

    def __cinit__(self, hid_t dataset):
        cdef hsize_t limits[H5S_MAX_RANK]
        cdef H5D_chunk_index_t kind
        self.dataset = dataset
        self.space = self.confirm(H5Dget_space(dataset))
        self.rank = self.confirm(H5Sget_simple_extent_dims(self.space, self.shape, limits))
        self.confirm(H5Dget_chunk_index_type(dataset, &kind))
        if kind == H5D_CHUNK_IDX_EARRAY:
            self.misreported_axis = as_tuple(limits, self.rank).index(H5S_UNLIMITED)
        if not H5B_CHUNK_ADDRESS_HAS_USERBLOCK:
            self.address_base = userblock_size(dataset)

    def __dealloc__(self):
        if self.space > 0:
            H5Sclose(self.space)

    cdef long long confirm(self, long long result) except -1:
        return check_as(result, RuntimeError, "look up the chunks of", self.dataset, None)

    cdef long long count(self) except -1:
        cdef hsize_t count
        self.confirm(H5Dget_num_chunks(self.dataset, self.space, &count))
        return count

    cdef object entry(self, hsize_t index):
        """Return libhdf5's account of a chunk; None if there are not that many."""
        cdef hsize_t origin[H5S_MAX_RANK]
        cdef unsigned mask
        cdef haddr_t address = HADDR_UNDEF
        cdef hsize_t size
        cdef herr_t status = H5Dget_chunk_info(
            self.dataset, self.space, index, origin, &mask, &address, &size
        )
        if status < 0:
            failure = take_failure(self.dataset, None, RuntimeError, "look up the chunks of")
            if index < <hsize_t>self.count():
                raise failure
        if address == HADDR_UNDEF or status < 0:
            return None
        return StoreInfo(as_tuple(origin, self.rank), mask, self.address_base + address, size)

    cdef tuple chunk_shape(self):
        cdef hsize_t sizes[H5S_MAX_RANK]
        cdef hid_t dcpl = self.confirm(H5Dget_create_plist(self.dataset))
        try:
            return as_tuple(sizes, self.confirm(H5Pget_chunk(dcpl, self.rank, sizes)))
        finally:
            H5Pclose(dcpl)

    cdef bint is_written(self, tuple origin) except -1:
        cdef hsize_t values[H5S_MAX_RANK]
        cdef int axis
        for axis in range(self.rank):
            values[axis] = origin[axis]
        return stored_size(self.dataset, values) > 0

    def true_origins(self):
        """Yield the written chunks' origins in an extensible array's order: its own axis first."""
        steps = [
            range(0, size, step)
            for size, step in zip(as_tuple(self.shape, self.rank), self.chunk_shape())
        ]
        axis = self.misreported_axis
        for start in steps.pop(axis):
            for others in product(*steps):
                origin = (*others[:axis], start, *others[axis:])
                if self.is_written(origin):
                    yield origin


cdef long long count_chunks(hid_t dataset) except -1:
    return Index(dataset).count()


cdef object chunk_at_index(hid_t dataset, hsize_t index):
    cdef Index query = Index(dataset)
    found = query.entry(index)
    if found is None:
        raise ValueError(
            f"Chunk index is out of range ({index}, with {query.count()} chunks written): "
            f"{describe(dataset)}"
        )
    if query.misreported_axis:
        return found._replace(chunk_offset=next(islice(query.true_origins(), index, None)))
    return found


cdef object chunk_at_coordinates(hid_t dataset, tuple coordinates):
    cdef Index query = Index(dataset)
    cdef hsize_t values[H5S_MAX_RANK]
    cdef unsigned mask
    cdef haddr_t address = HADDR_UNDEF
    cdef hsize_t size
    cdef int axis
    if len(coordinates) != query.rank:
        raise ValueError(
            f"{len(coordinates)} coordinates given for a rank of {query.rank}: {describe(dataset)}"
        )
    for axis in range(query.rank):
        values[axis] = coordinates[axis]
    coordinates = as_tuple(values, query.rank)
    if query.misreported_axis:
        wanted = tuple([at - at % step for at, step in zip(coordinates, query.chunk_shape())])
        for index, origin in enumerate(query.true_origins()):
            if origin == wanted:
                return query.entry(index)._replace(chunk_offset=coordinates)
        return UNWRITTEN
    query.confirm(H5Dget_chunk_info_by_coord(dataset, values, &mask, &address, &size))
    if address == HADDR_UNDEF:
        return UNWRITTEN
    return StoreInfo(coordinates, mask, query.address_base + address, size)


cdef object all_chunks(hid_t dataset, hid_t dxpl):
    cdef Index query = Index(dataset)
    if H5B_HAVE_CHUNK_ITER:
        query.rows = bytearray()
        query.confirm(H5Dchunk_iter(dataset, dxpl, add_row, <void *>query))
        chunks = _unpack_rows(query.rows, query.rank)
    else:
        chunks = [query.entry(index) for index in range(query.count())]
    if query.misreported_axis:
        pairs = zip(chunks, query.true_origins())
        return [chunk._replace(chunk_offset=origin) for chunk, origin in pairs]
    return chunks


def written_origins(ObjectID dataset not None):
    """Return the coordinates at which the written chunks start, all in one flat array."""
    cdef Index query
    with looking(dataset, "list the chunks of"):
        query = Index(dataset.hid)
        count = query.count()
        sizes = zip(as_tuple(query.shape, query.rank), query.chunk_shape())
        places = math.prod([-(-size // step) for size, step in sizes])
        # Without H5Dchunk_iter, listing takes quadratic time, and trying each place may be quicker.
        if H5B_HAVE_CHUNK_ITER or count * count < 100 * places:
            origins = (chunk.chunk_offset for chunk in all_chunks(dataset.hid, H5P_DEFAULT))
        else:
            origins = query.true_origins()
        flat = array("Q")
        for origin in origins:
            flat.extend(origin)
        origins = query = None  # closes a dataspace, which needs the lock
    return flat


cdef int add_row(
    const hsize_t *origin, unsigned mask, haddr_t address, hsize_t size, void *data
) noexcept with gil:
    cdef Index query = <Index>data
    cdef hsize_t row[H5S_MAX_RANK + 3]
    row[0], row[1], row[2] = mask, query.address_base + address, size
    memcpy(row + 3, origin, query.rank * sizeof(hsize_t))
    try:
        query.rows += (<char *>row)[:(query.rank + 3) * sizeof(hsize_t)]
        return 0
    except BaseException as error:
        park(error)
        return -1


def _unpack_rows(bytearray rows, int rank):
    cdef const hsize_t *row = <hsize_t *><char *>rows
    for _ in range(len(rows) // sizeof(hsize_t) // (rank + 3)):
        yield tuple.__new__(StoreInfo, (as_tuple(row + 3, rank), row[0], row[1], row[2]))
        row += rank + 3


cdef long long userblock_size(hid_t dataset) except -1:
    cdef hsize_t size
    cdef hid_t fcpl = 0
    cdef hid_t file = check(H5Iget_file_id(dataset))
    try:
        fcpl = check(H5Fget_create_plist(file))
        check(H5Pget_userblock(fcpl, &size))
        return size
    finally:
        release(fcpl)
        release(file)
