"""References to objects and to regions of datasets, as Python values."""

from h5bind._libhdf5.H5R cimport H5R_DATASET_REGION, H5R_OBJECT, hdset_reg_ref_t, hobj_ref_t


cdef class Reference:
    """Points to an object in a file: `file[reference]` opens it. A new one is null, and false."""

    def __cinit__(self):
        self.typecode = H5R_OBJECT
        self.typesize = sizeof(hobj_ref_t)

    def __bool__(self):
        return any(self.raw[:self.typesize])

    def __repr__(self):
        kind = "object" if self.typecode == H5R_OBJECT else "region"
        return f"<HDF5 {kind} reference{'' if self else ' (null)'}>"


cdef class RegionReference(Reference):
    """Points to a selection in a dataset: `dataset[reference]` reads it."""

    def __cinit__(self):
        self.typecode = H5R_DATASET_REGION
        self.typesize = sizeof(hdset_reg_ref_t)
