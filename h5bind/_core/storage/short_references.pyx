"""The refusal of transfers that would lose references in a file whose addresses are not 8 bytes.

From HDF5 1.12 on, a stored reference is as long as its file's addresses make it. libhdf5 copies a
run of references to and from memory as one block, as if each had that length there too.
"""

from h5bind._core.runtime.errors cimport check, describe
from h5bind._core.runtime.identifiers cimport ObjectID, file_number, take
from h5bind._core.storage.open_files cimport file_of
from h5bind._libhdf5 cimport H5T
from h5bind._libhdf5.compat cimport H5B_HAVE_NEW_REFERENCES
from h5bind._libhdf5.H5 cimport haddr_t
from h5bind._libhdf5.H5R cimport hdset_reg_ref_t


cdef int require_references_intact(hid_t where, hid_t memory_type, Py_ssize_t count) except -1:
    """Raise if libhdf5 would garble `count` elements on their way to or from `where`'s file."""
    if not H5B_HAVE_NEW_REFERENCES or count == 0 or not has_run_of_references(memory_type, count):
        return 0
    cdef size_t address_size = file_of(where, file_number(where)).address_size
    if address_size != sizeof(haddr_t):
        raise OSError(
            f"Unable to read or write several references at once in {describe(where)} (the file's "
            f"addresses have {address_size} bytes, not 8, so libhdf5 would lose some: use a "
            "dataset's references one at a time, or keep each in a field of a record)"
        )
    return 0


cdef bint has_run_of_references(hid_t datatype, Py_ssize_t count) except -1:
    """libhdf5 converts each field and each array apart, and gets ragged rows right."""
    cdef ObjectID part
    if not check(H5T.H5Tdetect_class(datatype, H5T.H5T_REFERENCE)):
        return False
    cdef int kind = check(H5T.H5Tget_class(datatype))
    if kind == H5T.H5T_REFERENCE:  # HDF5 1.12's own kind is larger, and is converted one by one
        return count > 1 and H5T.H5Tget_size(datatype) <= sizeof(hdset_reg_ref_t)
    if kind == H5T.H5T_COMPOUND:
        for index in range(check(H5T.H5Tget_nmembers(datatype))):
            part = take(ObjectID, check(H5T.H5Tget_member_type(datatype, index)))
            if has_run_of_references(part.hid, 1):
                return True
        return False
    part = take(ObjectID, check(H5T.H5Tget_super(datatype)))
    count = H5T.H5Tget_size(datatype) // H5T.H5Tget_size(part.hid) if kind == H5T.H5T_ARRAY else 1
    return has_run_of_references(part.hid, count)
