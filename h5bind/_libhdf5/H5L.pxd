from libc.stdint cimport int64_t

from h5bind._libhdf5.H5 cimport (
    H5_index_t,
    H5_iter_order_t,
    haddr_t,
    hbool_t,
    herr_t,
    hsize_t,
    htri_t,
)
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5T cimport H5T_cset_t


cdef extern from "hdf5_compat.h" nogil:
    const hid_t H5L_SAME_LOC

    ctypedef enum H5L_type_t:
        H5L_TYPE_ERROR
        H5L_TYPE_HARD
        H5L_TYPE_SOFT
        H5L_TYPE_EXTERNAL
        H5L_TYPE_MAX

    ctypedef union H5L_target_t:
        haddr_t address
        size_t val_size

    ctypedef struct H5L_info1_t:
        H5L_type_t type
        hbool_t corder_valid
        int64_t corder
        H5T_cset_t cset
        H5L_target_t u

    ctypedef herr_t (*H5L_iterate1_t)(
        hid_t group, const char *name, const H5L_info1_t *info, void *data
    ) noexcept

    const int H5L_LINK_CLASS_T_VERS

    # Without the callbacks that may be NULL and that h5bind leaves so.
    ctypedef struct H5L_class_t:
        int version
        H5L_type_t id
        hid_t (*trav_func)(const char *, hid_t, const void *, size_t, hid_t, hid_t) noexcept
        ssize_t (*query_func)(const char *, const void *, size_t, void *, size_t) noexcept

    herr_t H5Lregister(const H5L_class_t *cls)
    herr_t H5Lunregister(H5L_type_t identifier)
    htri_t H5Lis_registered(H5L_type_t identifier)
    herr_t H5Lcreate_ud(
        hid_t link_loc_id, const char *link_name, H5L_type_t link_type, const void *udata,
        size_t udata_size, hid_t lcpl_id, hid_t lapl_id
    )
    herr_t H5Lcreate_hard(
        hid_t cur_loc, const char *cur_name, hid_t dst_loc, const char *dst_name, hid_t lcpl_id,
        hid_t lapl_id
    )
    herr_t H5Lcreate_soft(
        const char *link_target, hid_t link_loc_id, const char *link_name, hid_t lcpl_id,
        hid_t lapl_id
    )
    herr_t H5Lcreate_external(
        const char *file_name, const char *obj_name, hid_t link_loc_id, const char *link_name,
        hid_t lcpl_id, hid_t lapl_id
    )
    herr_t H5Lmove(
        hid_t src_loc, const char *src_name, hid_t dst_loc, const char *dst_name, hid_t lcpl_id,
        hid_t lapl_id
    )
    herr_t H5Lcopy(
        hid_t src_loc, const char *src_name, hid_t dst_loc, const char *dst_name, hid_t lcpl_id,
        hid_t lapl_id
    )
    herr_t H5Ldelete(hid_t loc_id, const char *name, hid_t lapl_id)
    herr_t H5Ldelete_by_idx(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, hid_t lapl_id
    )
    htri_t H5Lexists(hid_t loc_id, const char *name, hid_t lapl_id)
    herr_t H5Lget_val(hid_t loc_id, const char *name, void *buf, size_t size, hid_t lapl_id)
    herr_t H5Lget_val_by_idx(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, void *buf, size_t size, hid_t lapl_id
    )
    herr_t H5Lunpack_elink_val(
        const void *ext_linkval, size_t link_size, unsigned *flags, const char **filename,
        const char **obj_path
    )
    ssize_t H5Lget_name_by_idx(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, char *name, size_t size, hid_t lapl_id
    )
    herr_t H5Lget_info1(hid_t loc_id, const char *name, H5L_info1_t *linfo, hid_t lapl_id)
    herr_t H5Lget_info_by_idx1(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, H5L_info1_t *linfo, hid_t lapl_id
    )
    herr_t H5Literate1(
        hid_t grp_id, H5_index_t idx_type, H5_iter_order_t order, hsize_t *idx, H5L_iterate1_t op,
        void *op_data
    )
    herr_t H5Literate_by_name1(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t *idx, H5L_iterate1_t op, void *op_data, hid_t lapl_id
    )
    herr_t H5Lvisit1(
        hid_t grp_id, H5_index_t idx_type, H5_iter_order_t order, H5L_iterate1_t op, void *op_data
    )
    herr_t H5Lvisit_by_name1(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        H5L_iterate1_t op, void *op_data, hid_t lapl_id
    )
