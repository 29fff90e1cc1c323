from h5bind._libhdf5.H5 cimport herr_t, htri_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef int H5Z_filter_t

    enum:
        H5Z_CLASS_T_VERS
        H5Z_MAX_NFILTERS
        H5Z_FILTER_ERROR
        H5Z_FILTER_NONE
        H5Z_FILTER_ALL
        H5Z_FILTER_DEFLATE
        H5Z_FILTER_SHUFFLE
        H5Z_FILTER_FLETCHER32
        H5Z_FILTER_SZIP
        H5Z_FILTER_NBIT
        H5Z_FILTER_SCALEOFFSET
        H5Z_FILTER_RESERVED
        H5Z_FILTER_MAX
        H5Z_FILTER_CONFIG_ENCODE_ENABLED
        H5Z_FILTER_CONFIG_DECODE_ENABLED
        H5Z_FLAG_DEFMASK
        H5Z_FLAG_MANDATORY
        H5Z_FLAG_OPTIONAL
        H5Z_FLAG_INVMASK
        H5Z_FLAG_REVERSE
        H5Z_FLAG_SKIP_EDC
        H5Z_SO_INT_MINBITS_DEFAULT

    enum:
        H5_SZIP_ALLOW_K13_OPTION_MASK
        H5_SZIP_CHIP_OPTION_MASK
        H5_SZIP_EC_OPTION_MASK
        H5_SZIP_NN_OPTION_MASK
        H5_SZIP_MAX_PIXELS_PER_BLOCK

    ctypedef enum H5Z_SO_scale_type_t:
        H5Z_SO_FLOAT_DSCALE
        H5Z_SO_FLOAT_ESCALE
        H5Z_SO_INT

    ctypedef enum H5Z_EDC_t:
        H5Z_ERROR_EDC
        H5Z_DISABLE_EDC
        H5Z_ENABLE_EDC
        H5Z_NO_EDC

    ctypedef struct H5Z_class2_t:
        int version
        H5Z_filter_t id
        unsigned encoder_present
        unsigned decoder_present
        const char *name

    herr_t H5Zregister(const void *cls)
    herr_t H5Zunregister(H5Z_filter_t identifier)
    htri_t H5Zfilter_avail(H5Z_filter_t identifier)
    herr_t H5Zget_filter_info(H5Z_filter_t filter, unsigned int *filter_config_flags)
