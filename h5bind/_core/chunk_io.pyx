"""Stored chunks, in and out of libhdf5, with its faults worked around."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free

from h5bind._core.driver cimport driver_status
from h5bind._core.errors cimport check_as, take_failure
from h5bind._libhdf5.compat cimport h5b_read_chunk
from h5bind._libhdf5.H5D cimport H5Dget_chunk_storage_size, H5Dwrite_chunk
from h5bind._libhdf5.H5E cimport H5E_DEFAULT, H5E_WALK_UPWARD, H5E_error2_t, H5Ewalk2
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from libc.string cimport strstr


cdef int note_if_absent(unsigned position, const H5E_error2_t *entry, void *absent) noexcept nogil:
    if position == 0 and entry.desc != NULL:
        (<bint *>absent)[0] = (
            strstr(entry.desc, "chunk storage is not allocated") != NULL
            or strstr(entry.desc, "chunk address isn't defined") != NULL
            or strstr(entry.desc, "storage is not initialized") != NULL
        )
    return 0


cdef bint failed_as_absent() noexcept:
    """Only its wording tells a chunk that was never written from an index that is damaged."""
    cdef bint absent = False
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, note_if_absent, &absent)
    return absent


cdef int64_t stored_size(hid_t dataset, const hsize_t *origin) except -1:
    cdef hsize_t size = 0
    cdef int status = H5Dget_chunk_storage_size(dataset, origin, &size)
    if status < 0 and failed_as_absent():
        return 0
    check_as(status, OSError, "find a chunk of", dataset, None)
    if <int64_t>size < 0:
        raise take_failure(dataset, None, OSError, "believe the size of a chunk of")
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


cdef int write_stored(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t mask, const void *data, size_t size
) except -1:
    # libhdf5 keeps the old filter mask of a chunk whose size stays the same. So where the mask
    # changes, the chunk first gets another size.
    cdef void *old
    if size and stored_size(dataset, origin) == <int64_t>size:
        old = PyMem_Calloc(size + 1, 1)
        if old == NULL:
            raise MemoryError()
        try:
            if read_stored(dataset, H5P_DEFAULT, origin, old, size) != mask:
                write_as_given(dataset, dxpl, origin, mask, old, size + 1)
        finally:
            PyMem_Free(old)
    return write_as_given(dataset, dxpl, origin, mask, data, size)


cdef int write_as_given(
    hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t mask, const void *data, size_t size
) except -1:
    cdef int status
    with nogil:
        status = H5Dwrite_chunk(dataset, dxpl, mask, origin, size, data)
    return check_as(status, OSError, "write a chunk of", dataset, None)
