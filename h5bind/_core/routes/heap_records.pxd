# A record is an element as the file holds it: with a descriptor of `width` bytes in place of each
# string and each ragged row.

from h5bind._core.types.elements cimport Element

cimport cython


# Plain bytes, or one descriptor.
@cython.final
cdef class Part:
    cdef Element element  # a STRING or a RAGGED; None for plain bytes
    cdef size_t source  # its offset in a record
    cdef size_t target  # and in an element of an array
    cdef size_t size  # in a record


# Why an element cannot be made from its record and the heap's bytes, or None.
cdef str obstacle_to_records(Element element)

# A dtype of bare bytes, which for a compound has its fields.
cdef object record_dtype(Element element, size_t width)

# `record` is such a dtype, with at least the fields of the element.
cdef list parts_of(Element element, object record, size_t width)
