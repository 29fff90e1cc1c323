from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._libhdf5.H5I cimport hid_t

cimport cython
cimport numpy as cnp


cdef enum Form:
    PLAIN  # no Python objects anywhere inside
    STRING
    RAGGED
    OBJECT_REFERENCE
    REGION_REFERENCE
    NEW_REFERENCE
    COMPOUND
    ARRAY


@cython.final
cdef class Element:
    cdef readonly cnp.dtype dtype
    cdef cnp.dtype base  # dtype without its array dimensions: what an ndarray of it has
    cdef tuple shape  # those dimensions
    # Like base, if the stored type holds less than that; otherwise None. Its strings may be
    # shorter, and its numbers may have the "limits" that their metadata states.
    cdef cnp.dtype capacity
    cdef cnp.dtype wire  # the layout of memory_type
    cdef size_t itemsize  # of wire
    cdef hid_t memory_type
    cdef ObjectID owner  # of memory_type
    cdef Form form
    cdef bint verbatim  # the stored bytes are the array's bytes
    cdef bint ascii  # of a STRING
    cdef Element inner  # of a RAGGED or an ARRAY
    cdef cnp.dtype row  # of a RAGGED: the dtype of its rows
    cdef dict members  # of a compound: name -> Element
    cdef bint nests_fields  # there are fields within a field, or within an array

    cdef cnp.dtype own_dtype(self)
    cdef Element subset(self, tuple names)
    cdef Element shared_with(self, object dtype)


cdef inline bint is_same_dtype(cnp.dtype one, cnp.dtype other) noexcept:
    """A quick test, true of a dtype and its flat copy as long as neither has been renamed."""
    return one is other or (
        cnp.PyDataType_HASFIELDS(one)
        and cnp.PyDataType_FIELDS(one) == cnp.PyDataType_FIELDS(other)
        and one.itemsize == other.itemsize
    )


cdef Element element_of(hid_t datatype)
cdef Element element_for(cnp.dtype dtype)
