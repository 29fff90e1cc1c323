from libc.stdint cimport uint32_t

from h5bind._libhdf5.H5 cimport haddr_t, herr_t, hsize_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef enum H5D_layout_t:
        H5D_LAYOUT_ERROR
        H5D_COMPACT
        H5D_CONTIGUOUS
        H5D_CHUNKED
        H5D_VIRTUAL

    ctypedef enum H5D_chunk_index_t:
        H5D_CHUNK_IDX_BTREE
        H5D_CHUNK_IDX_SINGLE
        H5D_CHUNK_IDX_NONE
        H5D_CHUNK_IDX_FARRAY
        H5D_CHUNK_IDX_EARRAY
        H5D_CHUNK_IDX_BT2

    ctypedef enum H5D_alloc_time_t:
        H5D_ALLOC_TIME_ERROR
        H5D_ALLOC_TIME_DEFAULT
        H5D_ALLOC_TIME_EARLY
        H5D_ALLOC_TIME_LATE
        H5D_ALLOC_TIME_INCR

    ctypedef enum H5D_space_status_t:
        H5D_SPACE_STATUS_ERROR
        H5D_SPACE_STATUS_NOT_ALLOCATED
        H5D_SPACE_STATUS_PART_ALLOCATED
        H5D_SPACE_STATUS_ALLOCATED

    ctypedef enum H5D_fill_time_t:
        H5D_FILL_TIME_ERROR
        H5D_FILL_TIME_ALLOC
        H5D_FILL_TIME_NEVER
        H5D_FILL_TIME_IFSET

    ctypedef enum H5D_fill_value_t:
        H5D_FILL_VALUE_ERROR
        H5D_FILL_VALUE_UNDEFINED
        H5D_FILL_VALUE_DEFAULT
        H5D_FILL_VALUE_USER_DEFINED

    ctypedef enum H5D_vds_view_t:
        H5D_VDS_ERROR
        H5D_VDS_FIRST_MISSING
        H5D_VDS_LAST_AVAILABLE

    enum:
        H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS

    const size_t H5D_CHUNK_CACHE_NSLOTS_DEFAULT, H5D_CHUNK_CACHE_NBYTES_DEFAULT
    const double H5D_CHUNK_CACHE_W0_DEFAULT

    ctypedef int (*H5D_chunk_iter_op_t)(
        const hsize_t *offset, unsigned filter_mask, haddr_t address, hsize_t size, void *data
    ) noexcept

    hid_t H5Dcreate2(
        hid_t loc_id, const char *name, hid_t type_id, hid_t space_id, hid_t lcpl_id,
        hid_t dcpl_id, hid_t dapl_id
    )
    hid_t H5Dcreate_anon(hid_t loc_id, hid_t type_id, hid_t space_id, hid_t dcpl_id, hid_t dapl_id)
    hid_t H5Dopen2(hid_t loc_id, const char *name, hid_t dapl_id)
    herr_t H5Dclose(hid_t dset_id)
    herr_t H5Dread(
        hid_t dset_id, hid_t mem_type_id, hid_t mem_space_id, hid_t file_space_id, hid_t dxpl_id,
        void *buf
    )
    herr_t H5Dwrite(
        hid_t dset_id, hid_t mem_type_id, hid_t mem_space_id, hid_t file_space_id, hid_t dxpl_id,
        const void *buf
    )
    herr_t H5Dfill(
        const void *fill, hid_t fill_type_id, void *buf, hid_t buf_type_id, hid_t space_id
    )
    herr_t H5Dflush(hid_t dset_id)
    herr_t H5Drefresh(hid_t dset_id)
    herr_t H5Dextend(hid_t dset_id, const hsize_t *size)
    herr_t H5Dset_extent(hid_t dset_id, const hsize_t *size)
    hid_t H5Dget_space(hid_t dset_id)
    herr_t H5Dget_space_status(hid_t dset_id, H5D_space_status_t *allocation)
    hid_t H5Dget_type(hid_t dset_id)
    hid_t H5Dget_create_plist(hid_t dset_id)
    hid_t H5Dget_access_plist(hid_t dset_id)
    haddr_t H5Dget_offset(hid_t dset_id)
    hsize_t H5Dget_storage_size(hid_t dset_id)
    herr_t H5Dvlen_get_buf_size(hid_t dset_id, hid_t type_id, hid_t space_id, hsize_t *size)
    herr_t H5Dwrite_chunk(
        hid_t dset_id, hid_t dxpl_id, uint32_t filters, const hsize_t *offset, size_t data_size,
        const void *buf
    )
    herr_t H5Dget_chunk_storage_size(hid_t dset_id, const hsize_t *offset, hsize_t *chunk_bytes)
    herr_t H5Dget_chunk_index_type(hid_t did, H5D_chunk_index_t *idx_type)
    herr_t H5Dget_num_chunks(hid_t dset_id, hid_t fspace_id, hsize_t *nchunks)
    herr_t H5Dget_chunk_info(
        hid_t dset_id, hid_t fspace_id, hsize_t chk_idx, hsize_t *offset, unsigned *filter_mask,
        haddr_t *addr, hsize_t *size
    )
    herr_t H5Dget_chunk_info_by_coord(
        hid_t dset_id, const hsize_t *offset, unsigned *filter_mask, haddr_t *addr, hsize_t *size
    )

    # Fails without H5B_HAVE_CHUNK_ITER.
    herr_t H5Dchunk_iter(hid_t dset_id, hid_t dxpl_id, H5D_chunk_iter_op_t cb, void *op_data)

    herr_t H5Dgather(
        hid_t space, const void *source, hid_t datatype, size_t size, void *target, void *callback,
        void *data
    )
