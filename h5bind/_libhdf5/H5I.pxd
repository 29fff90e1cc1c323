from libc.stdint cimport int64_t

from h5bind._libhdf5.H5 cimport htri_t


cdef extern from "hdf5_compat.h" nogil:
    ctypedef int64_t hid_t

    const hid_t H5I_INVALID_HID

    ctypedef enum H5I_type_t:
        H5I_BADID
        H5I_FILE
        H5I_GROUP
        H5I_DATATYPE
        H5I_DATASPACE
        H5I_DATASET
        H5I_ATTR
        H5I_VFL
        H5I_GENPROP_CLS
        H5I_GENPROP_LST
        H5I_ERROR_CLASS
        H5I_ERROR_MSG
        H5I_ERROR_STACK

    H5I_type_t H5Iget_type(hid_t identifier)
    htri_t H5Iis_valid(hid_t identifier)
    ssize_t H5Iget_name(hid_t identifier, char *name, size_t size)
    hid_t H5Iget_file_id(hid_t identifier)
    int H5Iget_ref(hid_t identifier)
    int H5Iinc_ref(hid_t identifier)
    int H5Idec_ref(hid_t identifier)
