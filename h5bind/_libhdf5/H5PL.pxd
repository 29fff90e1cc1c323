from h5bind._libhdf5.H5 cimport herr_t


cdef extern from "hdf5_compat.h" nogil:
    enum:
        H5PL_FILTER_PLUGIN

    ctypedef enum H5PL_type_t:
        H5PL_TYPE_ERROR
        H5PL_TYPE_FILTER
        H5PL_TYPE_NONE

    herr_t H5PLappend(const char *search_path)
    herr_t H5PLprepend(const char *search_path)
    herr_t H5PLreplace(const char *search_path, unsigned int index)
    herr_t H5PLinsert(const char *search_path, unsigned int index)
    herr_t H5PLremove(unsigned int index)
    ssize_t H5PLget(unsigned int index, char *path_buf, size_t buf_size)
    herr_t H5PLsize(unsigned int *num_paths)
    herr_t H5PLget_loading_state(unsigned int *plugin_control_mask)
