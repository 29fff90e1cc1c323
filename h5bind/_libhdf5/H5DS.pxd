from h5bind._libhdf5.H5 cimport herr_t, htri_t
from h5bind._libhdf5.H5I cimport hid_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef herr_t (*H5DS_iterate_t)(hid_t dataset, unsigned dim, hid_t scale, void *data) noexcept

    herr_t H5DSset_scale(hid_t dsid, const char *dimname)
    htri_t H5DSis_scale(hid_t did)
    herr_t H5DSattach_scale(hid_t did, hid_t dsid, unsigned int idx)
    herr_t H5DSdetach_scale(hid_t did, hid_t dsid, unsigned int idx)
    htri_t H5DSis_attached(hid_t did, hid_t dsid, unsigned int idx)
    int H5DSget_num_scales(hid_t did, unsigned int idx)
    ssize_t H5DSget_scale_name(hid_t did, char *name, size_t size)
    herr_t H5DSset_label(hid_t did, unsigned int idx, const char *label)
    ssize_t H5DSget_label(hid_t did, unsigned int idx, char *label, size_t size)
    herr_t H5DSiterate_scales(
        hid_t did, unsigned int dim, int *idx, H5DS_iterate_t visitor, void *visitor_data
    )
