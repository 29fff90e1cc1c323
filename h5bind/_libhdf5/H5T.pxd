from h5bind._libhdf5.H5 cimport hbool_t, herr_t, hsize_t, htri_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef enum H5T_class_t:
        H5T_NO_CLASS
        H5T_INTEGER
        H5T_FLOAT
        H5T_TIME
        H5T_STRING
        H5T_BITFIELD
        H5T_OPAQUE
        H5T_COMPOUND
        H5T_REFERENCE
        H5T_ENUM
        H5T_VLEN
        H5T_ARRAY
        H5T_COMPLEX

    ctypedef enum H5T_order_t:
        H5T_ORDER_ERROR
        H5T_ORDER_LE
        H5T_ORDER_BE
        H5T_ORDER_VAX
        H5T_ORDER_MIXED
        H5T_ORDER_NONE

    ctypedef enum H5T_sign_t:
        H5T_SGN_ERROR
        H5T_SGN_NONE
        H5T_SGN_2

    ctypedef enum H5T_norm_t:
        H5T_NORM_ERROR
        H5T_NORM_IMPLIED
        H5T_NORM_MSBSET
        H5T_NORM_NONE

    ctypedef enum H5T_cset_t:
        H5T_CSET_ERROR
        H5T_CSET_ASCII
        H5T_CSET_UTF8

    ctypedef enum H5T_str_t:
        H5T_STR_ERROR
        H5T_STR_NULLTERM
        H5T_STR_NULLPAD
        H5T_STR_SPACEPAD

    ctypedef enum H5T_pad_t:
        H5T_PAD_ERROR
        H5T_PAD_ZERO
        H5T_PAD_ONE
        H5T_PAD_BACKGROUND

    ctypedef enum H5T_direction_t:
        H5T_DIR_DEFAULT
        H5T_DIR_ASCEND
        H5T_DIR_DESCEND

    ctypedef enum H5T_cmd_t:
        H5T_CONV_INIT
        H5T_CONV_CONV
        H5T_CONV_FREE

    ctypedef enum H5T_bkg_t:
        H5T_BKG_NO
        H5T_BKG_TEMP
        H5T_BKG_YES

    ctypedef enum H5T_pers_t:
        H5T_PERS_DONTCARE
        H5T_PERS_HARD
        H5T_PERS_SOFT

    const size_t H5T_VARIABLE

    enum:
        H5T_OPAQUE_TAG_MAX

    ctypedef struct hvl_t:
        size_t len
        void *p

    ctypedef struct H5T_cdata_t:
        H5T_cmd_t command
        H5T_bkg_t need_bkg
        hbool_t recalc
        void *priv

    ctypedef herr_t (*H5T_conv_t)(
        hid_t source, hid_t target, H5T_cdata_t *cdata, size_t count, size_t stride,
        size_t background_stride, void *buffer, void *background, hid_t dxpl
    ) noexcept

    hid_t H5T_STD_I8LE, H5T_STD_I8BE, H5T_STD_I16LE, H5T_STD_I16BE, H5T_STD_I32LE, H5T_STD_I32BE
    hid_t H5T_STD_I64LE, H5T_STD_I64BE, H5T_STD_U8LE, H5T_STD_U8BE, H5T_STD_U16LE, H5T_STD_U16BE
    hid_t H5T_STD_U32LE, H5T_STD_U32BE, H5T_STD_U64LE, H5T_STD_U64BE, H5T_STD_B8LE, H5T_STD_B8BE
    hid_t H5T_STD_B16LE, H5T_STD_B16BE, H5T_STD_B32LE, H5T_STD_B32BE, H5T_STD_B64LE, H5T_STD_B64BE
    hid_t H5T_IEEE_F32LE, H5T_IEEE_F32BE, H5T_IEEE_F64LE, H5T_IEEE_F64BE, H5T_UNIX_D32LE
    hid_t H5T_UNIX_D32BE, H5T_UNIX_D64LE, H5T_UNIX_D64BE, H5T_C_S1, H5T_FORTRAN_S1
    hid_t H5T_STD_REF_OBJ, H5T_STD_REF_DSETREG
    hid_t H5T_NATIVE_INT8, H5T_NATIVE_INT16, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_UINT8
    hid_t H5T_NATIVE_UINT16, H5T_NATIVE_UINT32, H5T_NATIVE_UINT64, H5T_NATIVE_B8, H5T_NATIVE_B16
    hid_t H5T_NATIVE_B32, H5T_NATIVE_B64, H5T_NATIVE_CHAR, H5T_NATIVE_SCHAR, H5T_NATIVE_UCHAR
    hid_t H5T_NATIVE_SHORT, H5T_NATIVE_USHORT, H5T_NATIVE_INT, H5T_NATIVE_UINT, H5T_NATIVE_LONG
    hid_t H5T_NATIVE_ULONG, H5T_NATIVE_LLONG, H5T_NATIVE_ULLONG, H5T_NATIVE_FLOAT
    hid_t H5T_NATIVE_DOUBLE, H5T_NATIVE_LDOUBLE, H5T_NATIVE_OPAQUE, H5T_NATIVE_HSIZE
    hid_t H5T_NATIVE_HBOOL

    # H5I_INVALID_HID in a library that lacks them.
    hid_t H5T_STD_REF, H5T_NATIVE_FLOAT16, H5T_IEEE_F16LE, H5T_IEEE_F16BE
    hid_t H5T_NATIVE_FLOAT_COMPLEX, H5T_NATIVE_DOUBLE_COMPLEX, H5T_NATIVE_LDOUBLE_COMPLEX
    hid_t H5T_COMPLEX_IEEE_F16LE, H5T_COMPLEX_IEEE_F16BE, H5T_COMPLEX_IEEE_F32LE
    hid_t H5T_COMPLEX_IEEE_F32BE, H5T_COMPLEX_IEEE_F64LE, H5T_COMPLEX_IEEE_F64BE

    hid_t H5Tcreate(H5T_class_t kind, size_t size)
    hid_t H5Tcopy(hid_t type_id)
    herr_t H5Tclose(hid_t type_id)
    hid_t H5Topen2(hid_t loc_id, const char *name, hid_t tapl_id)
    herr_t H5Tcommit2(
        hid_t loc_id, const char *name, hid_t type_id, hid_t lcpl_id, hid_t tcpl_id, hid_t tapl_id
    )
    herr_t H5Tcommit_anon(hid_t loc_id, hid_t type_id, hid_t tcpl_id, hid_t tapl_id)
    htri_t H5Tcommitted(hid_t type_id)
    htri_t H5Tequal(hid_t type1_id, hid_t type2_id)
    herr_t H5Tlock(hid_t type_id)
    herr_t H5Tencode(hid_t obj_id, void *buf, size_t *nalloc)
    herr_t H5Tflush(hid_t type_id)
    herr_t H5Trefresh(hid_t type_id)
    hid_t H5Tget_create_plist(hid_t type_id)
    H5T_class_t H5Tget_class(hid_t type_id)
    htri_t H5Tdetect_class(hid_t type_id, H5T_class_t cls)
    hid_t H5Tget_super(hid_t kind)
    hid_t H5Tget_native_type(hid_t type_id, H5T_direction_t direction)
    herr_t H5Tconvert(
        hid_t src_id, hid_t dst_id, size_t nelmts, void *buf, void *background, hid_t plist_id
    )
    H5T_conv_t H5Tfind(hid_t src_id, hid_t dst_id, H5T_cdata_t **pcdata)
    herr_t H5Tregister(
        H5T_pers_t pers, const char *name, hid_t src_id, hid_t dst_id, H5T_conv_t func
    )
    herr_t H5Tunregister(
        H5T_pers_t pers, const char *name, hid_t src_id, hid_t dst_id, H5T_conv_t func
    )
    size_t H5Tget_size(hid_t type_id)
    herr_t H5Tset_size(hid_t type_id, size_t size)
    H5T_order_t H5Tget_order(hid_t type_id)
    herr_t H5Tset_order(hid_t type_id, H5T_order_t order)
    size_t H5Tget_precision(hid_t type_id)
    herr_t H5Tset_precision(hid_t type_id, size_t prec)
    int H5Tget_offset(hid_t type_id)
    herr_t H5Tset_offset(hid_t type_id, size_t offset)
    herr_t H5Tget_pad(hid_t type_id, H5T_pad_t *lsb, H5T_pad_t *msb)
    herr_t H5Tset_pad(hid_t type_id, H5T_pad_t lsb, H5T_pad_t msb)
    H5T_sign_t H5Tget_sign(hid_t type_id)
    herr_t H5Tset_sign(hid_t type_id, H5T_sign_t sign)
    herr_t H5Tget_fields(
        hid_t type_id, size_t *spos, size_t *epos, size_t *esize, size_t *mpos, size_t *msize
    )
    herr_t H5Tset_fields(
        hid_t type_id, size_t spos, size_t epos, size_t esize, size_t mpos, size_t msize
    )
    size_t H5Tget_ebias(hid_t type_id)
    herr_t H5Tset_ebias(hid_t type_id, size_t ebias)
    H5T_norm_t H5Tget_norm(hid_t type_id)
    herr_t H5Tset_norm(hid_t type_id, H5T_norm_t norm)
    H5T_pad_t H5Tget_inpad(hid_t type_id)
    herr_t H5Tset_inpad(hid_t type_id, H5T_pad_t pad)
    H5T_cset_t H5Tget_cset(hid_t type_id)
    herr_t H5Tset_cset(hid_t type_id, H5T_cset_t cset)
    H5T_str_t H5Tget_strpad(hid_t type_id)
    herr_t H5Tset_strpad(hid_t type_id, H5T_str_t strpad)
    char *H5Tget_tag(hid_t kind)
    herr_t H5Tset_tag(hid_t kind, const char *tag)
    htri_t H5Tis_variable_str(hid_t type_id)
    int H5Tget_nmembers(hid_t type_id)
    char *H5Tget_member_name(hid_t type_id, unsigned membno)
    int H5Tget_member_index(hid_t type_id, const char *name)
    H5T_class_t H5Tget_member_class(hid_t type_id, unsigned membno)
    size_t H5Tget_member_offset(hid_t type_id, unsigned membno)
    hid_t H5Tget_member_type(hid_t type_id, unsigned membno)
    herr_t H5Tget_member_value(hid_t type_id, unsigned membno, void *value)
    herr_t H5Tinsert(hid_t parent_id, const char *name, size_t offset, hid_t member_id)
    herr_t H5Tpack(hid_t type_id)
    hid_t H5Tenum_create(hid_t base_id)
    herr_t H5Tenum_insert(hid_t kind, const char *name, const void *value)
    herr_t H5Tenum_nameof(hid_t kind, const void *value, char *name, size_t size)
    herr_t H5Tenum_valueof(hid_t kind, const char *name, void *value)
    hid_t H5Tvlen_create(hid_t base_id)
    hid_t H5Tarray_create2(hid_t base_id, unsigned ndims, const hsize_t *dim)
    int H5Tget_array_ndims(hid_t type_id)
    int H5Tget_array_dims2(hid_t type_id, hsize_t *dims)

    # Before HDF5 2.0 the size is not checked.
    hid_t H5Tdecode2(const void *buf, size_t buf_size)

    # Fails without H5B_HAVE_COMPLEX.
    hid_t H5Tcomplex_create(hid_t base_type_id)

    htri_t H5Tcompiler_conv(hid_t source, hid_t target)
