from posix.types cimport off_t

from h5bind._libhdf5.H5 cimport hbool_t, herr_t, hsize_t, htri_t
from h5bind._libhdf5.H5AC cimport H5AC_cache_config_t
from h5bind._libhdf5.H5D cimport (
    H5D_alloc_time_t,
    H5D_fill_time_t,
    H5D_fill_value_t,
    H5D_layout_t,
    H5D_vds_view_t,
)
from h5bind._libhdf5.H5F cimport H5F_close_degree_t, H5F_fspace_strategy_t, H5F_libver_t
from h5bind._libhdf5.H5FD cimport H5FD_ros3_fapl_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5T cimport H5T_cset_t
from h5bind._libhdf5.H5Z cimport H5Z_EDC_t, H5Z_filter_t, H5Z_SO_scale_type_t


cdef extern from "hdf5_compat.h" nogil:
    const hid_t H5P_DEFAULT
    hid_t H5P_ROOT, H5P_OBJECT_CREATE, H5P_OBJECT_COPY, H5P_FILE_CREATE, H5P_FILE_ACCESS
    hid_t H5P_FILE_MOUNT, H5P_DATASET_CREATE, H5P_DATASET_ACCESS, H5P_DATASET_XFER
    hid_t H5P_GROUP_CREATE, H5P_GROUP_ACCESS, H5P_DATATYPE_CREATE, H5P_DATATYPE_ACCESS
    hid_t H5P_ATTRIBUTE_CREATE, H5P_ATTRIBUTE_ACCESS, H5P_LINK_CREATE, H5P_LINK_ACCESS

    enum:
        H5P_CRT_ORDER_TRACKED
        H5P_CRT_ORDER_INDEXED

    hid_t H5Pcreate(hid_t cls_id)
    hid_t H5Pcopy(hid_t plist_id)
    herr_t H5Pclose(hid_t plist_id)
    herr_t H5Pclose_class(hid_t plist_id)
    htri_t H5Pequal(hid_t id1, hid_t id2)
    hid_t H5Pget_class(hid_t plist_id)
    char *H5Pget_class_name(hid_t pclass_id)
    htri_t H5Pisa_class(hid_t plist_id, hid_t pclass_id)
    htri_t H5Pexist(hid_t plist_id, const char *name)
    herr_t H5Pget(hid_t plist_id, const char *name, void *value)
    herr_t H5Pset(hid_t plist_id, const char *name, const void *value)

    # Creation of files, objects and links
    herr_t H5Pget_version(
        hid_t plist_id, unsigned *boot, unsigned *freelist, unsigned *stab, unsigned *shhdr
    )
    herr_t H5Pset_userblock(hid_t plist_id, hsize_t size)
    herr_t H5Pget_userblock(hid_t plist_id, hsize_t *size)
    herr_t H5Pset_sizes(hid_t plist_id, size_t sizeof_addr, size_t sizeof_size)
    herr_t H5Pget_sizes(hid_t plist_id, size_t *sizeof_addr, size_t *sizeof_size)
    herr_t H5Pset_file_space_strategy(
        hid_t plist_id, H5F_fspace_strategy_t strategy, hbool_t persist, hsize_t threshold
    )
    herr_t H5Pget_file_space_strategy(
        hid_t plist_id, H5F_fspace_strategy_t *strategy, hbool_t *persist, hsize_t *threshold
    )
    herr_t H5Pset_file_space_page_size(hid_t plist_id, hsize_t fsp_size)
    herr_t H5Pget_file_space_page_size(hid_t plist_id, hsize_t *fsp_size)
    herr_t H5Pset_link_creation_order(hid_t plist_id, unsigned crt_order_flags)
    herr_t H5Pget_link_creation_order(hid_t plist_id, unsigned *crt_order_flags)
    herr_t H5Pset_attr_creation_order(hid_t plist_id, unsigned crt_order_flags)
    herr_t H5Pget_attr_creation_order(hid_t plist_id, unsigned *crt_order_flags)
    herr_t H5Pset_attr_phase_change(hid_t plist_id, unsigned max_compact, unsigned min_dense)
    herr_t H5Pget_attr_phase_change(hid_t plist_id, unsigned *max_compact, unsigned *min_dense)
    herr_t H5Pset_obj_track_times(hid_t plist_id, hbool_t track_times)
    herr_t H5Pget_obj_track_times(hid_t plist_id, hbool_t *track_times)
    herr_t H5Pset_char_encoding(hid_t plist_id, H5T_cset_t encoding)
    herr_t H5Pget_char_encoding(hid_t plist_id, H5T_cset_t *encoding)
    herr_t H5Pset_create_intermediate_group(hid_t plist_id, unsigned crt_intmd)
    herr_t H5Pget_create_intermediate_group(hid_t plist_id, unsigned *crt_intmd)
    herr_t H5Pset_copy_object(hid_t plist_id, unsigned copy_options)
    herr_t H5Pget_copy_object(hid_t plist_id, unsigned *copy_options)

    # Dataset creation
    herr_t H5Pset_layout(hid_t plist_id, H5D_layout_t layout)
    H5D_layout_t H5Pget_layout(hid_t plist_id)
    herr_t H5Pset_chunk(hid_t plist_id, int ndims, const hsize_t *dim)
    int H5Pget_chunk(hid_t plist_id, int max_ndims, hsize_t *dim)
    herr_t H5Pset_chunk_opts(hid_t plist_id, unsigned opts)
    herr_t H5Pget_chunk_opts(hid_t plist_id, unsigned *opts)
    herr_t H5Pset_fill_value(hid_t plist_id, hid_t type_id, const void *value)
    herr_t H5Pget_fill_value(hid_t plist_id, hid_t type_id, void *value)
    herr_t H5Pset_fill_time(hid_t plist_id, H5D_fill_time_t fill_time)
    herr_t H5Pget_fill_time(hid_t plist_id, H5D_fill_time_t *fill_time)
    herr_t H5Pset_alloc_time(hid_t plist_id, H5D_alloc_time_t alloc_time)
    herr_t H5Pget_alloc_time(hid_t plist_id, H5D_alloc_time_t *alloc_time)
    herr_t H5Pset_external(hid_t plist_id, const char *name, off_t offset, hsize_t size)
    herr_t H5Pget_external(
        hid_t plist_id, unsigned idx, size_t name_size, char *name, off_t *offset, hsize_t *size
    )
    int H5Pget_external_count(hid_t plist_id)
    herr_t H5Pfill_value_defined(hid_t plist, H5D_fill_value_t *status)
    herr_t H5Pset_filter(
        hid_t plist_id, H5Z_filter_t filter, unsigned int flags, size_t cd_nelmts,
        const unsigned int *cd_values
    )
    herr_t H5Pmodify_filter(
        hid_t plist_id, H5Z_filter_t filter, unsigned int flags, size_t cd_nelmts,
        const unsigned int *cd_values
    )
    herr_t H5Premove_filter(hid_t plist_id, H5Z_filter_t filter)
    htri_t H5Pall_filters_avail(hid_t plist_id)
    int H5Pget_nfilters(hid_t plist_id)
    H5Z_filter_t H5Pget_filter2(
        hid_t plist_id, unsigned idx, unsigned int *flags, size_t *cd_nelmts, unsigned *cd_values,
        size_t namelen, char *name, unsigned *filter_config
    )
    herr_t H5Pget_filter_by_id2(
        hid_t plist_id, H5Z_filter_t filter_id, unsigned int *flags, size_t *cd_nelmts,
        unsigned *cd_values, size_t namelen, char *name, unsigned *filter_config
    )
    herr_t H5Pset_deflate(hid_t plist_id, unsigned level)
    herr_t H5Pset_fletcher32(hid_t plist_id)
    herr_t H5Pset_shuffle(hid_t plist_id)
    herr_t H5Pset_szip(hid_t plist_id, unsigned options_mask, unsigned pixels_per_block)
    herr_t H5Pset_nbit(hid_t plist_id)
    herr_t H5Pset_scaleoffset(hid_t plist_id, H5Z_SO_scale_type_t scale_type, int scale_factor)
    herr_t H5Pset_virtual(
        hid_t dcpl_id, hid_t vspace_id, const char *src_file_name, const char *src_dset_name,
        hid_t src_space_id
    )
    herr_t H5Pget_virtual_count(hid_t dcpl_id, size_t *count)
    hid_t H5Pget_virtual_vspace(hid_t dcpl_id, size_t index)
    hid_t H5Pget_virtual_srcspace(hid_t dcpl_id, size_t index)
    ssize_t H5Pget_virtual_filename(hid_t dcpl_id, size_t index, char *name, size_t size)
    ssize_t H5Pget_virtual_dsetname(hid_t dcpl_id, size_t index, char *name, size_t size)

    # File access
    herr_t H5Pset_driver(hid_t plist_id, hid_t driver_id, const void *driver_info)
    hid_t H5Pget_driver(hid_t plist_id)
    const void *H5Pget_driver_info(hid_t plist_id)
    herr_t H5Pset_fapl_sec2(hid_t fapl_id)
    herr_t H5Pset_fapl_stdio(hid_t fapl_id)
    herr_t H5Pset_fapl_log(
        hid_t fapl_id, const char *logfile, unsigned long long flags, size_t buf_size
    )
    herr_t H5Pset_fapl_split(
        hid_t fapl, const char *meta_ext, hid_t meta_plist_id, const char *raw_ext,
        hid_t raw_plist_id
    )
    herr_t H5Pset_fapl_core(hid_t fapl_id, size_t increment, hbool_t backing_store)
    herr_t H5Pget_fapl_core(hid_t fapl_id, size_t *increment, hbool_t *backing_store)
    herr_t H5Pset_fapl_family(hid_t fapl_id, hsize_t memb_size, hid_t memb_fapl_id)
    herr_t H5Pget_fapl_family(hid_t fapl_id, hsize_t *memb_size, hid_t *memb_fapl_id)
    herr_t H5Pset_fclose_degree(hid_t fapl_id, H5F_close_degree_t degree)
    herr_t H5Pget_fclose_degree(hid_t fapl_id, H5F_close_degree_t *degree)
    herr_t H5Pset_cache(
        hid_t plist_id, int mdc_nelmts, size_t rdcc_nslots, size_t rdcc_nbytes, double rdcc_w0
    )
    herr_t H5Pget_cache(
        hid_t plist_id, int *mdc_nelmts, size_t *rdcc_nslots, size_t *rdcc_nbytes, double *rdcc_w0
    )
    herr_t H5Pset_mdc_config(hid_t plist_id, H5AC_cache_config_t *config_ptr)
    herr_t H5Pget_mdc_config(hid_t plist_id, H5AC_cache_config_t *config_ptr)
    herr_t H5Pset_sieve_buf_size(hid_t fapl_id, size_t size)
    herr_t H5Pget_sieve_buf_size(hid_t fapl_id, size_t *size)
    herr_t H5Pset_meta_block_size(hid_t fapl_id, hsize_t size)
    herr_t H5Pget_meta_block_size(hid_t fapl_id, hsize_t *size)
    herr_t H5Pset_libver_bounds(hid_t plist_id, H5F_libver_t low, H5F_libver_t high)
    herr_t H5Pget_libver_bounds(hid_t plist_id, H5F_libver_t *low, H5F_libver_t *high)
    herr_t H5Pset_alignment(hid_t fapl_id, hsize_t threshold, hsize_t alignment)
    herr_t H5Pget_alignment(hid_t fapl_id, hsize_t *threshold, hsize_t *alignment)
    herr_t H5Pset_metadata_read_attempts(hid_t plist_id, unsigned attempts)
    herr_t H5Pset_page_buffer_size(
        hid_t plist_id, size_t buf_size, unsigned min_meta_per, unsigned min_raw_per
    )
    herr_t H5Pget_page_buffer_size(
        hid_t plist_id, size_t *buf_size, unsigned *min_meta_perc, unsigned *min_raw_perc
    )
    herr_t H5Pset_file_locking(
        hid_t fapl_id, hbool_t use_file_locking, hbool_t ignore_when_disabled
    )
    herr_t H5Pget_file_locking(
        hid_t fapl_id, hbool_t *use_file_locking, hbool_t *ignore_when_disabled
    )
    herr_t H5Pset_file_image(hid_t fapl_id, void *buf_ptr, size_t buf_len)
    herr_t H5Pget_file_image(hid_t fapl_id, void **buf_ptr_ptr, size_t *buf_len_ptr)
    herr_t H5Pset_core_write_tracking(hid_t fapl_id, hbool_t is_enabled, size_t page_size)
    herr_t H5Pget_core_write_tracking(hid_t fapl_id, hbool_t *is_enabled, size_t *page_size)

    # These fail without H5B_HAVE_DIRECT, H5B_HAVE_ROS3 and H5B_HAVE_ROS3_TOKEN.
    herr_t H5Pset_fapl_direct(hid_t fapl_id, size_t alignment, size_t block_size, size_t cbuf_size)
    herr_t H5Pget_fapl_direct(
        hid_t fapl_id, size_t *boundary, size_t *block_size, size_t *cbuf_size
    )
    herr_t H5Pset_fapl_ros3(hid_t fapl_id, H5FD_ros3_fapl_t *fa)
    herr_t H5Pget_fapl_ros3(hid_t fapl_id, H5FD_ros3_fapl_t *fa_out)
    herr_t H5Pset_fapl_ros3_token(hid_t fapl_id, const char *token)
    herr_t H5Pget_fapl_ros3_token(hid_t fapl_id, size_t size, char *token)

    # Link and dataset access
    herr_t H5Pset_nlinks(hid_t plist_id, size_t nlinks)
    herr_t H5Pget_nlinks(hid_t plist_id, size_t *nlinks)
    herr_t H5Pset_elink_prefix(hid_t plist_id, const char *prefix)
    ssize_t H5Pget_elink_prefix(hid_t plist_id, char *prefix, size_t size)
    herr_t H5Pset_elink_fapl(hid_t lapl_id, hid_t fapl_id)
    hid_t H5Pget_elink_fapl(hid_t lapl_id)
    herr_t H5Pset_elink_acc_flags(hid_t lapl_id, unsigned flags)
    herr_t H5Pget_elink_acc_flags(hid_t lapl_id, unsigned *flags)
    herr_t H5Pset_chunk_cache(hid_t dapl_id, size_t rdcc_nslots, size_t rdcc_nbytes, double rdcc_w0)
    herr_t H5Pget_chunk_cache(
        hid_t dapl_id, size_t *rdcc_nslots, size_t *rdcc_nbytes, double *rdcc_w0
    )
    herr_t H5Pset_efile_prefix(hid_t dapl_id, const char *prefix)
    ssize_t H5Pget_efile_prefix(hid_t dapl_id, char *prefix, size_t size)
    herr_t H5Pset_virtual_prefix(hid_t dapl_id, const char *prefix)
    ssize_t H5Pget_virtual_prefix(hid_t dapl_id, char *prefix, size_t size)
    herr_t H5Pset_virtual_view(hid_t dapl_id, H5D_vds_view_t view)
    herr_t H5Pget_virtual_view(hid_t dapl_id, H5D_vds_view_t *view)
    herr_t H5Pset_virtual_printf_gap(hid_t dapl_id, hsize_t gap_size)
    herr_t H5Pget_virtual_printf_gap(hid_t dapl_id, hsize_t *gap_size)

    # Transfer
    ctypedef void *(*H5MM_allocate_t)(size_t size, void *info) noexcept
    ctypedef void (*H5MM_free_t)(void *memory, void *info) noexcept
    herr_t H5Pset_buffer(hid_t plist_id, size_t size, void *tconv, void *bkg)
    size_t H5Pget_buffer(hid_t plist_id, void **tconv, void **bkg)
    herr_t H5Pset_edc_check(hid_t plist_id, H5Z_EDC_t check)
    H5Z_EDC_t H5Pget_edc_check(hid_t plist_id)
    herr_t H5Pset_preserve(hid_t plist_id, hbool_t status)
    herr_t H5Pset_vlen_mem_manager(
        hid_t plist_id, H5MM_allocate_t alloc_func, void *alloc_info, H5MM_free_t free_func,
        void *free_info
    )
    ssize_t H5Pget_data_transform(hid_t plist_id, char *expression, size_t size)
