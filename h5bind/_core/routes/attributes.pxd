from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.types.elements cimport Element
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

cdef hid_t open_attribute(hid_t parent, bytes name) except -1
cdef Element attribute_element(hid_t attribute)
cdef object read_all(hid_t attribute, Element element, tuple text)
cdef int write_wire(ObjectID attribute, hid_t memory_type, const void *data) except -1
cdef int write_all(ObjectID attribute, Element element, cnp.ndarray values) except -1
