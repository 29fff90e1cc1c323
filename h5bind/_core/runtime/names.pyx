"""Names of links and attributes, between Python and libhdf5."""

from cpython.unicode cimport PyUnicode_AsEncodedString
from libc.string cimport strlen


cpdef bytes encode_name(object name):
    """Return the bytes that stand for a `str` or `bytes` name in a file."""
    cdef bytes encoded
    if isinstance(name, str):
        encoded = PyUnicode_AsEncodedString(name, "utf-8", "surrogateescape")
    elif isinstance(name, bytes):
        encoded = name if type(name) is bytes else bytes(name)
    else:
        raise TypeError(f"A name should be string or bytes, not {type(name)}")
    if strlen(encoded) != <size_t>len(encoded):
        raise ValueError(f"A name cannot hold a NUL character: {name!r}")
    return encoded


cpdef object decode_name(bytes name):
    """Return a stored name as `str` if it is UTF-8, and otherwise as it is."""
    try:
        return name.decode("utf-8")
    except UnicodeDecodeError:
        return name
