cdef class Reference:
    # An hobj_ref_t or, in a RegionReference, an hdset_reg_ref_t. All zeros is the null reference.
    cdef unsigned char raw[12]
    cdef readonly int typecode
    cdef readonly size_t typesize

    # A reference of HDF5 1.12's kind is read into an object's address and, where it has them, its
    # encoded region and the other file that it points into.
    cdef bytes region
    cdef bytes other_file


cdef class RegionReference(Reference):
    pass
