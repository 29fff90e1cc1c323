from libc.stdint cimport uint32_t

from h5bind._libhdf5.H5 cimport H5_index_t, H5_iter_order_t, hbool_t, herr_t, hsize_t, htri_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5T cimport H5T_cset_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef struct H5A_info_t:
        hbool_t corder_valid
        uint32_t corder
        H5T_cset_t cset
        hsize_t data_size

    ctypedef herr_t (*H5A_operator2_t)(
        hid_t location, const char *name, const H5A_info_t *info, void *data
    ) noexcept

    hid_t H5Acreate2(
        hid_t loc_id, const char *attr_name, hid_t type_id, hid_t space_id, hid_t acpl_id,
        hid_t aapl_id
    )
    hid_t H5Acreate_by_name(
        hid_t loc_id, const char *obj_name, const char *attr_name, hid_t type_id, hid_t space_id,
        hid_t acpl_id, hid_t aapl_id, hid_t lapl_id
    )
    hid_t H5Aopen(hid_t obj_id, const char *attr_name, hid_t aapl_id)
    hid_t H5Aopen_by_name(
        hid_t loc_id, const char *obj_name, const char *attr_name, hid_t aapl_id, hid_t lapl_id
    )
    hid_t H5Aopen_by_idx(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order, hsize_t n,
        hid_t aapl_id, hid_t lapl_id
    )
    herr_t H5Aclose(hid_t attr_id)
    herr_t H5Adelete(hid_t loc_id, const char *attr_name)
    herr_t H5Adelete_by_name(
        hid_t loc_id, const char *obj_name, const char *attr_name, hid_t lapl_id
    )
    herr_t H5Adelete_by_idx(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order, hsize_t n,
        hid_t lapl_id
    )
    herr_t H5Arename(hid_t loc_id, const char *old_name, const char *new_name)
    herr_t H5Arename_by_name(
        hid_t loc_id, const char *obj_name, const char *old_attr_name, const char *new_attr_name,
        hid_t lapl_id
    )
    htri_t H5Aexists(hid_t obj_id, const char *attr_name)
    htri_t H5Aexists_by_name(
        hid_t obj_id, const char *obj_name, const char *attr_name, hid_t lapl_id
    )
    herr_t H5Aread(hid_t attr_id, hid_t type_id, void *buf)
    herr_t H5Awrite(hid_t attr_id, hid_t type_id, const void *buf)
    ssize_t H5Aget_name(hid_t attr_id, size_t buf_size, char *buf)
    ssize_t H5Aget_name_by_idx(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order, hsize_t n,
        char *name, size_t size, hid_t lapl_id
    )
    hid_t H5Aget_space(hid_t attr_id)
    hid_t H5Aget_type(hid_t attr_id)
    hid_t H5Aget_create_plist(hid_t attr_id)
    hsize_t H5Aget_storage_size(hid_t attr_id)
    int H5Aget_num_attrs(hid_t loc_id)
    herr_t H5Aget_info(hid_t attr_id, H5A_info_t *ainfo)
    herr_t H5Aget_info_by_name(
        hid_t loc_id, const char *obj_name, const char *attr_name, H5A_info_t *ainfo,
        hid_t lapl_id
    )
    herr_t H5Aget_info_by_idx(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order, hsize_t n,
        H5A_info_t *ainfo, hid_t lapl_id
    )
    herr_t H5Aiterate2(
        hid_t loc_id, H5_index_t idx_type, H5_iter_order_t order, hsize_t *idx, H5A_operator2_t op,
        void *op_data
    )
    herr_t H5Aiterate_by_name(
        hid_t loc_id, const char *obj_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t *idx, H5A_operator2_t op, void *op_data, hid_t lapl_id
    )
