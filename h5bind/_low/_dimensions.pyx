"""Shapes and coordinates, from libhdf5's arrays to tuples."""

from h5bind._core.runtime.errors cimport check
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5S cimport (
    H5S_MAX_RANK,
    H5S_NULL,
    H5Sclose,
    H5Sget_simple_extent_dims,
    H5Sget_simple_extent_type,
)


cdef tuple as_tuple(const hsize_t *values, int count):
    return tuple([values[axis] for axis in range(count)])


cdef object take_shape(hid_t space):
    """Close a dataspace and return its shape, or None if it is the null dataspace."""
    cdef hsize_t sizes[H5S_MAX_RANK]
    cdef int rank
    try:
        rank = check(H5Sget_simple_extent_dims(space, sizes, NULL))
        if rank == 0 and H5Sget_simple_extent_type(space) == H5S_NULL:
            return None
        return as_tuple(sizes, rank)
    finally:
        H5Sclose(space)
