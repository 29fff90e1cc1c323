from libc.stdint cimport uint32_t

from h5bind._libhdf5.H5 cimport haddr_t, herr_t, hsize_t
from h5bind._libhdf5.H5FD cimport H5FD_class_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5O cimport H5O_type_t


cdef extern from "hdf5_compat.h" nogil:
    int h5b_loaded_version()  # major * 10000 + minor * 100 + release

    const bint H5B_HAVE_CHUNK_ITER, H5B_HAVE_COMPLEX, H5B_HAVE_NEW_REFERENCES, H5B_HAVE_DIRECT
    const bint H5B_HAVE_ROS3, H5B_HAVE_ROS3_TOKEN, H5B_HAVE_PARALLEL
    const bint H5B_CHUNK_ADDRESS_HAS_USERBLOCK

    ctypedef struct h5b_object_info_t:
        unsigned long fileno
        haddr_t address
        H5O_type_t type
        unsigned rc

    herr_t h5b_object_info(hid_t identifier, h5b_object_info_t *info)
    hid_t h5b_decode_type(const char *encoded, size_t size)
    herr_t h5b_reclaim(hid_t datatype, hid_t space, void *buffer)
    herr_t h5b_read_chunk(
        hid_t dataset, hid_t dxpl, const hsize_t *origin, uint32_t *mask, void *buffer, size_t size
    )
    herr_t h5b_fail(hid_t major, hid_t minor, const char *message)
    void h5b_prepare_driver(H5FD_class_t *driver, int value)
