"""What a first write leaves out of a contiguous dataset must go on reading as the fill value.

libhdf5 sees to that in neither of two cases. It skips the fill if the write covers every element,
even if not every field. And it takes new space to hold zeros, though it may be deleted data's.
"""

from h5bind._core.routes.library_route cimport read_with_library, write_with_library
from h5bind._core.runtime.errors cimport check, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.selection.indices cimport Selection, parse
from h5bind._core.storage.layout cimport CONTIGUOUS
from h5bind._core.types.elements cimport PLAIN, Element
from h5bind._libhdf5 cimport H5D, H5P
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5F cimport H5Fget_filesize
from h5bind._libhdf5.H5I cimport H5Iget_file_id

import math

import numpy as np


cdef list allocate(DatasetState state, hid_t dataset):
    """Give a dataset its storage if it has none. Return the indices that must be given zeros."""
    cdef Element element = state.known_element
    cdef H5D.H5D_space_status_t status
    cdef H5D.H5D_fill_value_t fill
    cdef H5D.H5D_fill_time_t when
    cdef hsize_t old_end
    if element.form != PLAIN or state.file.is_parallel:  # libhdf5 has its own way with these
        return []
    check_at(H5D.H5Dget_space_status(dataset, &status), dataset, None)
    if status != H5D.H5D_SPACE_STATUS_NOT_ALLOCATED:
        return []
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    check(H5P.H5Pfill_value_defined(dcpl.hid, &fill))
    check(H5P.H5Pget_fill_time(dcpl.hid, &when))
    if fill == H5D.H5D_FILL_VALUE_UNDEFINED or when == H5D.H5D_FILL_TIME_NEVER:
        return []
    cdef ObjectID file = take(ObjectID, check_at(H5Iget_file_id(dataset), dataset, None))
    check_at(H5Fget_filesize(file.hid, &old_end), dataset, None)

    # One element is given the value that it already reads as.
    cdef Selection first = parse(state.rank, state.extent, (0,) * state.rank, False)
    value = np.zeros((), element.dtype)
    read_with_library(state, dataset, element, first, value, None)
    write_with_library(state, dataset, element, first, value)

    if fill != H5D.H5D_FILL_VALUE_DEFAULT or when != H5D.H5D_FILL_TIME_IFSET:
        return []
    if state.layout(dataset).storage != CONTIGUOUS or state.known_layout.address >= old_end:
        return []
    # Beyond its old end the file has zeros, and a large dataset stays sparse.
    return leading(state.shape, (old_end - state.known_layout.address) // element.itemsize + 1)


cdef list leading(tuple shape, count):
    """Return indices that together select the first `count` elements."""
    if count >= math.prod(shape):
        return [...]
    end = np.unravel_index(count, shape)
    return [(*end[:axis], slice(end[axis])) for axis in range(len(shape)) if end[axis]]
