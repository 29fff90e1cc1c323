"""References of HDF5 1.12's kind, read into values that hold nothing of libhdf5's.

libhdf5's own form keeps the file open, which a value in an array must not do.
"""

from libc.string cimport memcpy

from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport file_name_of
from h5bind._core.types.references cimport Reference, RegionReference
from h5bind._libhdf5 cimport H5R
from h5bind._libhdf5.compat cimport H5B_HAVE_NEW_REFERENCES, h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5I cimport H5Idec_ref
from h5bind._libhdf5.H5P cimport H5P_DEFAULT
from h5bind._libhdf5.H5S cimport H5Sclose, H5Sencode1


cdef object read_new_reference(void *wire, hid_t where):
    """Return the reference read from `where`. One to an attribute points to its object."""
    cdef H5R.H5R_ref_t stored
    cdef h5b_object_info_t here, there
    cdef Reference reference
    if not H5B_HAVE_NEW_REFERENCES:  # the only other references that HDF5 1.10 does not know
        raise OSError(
            f"Unable to read the references of {describe(where)} (they are stored with addresses "
            "of fewer than 8 bytes, which needs HDF5 1.12 or later)"
        )
    memcpy(&stored, wire, sizeof(stored))
    if not any((<const char *>wire)[:sizeof(stored)]):
        return Reference()
    region = H5R.H5Rget_type(&stored) in (H5R.H5R_DATASET_REGION, H5R.H5R_DATASET_REGION2)
    reference = RegionReference() if region else Reference()

    cdef hid_t target = H5R.H5Ropen_object(&stored, H5P_DEFAULT, H5P_DEFAULT)
    if target < 0:  # dangling, which must not keep its neighbours from being read
        return reference
    memcpy(wire, &stored, sizeof(stored))  # it may now hold another file, for reclaiming to close
    try:
        check(h5b_object_info(target, &there))
        check(h5b_object_info(where, &here))
        memcpy(reference.raw, &there.address, sizeof(there.address))
        if there.fileno != here.fileno:
            reference.other_file = file_name_of(target)
        if region:
            reference.region = encoded_region(&stored, where)
    finally:
        H5Idec_ref(target)
    return reference


cdef bytes encoded_region(H5R.H5R_ref_t *stored, hid_t where):
    cdef size_t size = 0
    cdef bytearray encoded
    cdef hid_t space = check_at(H5R.H5Ropen_region(stored, H5P_DEFAULT, H5P_DEFAULT), where, None)
    try:
        check(H5Sencode1(space, NULL, &size))
        encoded = bytearray(size)
        check(H5Sencode1(space, <char *>encoded, &size))
        return bytes(encoded)
    finally:
        H5Sclose(space)
