from h5bind._libhdf5.H5I cimport hid_t

cdef int convert_in_place(
    hid_t source, hid_t target, size_t count, object array, object background, hid_t dxpl
) except -1

# An enumeration's value, between a Python integer and the bytes of the enumeration's base type.
cdef bytearray pack_enum_value(hid_t enumeration, object value)
cdef object unpack_enum_value(hid_t enumeration, bytearray packed)
cdef bytearray enum_value_buffer(hid_t enumeration)
