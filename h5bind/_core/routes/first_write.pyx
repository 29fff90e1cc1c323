"""What a first write leaves out of a contiguous dataset must go on reading as the fill value.

libhdf5 fails at that in two cases. It skips the fill if a write covers every element, even if it
leaves out fields. And it assumes that new space holds zeros, though deleted data may lie there.
"""

from libc.string cimport memset

from h5bind._core.routes.library_calls cimport call_write, rewrite_element, stored_type_of
from h5bind._core.runtime.errors cimport check, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.selection.hyperslabs cimport apply_selection, matching_space
from h5bind._core.selection.indices cimport MAX_RANK, Selection, parse
from h5bind._core.selection.splitting cimport split
from h5bind._core.storage.layout cimport CONTIGUOUS, Layout
from h5bind._core.storage.states cimport DatasetState
from h5bind._core.types.elements cimport PLAIN
from h5bind._libhdf5 cimport H5D, H5P, H5T
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5F cimport H5Fget_filesize
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id, hid_t

import math

import numpy as np

cdef enum:
    ZEROS_BYTES = 4 << 20  # in one write


cdef int allocate(Guard guard) except -1:
    """Allocate a contiguous dataset's storage, and make it read as the fill value."""
    cdef DatasetState state = guard.state
    cdef hid_t dataset = guard.where.hid
    cdef H5D.H5D_fill_value_t fill
    cdef H5D.H5D_fill_time_t when
    cdef hsize_t origin[MAX_RANK]
    # libhdf5 fills variable-length data and parallel files itself. References are left to it too.
    if state.known_element.form != PLAIN or state.file.is_parallel:
        return 0
    if state.shape is None or 0 in state.shape:
        return 0
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    check(H5P.H5Pfill_value_defined(dcpl.hid, &fill))
    check(H5P.H5Pget_fill_time(dcpl.hid, &when))
    if fill == H5D.H5D_FILL_VALUE_UNDEFINED or when == H5D.H5D_FILL_TIME_NEVER:
        return 0
    old_end = end_of_file(dataset)
    memset(origin, 0, sizeof(origin))
    rewrite_element(guard, origin)
    state.forget_layout()

    cdef Layout layout = state.layout(dataset)
    if fill != H5D.H5D_FILL_VALUE_DEFAULT or when != H5D.H5D_FILL_TIME_IFSET:
        return 0
    # Beyond its old end the file has zeros, and a large dataset stays sparse.
    if layout.storage == CONTIGUOUS and layout.address < old_end and state.rank:
        size = H5T.H5Tget_size(stored_type_of(dataset).hid)
        for key in leading(state.shape, (old_end - layout.address) // size + 1):
            write_zeros(guard, parse(state.rank, state.extent, key, False))
    return 0


cdef object end_of_file(hid_t dataset):
    cdef hsize_t end
    cdef hid_t file = check_at(H5Iget_file_id(dataset), dataset, None)
    try:
        check_at(H5Fget_filesize(file, &end), dataset, None)
    finally:
        H5Idec_ref(file)
    return end


cdef int write_zeros(Guard guard, Selection selection) except -1:
    cdef hid_t dataset = guard.where.hid
    cdef ObjectID stored = stored_type_of(dataset), memory
    cdef ObjectID space = take(ObjectID, check_at(H5D.H5Dget_space(dataset), dataset, None))
    cdef size_t size = H5T.H5Tget_size(stored.hid)
    cdef Selection part
    placeholder = np.broadcast_to(0, selection.array_shape())
    for part, _ in split(selection, placeholder, NULL, ZEROS_BYTES // size):
        apply_selection(space.hid, part, None)
        memory = take(ObjectID, matching_space(part, None))
        zeros = bytearray(part.size * size)
        call_write(guard, stored.hid, memory.hid, space.hid, H5P.H5P_DEFAULT, <char *>zeros)
    return 0


cdef list leading(tuple shape, count):
    """Return indices that together select the first `count` elements."""
    if count >= math.prod(shape):
        return [...]
    end = np.unravel_index(count, shape)
    return [(*end[:axis], slice(end[axis])) for axis in range(len(shape)) if end[axis]]
