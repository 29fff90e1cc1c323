from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    enum:
        H5LT_FILE_IMAGE_OPEN_RW
        H5LT_FILE_IMAGE_DONT_COPY
        H5LT_FILE_IMAGE_DONT_RELEASE

    hid_t H5LTopen_file_image(void *buf_ptr, size_t buf_size, unsigned flags)
