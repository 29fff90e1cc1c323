from libc.stdint cimport uint64_t
from libc.time cimport time_t

from h5bind._libhdf5.H5 cimport (
    H5_ih_info_t,
    H5_index_t,
    H5_iter_order_t,
    haddr_t,
    hbool_t,
    herr_t,
    hsize_t,
    htri_t,
)
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    enum:
        H5O_COPY_SHALLOW_HIERARCHY_FLAG
        H5O_COPY_EXPAND_SOFT_LINK_FLAG
        H5O_COPY_EXPAND_EXT_LINK_FLAG
        H5O_COPY_EXPAND_REFERENCE_FLAG
        H5O_COPY_WITHOUT_ATTR_FLAG
        H5O_COPY_PRESERVE_NULL_FLAG
        H5O_COPY_MERGE_COMMITTED_DTYPE_FLAG

    enum:
        H5O_INFO_BASIC
        H5O_INFO_TIME
        H5O_INFO_NUM_ATTRS
        H5O_INFO_HDR
        H5O_INFO_META_SIZE
        H5O_INFO_ALL

    ctypedef enum H5O_type_t:
        H5O_TYPE_UNKNOWN
        H5O_TYPE_GROUP
        H5O_TYPE_DATASET
        H5O_TYPE_NAMED_DATATYPE

    ctypedef struct H5O_hdr_space_t:
        hsize_t total
        hsize_t meta
        hsize_t mesg
        hsize_t free

    ctypedef struct H5O_hdr_mesg_t:
        uint64_t present
        uint64_t shared

    ctypedef struct H5O_hdr_info_t:
        unsigned version
        unsigned nmesgs
        unsigned nchunks
        unsigned flags
        H5O_hdr_space_t space
        H5O_hdr_mesg_t mesg

    ctypedef struct H5O_meta_size_t:
        H5_ih_info_t obj
        H5_ih_info_t attr

    ctypedef struct H5O_info1_t:
        unsigned long fileno
        haddr_t addr
        H5O_type_t type
        unsigned rc
        time_t atime
        time_t mtime
        time_t ctime
        time_t btime
        hsize_t num_attrs
        H5O_hdr_info_t hdr
        H5O_meta_size_t meta_size

    ctypedef herr_t (*H5O_iterate1_t)(
        hid_t start, const char *name, const H5O_info1_t *info, void *data
    ) noexcept

    hid_t H5Oopen(hid_t loc_id, const char *name, hid_t lapl_id)
    hid_t H5Oopen_by_addr(hid_t loc_id, haddr_t addr)
    herr_t H5Oincr_refcount(hid_t object_id)
    herr_t H5Odecr_refcount(hid_t object_id)
    hid_t H5Oopen_by_idx(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, hid_t lapl_id
    )
    herr_t H5Oclose(hid_t object_id)
    htri_t H5Oexists_by_name(hid_t loc_id, const char *name, hid_t lapl_id)
    herr_t H5Olink(
        hid_t obj_id, hid_t new_loc_id, const char *new_name, hid_t lcpl_id, hid_t lapl_id
    )
    herr_t H5Ocopy(
        hid_t src_loc_id, const char *src_name, hid_t dst_loc_id, const char *dst_name,
        hid_t ocpypl_id, hid_t lcpl_id
    )
    herr_t H5Oflush(hid_t obj_id)
    herr_t H5Orefresh(hid_t oid)
    herr_t H5Oget_info2(hid_t loc_id, H5O_info1_t *oinfo, unsigned fields)
    herr_t H5Oget_info_by_name2(
        hid_t loc_id, const char *name, H5O_info1_t *oinfo, unsigned fields, hid_t lapl_id
    )
    herr_t H5Oget_info_by_idx2(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, H5O_info1_t *oinfo, unsigned fields, hid_t lapl_id
    )
    herr_t H5Ovisit2(
        hid_t obj_id, H5_index_t idx_type, H5_iter_order_t order, H5O_iterate1_t op, void *op_data,
        unsigned fields
    )
    herr_t H5Ovisit_by_name2(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order,
        H5O_iterate1_t op, void *op_data, unsigned fields, hid_t lapl_id
    )
    herr_t H5Oset_comment(hid_t obj_id, const char *comment)
    herr_t H5Oset_comment_by_name(
        hid_t loc_id, const char *name, const char *comment, hid_t lapl_id
    )
    ssize_t H5Oget_comment(hid_t obj_id, char *comment, size_t bufsize)
    ssize_t H5Oget_comment_by_name(
        hid_t loc_id, const char *name, char *comment, size_t bufsize, hid_t lapl_id
    )
    herr_t H5Odisable_mdc_flushes(hid_t object_id)
    herr_t H5Oare_mdc_flushes_disabled(hid_t object_id, hbool_t *are_disabled)
