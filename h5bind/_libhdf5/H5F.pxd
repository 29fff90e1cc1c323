from h5bind._libhdf5.H5 cimport haddr_t, herr_t, hsize_t, hssize_t, htri_t
from h5bind._libhdf5.H5AC cimport H5AC_cache_config_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    const unsigned H5F_ACC_RDONLY, H5F_ACC_RDWR, H5F_ACC_TRUNC, H5F_ACC_EXCL, H5F_ACC_CREAT
    const unsigned H5F_ACC_SWMR_WRITE, H5F_ACC_SWMR_READ, H5F_ACC_DEFAULT
    const unsigned H5F_OBJ_FILE, H5F_OBJ_DATASET, H5F_OBJ_GROUP, H5F_OBJ_DATATYPE, H5F_OBJ_ATTR
    const unsigned H5F_OBJ_ALL, H5F_OBJ_LOCAL
    const hsize_t H5F_UNLIMITED

    ctypedef enum H5F_scope_t:
        H5F_SCOPE_LOCAL
        H5F_SCOPE_GLOBAL

    ctypedef enum H5F_close_degree_t:
        H5F_CLOSE_DEFAULT
        H5F_CLOSE_WEAK
        H5F_CLOSE_SEMI
        H5F_CLOSE_STRONG

    ctypedef enum H5F_fspace_strategy_t:
        H5F_FSPACE_STRATEGY_FSM_AGGR
        H5F_FSPACE_STRATEGY_PAGE
        H5F_FSPACE_STRATEGY_AGGR
        H5F_FSPACE_STRATEGY_NONE

    ctypedef enum H5F_libver_t:
        H5F_LIBVER_ERROR
        H5F_LIBVER_EARLIEST
        H5F_LIBVER_V18
        H5F_LIBVER_V110
        H5F_LIBVER_LATEST

    # H5F_LIBVER_ERROR in a library older than the format.
    const H5F_libver_t H5F_LIBVER_V112, H5F_LIBVER_V114, H5F_LIBVER_V200

    ctypedef struct H5F_superblock_info_t:
        unsigned version
        hsize_t super_size
        hsize_t super_ext_size

    ctypedef struct H5F_info2_t:
        H5F_superblock_info_t super

    hid_t H5Fcreate(const char *filename, unsigned flags, hid_t fcpl_id, hid_t fapl_id)
    hid_t H5Fopen(const char *filename, unsigned flags, hid_t fapl_id)
    hid_t H5Freopen(hid_t file_id)
    herr_t H5Fclose(hid_t file_id)
    herr_t H5Fflush(hid_t object_id, H5F_scope_t scope)
    htri_t H5Fis_hdf5(const char *file_name)
    htri_t H5Fis_accessible(const char *container_name, hid_t fapl_id)
    herr_t H5Fmount(hid_t loc_id, const char *name, hid_t child, hid_t plist)
    herr_t H5Funmount(hid_t loc_id, const char *name)
    ssize_t H5Fget_name(hid_t obj_id, char *name, size_t size)
    herr_t H5Fget_intent(hid_t file_id, unsigned *intent)
    herr_t H5Fget_info2(hid_t obj_id, H5F_info2_t *file_info)
    hid_t H5Fget_create_plist(hid_t file_id)
    hid_t H5Fget_access_plist(hid_t file_id)
    herr_t H5Fget_filesize(hid_t file_id, hsize_t *size)
    herr_t H5Fget_eoa(hid_t file_id, haddr_t *eoa)
    hssize_t H5Fget_freespace(hid_t file_id)
    ssize_t H5Fget_file_image(hid_t file_id, void *buf_ptr, size_t buf_len)
    herr_t H5Fget_mdc_image_info(hid_t file_id, haddr_t *image_addr, hsize_t *image_size)
    herr_t H5Fget_vfd_handle(hid_t file_id, hid_t fapl, void **file_handle)
    ssize_t H5Fget_obj_count(hid_t file_id, unsigned types)
    ssize_t H5Fget_obj_ids(hid_t file_id, unsigned types, size_t max_objs, hid_t *obj_id_list)
    herr_t H5Fget_mdc_config(hid_t file_id, H5AC_cache_config_t *config_ptr)
    herr_t H5Fset_mdc_config(hid_t file_id, H5AC_cache_config_t *config_ptr)
    herr_t H5Fget_mdc_hit_rate(hid_t file_id, double *hit_rate_ptr)
    herr_t H5Fget_mdc_size(
        hid_t file_id, size_t *max_size_ptr, size_t *min_clean_size_ptr, size_t *cur_size_ptr,
        int *cur_num_entries_ptr
    )
    herr_t H5Freset_mdc_hit_rate_stats(hid_t file_id)
    herr_t H5Fget_page_buffering_stats(
        hid_t file_id, unsigned *accesses, unsigned *hits, unsigned *misses, unsigned *evictions,
        unsigned *bypasses
    )
    herr_t H5Freset_page_buffering_stats(hid_t file_id)
    herr_t H5Fstart_swmr_write(hid_t file_id)
    herr_t H5Fset_libver_bounds(hid_t file_id, H5F_libver_t low, H5F_libver_t high)
    herr_t H5Fclear_elink_file_cache(hid_t file_id)
