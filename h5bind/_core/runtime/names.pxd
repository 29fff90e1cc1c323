# str or bytes -> the bytes libhdf5 gets; refuses other types and embedded NULs.
cpdef bytes encode_name(object name)

# The reverse: str if the bytes are UTF-8, otherwise the bytes.
cpdef object decode_name(bytes name)
