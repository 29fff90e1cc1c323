cdef class Reference:
    # An hobj_ref_t or, in a RegionReference, an hdset_reg_ref_t. All zeros is the null reference.
    cdef unsigned char raw[12]
    cdef readonly int typecode
    cdef readonly size_t typesize


cdef class RegionReference(Reference):
    pass
