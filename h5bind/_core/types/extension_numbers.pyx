"""Numbers that another package adds to NumPy, such as ml_dtypes' bfloat16 and int4.

Their `kind` says nothing (mostly it is that of raw bytes), so they are known by NumPy's casts.
"""

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef bint is_extension(cnp.dtype dtype) noexcept:
    return cnp.PyTypeNum_ISUSERDEF(dtype.type_num)


cpdef bint holds_extension(cnp.dtype dtype) except -1:
    """Whether a dtype is of another package, or has such a field or subarray."""
    if cnp.PyDataType_HASSUBARRAY(dtype):
        return holds_extension(dtype.base)
    if cnp.PyDataType_HASFIELDS(dtype):
        return any([holds_extension(dtype[name]) for name in dtype.names])
    return is_extension(dtype)


cdef cnp.dtype stand_in(cnp.dtype dtype):
    """Return a dtype of NumPy's own that holds each value of an extension, or None."""
    for code in ("i1", "f4", "f8", "c8"):
        if np.can_cast(dtype, code):
            return np.dtype(code)
    return None


cdef dict limits_by_type_number = {}


cdef tuple extension_limits(cnp.dtype dtype):
    """Return the least and the greatest finite value, or None unless it is a small real type."""
    if dtype.type_num not in limits_by_type_number:
        limits_by_type_number[dtype.type_num] = limits_of_all_bit_patterns(dtype)
    return limits_by_type_number[dtype.type_num]


cdef tuple limits_of_all_bit_patterns(dtype):
    ordinary = stand_in(dtype)
    if ordinary is None or (<object>ordinary).kind == "c" or dtype.itemsize > 2:
        return None
    patterns = np.arange(1 << 8 * dtype.itemsize).astype(f"u{dtype.itemsize}")
    with np.errstate(all="ignore"):
        numbers = patterns.view(dtype).astype(ordinary)
        numbers = numbers[np.isfinite(numbers)]
    return numbers.min().item(), numbers.max().item()
