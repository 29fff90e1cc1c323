cdef extern from "hdf5_compat.h" nogil:
    ctypedef int herr_t
    ctypedef int htri_t
    ctypedef bint hbool_t
    ctypedef unsigned long long hsize_t
    ctypedef long long hssize_t
    ctypedef unsigned long long haddr_t

    const haddr_t HADDR_UNDEF, HADDR_MAX
    const hsize_t HSIZE_UNDEF

    enum:
        H5_VERS_MAJOR
        H5_VERS_MINOR
        H5_VERS_RELEASE

    ctypedef enum H5_iter_order_t:
        H5_ITER_UNKNOWN
        H5_ITER_INC
        H5_ITER_DEC
        H5_ITER_NATIVE

    ctypedef enum H5_index_t:
        H5_INDEX_UNKNOWN
        H5_INDEX_NAME
        H5_INDEX_CRT_ORDER

    ctypedef struct H5_ih_info_t:
        hsize_t index_size
        hsize_t heap_size

    herr_t H5open()
    herr_t H5close()
    herr_t H5dont_atexit()
    herr_t H5get_libversion(unsigned *majnum, unsigned *minnum, unsigned *relnum)
    herr_t H5is_library_threadsafe(hbool_t *is_ts)
    void *H5allocate_memory(size_t size, hbool_t clear)
    void *H5resize_memory(void *mem, size_t size)
    herr_t H5free_memory(void *mem)
    herr_t H5garbage_collect()
