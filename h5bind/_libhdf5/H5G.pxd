from libc.stdint cimport int64_t
from libc.time cimport time_t

from h5bind._libhdf5.H5 cimport H5_index_t, H5_iter_order_t, hbool_t, herr_t, hsize_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5L cimport H5L_type_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef enum H5G_storage_type_t:
        H5G_STORAGE_TYPE_UNKNOWN
        H5G_STORAGE_TYPE_SYMBOL_TABLE
        H5G_STORAGE_TYPE_COMPACT
        H5G_STORAGE_TYPE_DENSE

    ctypedef enum H5G_obj_t:
        H5G_UNKNOWN
        H5G_GROUP
        H5G_DATASET
        H5G_TYPE
        H5G_LINK
        H5G_UDLINK

    ctypedef H5L_type_t H5G_link_t
    const H5G_link_t H5G_LINK_ERROR, H5G_LINK_HARD, H5G_LINK_SOFT

    ctypedef struct H5G_info_t:
        H5G_storage_type_t storage_type
        hsize_t nlinks
        int64_t max_corder
        hbool_t mounted

    ctypedef struct H5G_stat_t:
        unsigned long fileno[2]
        unsigned long objno[2]
        unsigned nlink
        H5G_obj_t type
        time_t mtime
        size_t linklen

    ctypedef herr_t (*H5G_iterate_t)(hid_t group, const char *name, void *data) noexcept

    hid_t H5Gcreate2(hid_t loc_id, const char *name, hid_t lcpl_id, hid_t gcpl_id, hid_t gapl_id)
    hid_t H5Gcreate_anon(hid_t loc_id, hid_t gcpl_id, hid_t gapl_id)
    hid_t H5Gopen2(hid_t loc_id, const char *name, hid_t gapl_id)
    herr_t H5Gclose(hid_t group_id)
    herr_t H5Gflush(hid_t group_id)
    herr_t H5Grefresh(hid_t group_id)
    hid_t H5Gget_create_plist(hid_t group_id)
    herr_t H5Gget_info(hid_t loc_id, H5G_info_t *ginfo)
    herr_t H5Gget_info_by_name(hid_t loc_id, const char *name, H5G_info_t *ginfo, hid_t lapl_id)
    herr_t H5Gget_info_by_idx(
        hid_t loc_id, const char *group_name, H5_index_t idx_type, H5_iter_order_t order,
        hsize_t n, H5G_info_t *ginfo, hid_t lapl_id
    )
    herr_t H5Glink2(
        hid_t cur_loc_id, const char *cur_name, H5L_type_t kind, hid_t new_loc_id,
        const char *new_name
    )
    herr_t H5Gunlink(hid_t loc_id, const char *name)
    herr_t H5Gmove2(hid_t src_loc_id, const char *src_name, hid_t dst_loc_id, const char *dst_name)
    herr_t H5Giterate(hid_t loc_id, const char *name, int *idx, H5G_iterate_t op, void *op_data)
    herr_t H5Gget_num_objs(hid_t loc_id, hsize_t *num_objs)
    herr_t H5Gget_objinfo(hid_t loc_id, const char *name, hbool_t follow_link, H5G_stat_t *statbuf)
    ssize_t H5Gget_objname_by_idx(hid_t loc_id, hsize_t idx, char *name, size_t size)
    H5G_obj_t H5Gget_objtype_by_idx(hid_t loc_id, hsize_t idx)
    herr_t H5Gget_linkval(hid_t loc_id, const char *name, size_t size, char *buf)
    herr_t H5Gset_comment(hid_t loc_id, const char *name, const char *comment)
    int H5Gget_comment(hid_t loc_id, const char *name, size_t bufsize, char *buf)
