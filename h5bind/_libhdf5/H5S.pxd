from h5bind._libhdf5.H5 cimport herr_t, hsize_t, hssize_t, htri_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    const hid_t H5S_ALL
    const hsize_t H5S_UNLIMITED

    enum:
        H5S_MAX_RANK

    ctypedef enum H5S_class_t:
        H5S_NO_CLASS
        H5S_SCALAR
        H5S_SIMPLE
        H5S_NULL

    ctypedef enum H5S_seloper_t:
        H5S_SELECT_NOOP
        H5S_SELECT_SET
        H5S_SELECT_OR
        H5S_SELECT_AND
        H5S_SELECT_XOR
        H5S_SELECT_NOTB
        H5S_SELECT_NOTA
        H5S_SELECT_APPEND
        H5S_SELECT_PREPEND
        H5S_SELECT_INVALID

    ctypedef enum H5S_sel_type:
        H5S_SEL_ERROR
        H5S_SEL_NONE
        H5S_SEL_POINTS
        H5S_SEL_HYPERSLABS
        H5S_SEL_ALL

    hid_t H5Screate(H5S_class_t kind)
    hid_t H5Screate_simple(int rank, const hsize_t *dims, const hsize_t *maxdims)
    hid_t H5Scopy(hid_t space_id)
    herr_t H5Sclose(hid_t space_id)
    herr_t H5Sencode1(hid_t obj_id, void *buf, size_t *nalloc)
    hid_t H5Sdecode(const void *buf)
    htri_t H5Sis_simple(hid_t space_id)
    herr_t H5Soffset_simple(hid_t space_id, const hssize_t *offset)
    int H5Sget_simple_extent_ndims(hid_t space_id)
    int H5Sget_simple_extent_dims(hid_t space_id, hsize_t *dims, hsize_t *maxdims)
    hssize_t H5Sget_simple_extent_npoints(hid_t space_id)
    H5S_class_t H5Sget_simple_extent_type(hid_t space_id)
    herr_t H5Sextent_copy(hid_t dst_id, hid_t src_id)
    htri_t H5Sextent_equal(hid_t space1_id, hid_t space2_id)
    herr_t H5Sset_extent_simple(hid_t space_id, int rank, const hsize_t *dims, const hsize_t *max)
    herr_t H5Sset_extent_none(hid_t space_id)
    H5S_sel_type H5Sget_select_type(hid_t spaceid)
    hssize_t H5Sget_select_npoints(hid_t spaceid)
    herr_t H5Sget_select_bounds(hid_t spaceid, hsize_t *start, hsize_t *end)
    herr_t H5Sselect_all(hid_t spaceid)
    herr_t H5Sselect_none(hid_t spaceid)
    htri_t H5Sselect_valid(hid_t spaceid)
    herr_t H5Sselect_copy(hid_t dst_id, hid_t src_id)
    htri_t H5Sselect_shape_same(hid_t space1_id, hid_t space2_id)
    herr_t H5Sselect_elements(
        hid_t space_id, H5S_seloper_t op, size_t num_elem, const hsize_t *coord
    )
    hssize_t H5Sget_select_elem_npoints(hid_t spaceid)
    herr_t H5Sget_select_elem_pointlist(
        hid_t spaceid, hsize_t startpoint, hsize_t numpoints, hsize_t *buf
    )
    herr_t H5Sselect_hyperslab(
        hid_t space_id, H5S_seloper_t op, const hsize_t *start, const hsize_t *stride,
        const hsize_t *count, const hsize_t *block
    )
    hid_t H5Scombine_hyperslab(
        hid_t space_id, H5S_seloper_t op, const hsize_t *start, const hsize_t *stride,
        const hsize_t *count, const hsize_t *block
    )
    hid_t H5Scombine_select(hid_t space1_id, H5S_seloper_t op, hid_t space2_id)
    herr_t H5Smodify_select(hid_t space1_id, H5S_seloper_t op, hid_t space2_id)
    hssize_t H5Sget_select_hyper_nblocks(hid_t spaceid)
    herr_t H5Sget_select_hyper_blocklist(
        hid_t spaceid, hsize_t startblock, hsize_t numblocks, hsize_t *buf
    )
    htri_t H5Sis_regular_hyperslab(hid_t spaceid)
    htri_t H5Sget_regular_hyperslab(
        hid_t spaceid, hsize_t *start, hsize_t *stride, hsize_t *count, hsize_t *block
    )
    htri_t H5Sselect_intersect_block(hid_t, const hsize_t *, const hsize_t *)
    hid_t H5Sselect_project_intersection(hid_t source, hid_t target, hid_t part_of_source)
