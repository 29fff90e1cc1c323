"""Stored chunks, in and out of libhdf5, with its faults worked around."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memcpy, strstr

from h5bind._core.runtime.errors cimport check, check_as, check_at, take_failure
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.storage.driver cimport driver_status
from h5bind._libhdf5 cimport H5D
from h5bind._libhdf5.compat cimport h5b_read_chunk
from h5bind._libhdf5.H5E cimport H5E_DEFAULT, H5E_WALK_UPWARD, H5E_error2_t, H5Ewalk2
from h5bind._libhdf5.H5P cimport H5P_DEFAULT, H5Pget_chunk, H5Pget_nfilters
from h5bind._libhdf5.H5S cimport H5S_MAX_RANK, H5Sget_simple_extent_dims


cdef int note_if_absent(unsigned position, const H5E_error2_t *entry, void *absent) noexcept nogil:
    if position == 0 and entry.desc != NULL:
        (<bint *>absent)[0] = (
            strstr(entry.desc, "chunk storage is not allocated") != NULL
            or strstr(entry.desc, "chunk address isn't defined") != NULL
            or strstr(entry.desc, "storage is not initialized") != NULL
        )
    return 0


cdef bint failed_as_absent() noexcept:
    """Whether the last call failed for an unwritten chunk. Only libhdf5's wording tells that."""
    cdef bint absent = False
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_if_absent, &absent)
    return absent


cdef int64_t stored_size(hid_t dataset, const hsize_t *origin) except -1:
    cdef hsize_t size = 0
    cdef int status = H5D.H5Dget_chunk_storage_size(dataset, origin, &size)
    if status < 0 and failed_as_absent():
        return 0
    check_as(status, OSError, "find a chunk of", dataset, None)
    if <int64_t>size < 0:
        raise take_failure(dataset, None, OSError, "get a plausible size for a chunk of")
    return size


cdef int64_t read_stored(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, void *buffer, size_t size
) except -1:
    cdef uint32_t mask = 0
    cdef int status
    driver_status.chunk_buffer, driver_status.chunk_size = buffer, size
    with nogil:
        status = h5b_read_chunk(dataset, dxpl, origin, &mask, buffer, size)
    driver_status.chunk_buffer = NULL
    if status < 0 and failed_as_absent():
        return ABSENT
    check_as(status, OSError, "read a chunk of", dataset, None)
    return mask


cdef int64_t stored_mask(hid_t dataset, const hsize_t *origin, size_t size) except -1:
    cdef char *room = room_for(size)
    driver_status.skips_chunk = True  # libhdf5 asks for the bytes too, which our driver leaves out
    try:
        return read_stored(dataset, H5P_DEFAULT, origin, room, size)
    finally:
        driver_status.skips_chunk = False
        PyMem_Free(room)


cdef char *room_for(size_t size) except NULL:
    cdef char *room = <char *>PyMem_Malloc(size)
    if room == NULL:
        raise MemoryError(f"No memory for a stored chunk of {size} bytes")
    return room


cdef int write_stored(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t mask, const void *data, size_t size
) except -1:
    cdef size_t old_size = stored_size(dataset, origin)
    cdef int64_t old_mask = stored_mask(dataset, origin, old_size) if old_size else 0
    return replace_stored(dataset, dxpl, origin, mask, data, size, old_mask, old_size)


cdef int replace_stored(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t mask, const void *data, size_t size,
    int64_t old_mask, size_t old_size,
) except -1:
    cdef char *longer
    if old_mask != mask and old_size == size and has_filters(dataset):
        # libhdf5 keeps the old mask of a chunk whose size stays the same. Without filters a mask
        # means nothing, and chunks never move, so the extra byte would overwrite what follows.
        longer = room_for(size + 1)
        try:
            memcpy(longer, data, size)
            longer[size] = 0
            write_as_given(dataset, dxpl, origin, mask, longer, size + 1)
        finally:
            PyMem_Free(longer)
    write_as_given(dataset, dxpl, origin, mask, data, size)
    return look_elsewhere(dataset, origin) if old_mask != mask else 0


cdef bint has_filters(hid_t dataset) except -1:
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    return check(H5Pget_nfilters(dcpl.hid)) > 0


cdef int look_elsewhere(hid_t dataset, const hsize_t *origin) except -1:
    """Look up another chunk, so that libhdf5 forgets the old filter mask of this one.

    It remembers the last chunk that it looked up, and a write does not update that chunk's mask.
    """
    cdef hsize_t chunk[H5S_MAX_RANK]
    cdef hsize_t extent[H5S_MAX_RANK]
    cdef hsize_t limit[H5S_MAX_RANK]
    cdef hsize_t other[H5S_MAX_RANK]
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    cdef ObjectID space = take(ObjectID, check_at(H5D.H5Dget_space(dataset), dataset, None))
    cdef int axis, rank = check(H5Sget_simple_extent_dims(space.hid, extent, limit))
    check(H5Pget_chunk(dcpl.hid, rank, chunk))
    memcpy(other, origin, rank * sizeof(hsize_t))
    for axis in range(rank):
        if limit[axis] > chunk[axis]:
            # Without such an axis the index is of the single-chunk kind, which accepts any
            # coordinates.
            break
    other[axis] = 0 if origin[axis] else chunk[axis]
    cdef size_t size = stored_size(dataset, other)
    if other[axis] < extent[axis]:
        stored_mask(dataset, other, size)  # stored_size skips the lookup for a cached chunk
    return 0


cdef int write_as_given(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t mask, const void *data, size_t size
) except -1:
    cdef int status
    with nogil:
        status = H5D.H5Dwrite_chunk(dataset, dxpl, mask, origin, size, data)
    return check_as(status, OSError, "write a chunk of", dataset, None)
