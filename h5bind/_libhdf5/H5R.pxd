from h5bind._libhdf5.H5 cimport haddr_t, herr_t
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5O cimport H5O_type_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef enum H5R_type_t:
        H5R_BADTYPE
        H5R_OBJECT
        H5R_DATASET_REGION

    ctypedef haddr_t hobj_ref_t

    ctypedef struct hdset_reg_ref_t:
        pass

    herr_t H5Rcreate(void *ref, hid_t loc_id, const char *name, H5R_type_t ref_type, hid_t space_id)
    hid_t H5Rdereference2(hid_t obj_id, hid_t oapl_id, H5R_type_t ref_type, const void *ref)
    hid_t H5Rget_region(hid_t dataset, H5R_type_t ref_type, const void *ref)
    herr_t H5Rget_obj_type2(
        hid_t identifier, H5R_type_t ref_type, const void *ref, H5O_type_t *obj_type
    )
    ssize_t H5Rget_name(hid_t loc_id, H5R_type_t ref_type, const void *ref, char *name, size_t size)

    # These fail without H5B_HAVE_NEW_REFERENCES.
    const H5R_type_t H5R_OBJECT2, H5R_DATASET_REGION2, H5R_ATTR

    ctypedef struct H5R_ref_t:
        pass

    H5R_type_t H5Rget_type(H5R_ref_t *ref_ptr)
    hid_t H5Ropen_object(H5R_ref_t *ref_ptr, hid_t rapl_id, hid_t oapl_id)
    hid_t H5Ropen_region(H5R_ref_t *ref_ptr, hid_t rapl_id, hid_t oapl_id)
    ssize_t H5Rget_attr_name(const H5R_ref_t *ref_ptr, char *name, size_t size)
    herr_t H5Rcreate_object(hid_t loc_id, const char *name, hid_t oapl_id, H5R_ref_t *ref_ptr)
    herr_t H5Rcreate_region(
        hid_t loc_id, const char *name, hid_t space_id, hid_t oapl_id, H5R_ref_t *ref_ptr
    )
    herr_t H5Rcreate_attr(
        hid_t loc_id, const char *name, const char *attr_name, hid_t oapl_id, H5R_ref_t *ref_ptr
    )
    herr_t H5Rdestroy(H5R_ref_t *ref_ptr)
