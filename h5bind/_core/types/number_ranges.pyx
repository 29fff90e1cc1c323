"""Finding the numbers that lie outside the range of a type."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport isfinite, isnan
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cimport cython
cimport numpy as cnp

import numpy as np

cnp.import_array()

cdef enum:
    BLOCK = 1 << 16  # elements between two looks for Ctrl-C

cdef str NAN_AS_INTEGER = "an integer cannot be NaN"

ctypedef long double longdouble

ctypedef fused number:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    longdouble


@cython.final
@cython.internal
cdef class Range:
    """The numbers of one type that another can hold."""

    cdef cnp.dtype scanned  # a native dtype that holds every number of the first type
    cdef cnp.ndarray ends  # the least and the greatest, in that dtype
    cdef bint to_float  # NaN and the infinities are kept
    cdef str loss

    def __init__(self, source, target):
        self.scanned = np.dtype("f4") if source.char == "e" else source.newbyteorder("=")
        self.to_float = target.kind == "f"
        limits = np.finfo(target) if self.to_float else np.iinfo(target)
        low, high = int(limits.min), int(limits.max)
        if self.to_float:
            self.loss = f"a number too large for {target.name} becomes infinite"
            # Up to half a step beyond the greatest number, values are rounded to it.
            high += 2 ** (limits.maxexp - limits.nmant - 2) - 1
            low = -high
        else:
            self.loss = f"a number is outside the range of {target.name}, {low} to {high}"
        if source.kind != "f":
            low, high = max(low, np.iinfo(source).min), min(high, np.iinfo(source).max)
        else:
            low, high = self.just_short_of(low - 1), self.just_short_of(high + 1)
        self.ends = np.array([low, high], self.scanned)

    cdef object just_short_of(self, integer):
        kind = (<object>self.scanned).type
        nearest = kind(integer)
        return nearest if abs(int(nearest)) < abs(integer) else np.nextafter(nearest, kind(0))

    cdef str scan(self, const char *data, Py_ssize_t count):
        cdef int size = self.scanned.itemsize
        cdef char kind = self.scanned.kind
        if kind == b"f":
            if size == 4:
                return scan_as(self, <const float *>data, count)
            if size == 8:
                return scan_as(self, <const double *>data, count)
            return scan_as(self, <const longdouble *>data, count)
        if size == 1:
            return (
                scan_as(self, <const int8_t *>data, count) if kind == b"i"
                else scan_as(self, <const uint8_t *>data, count)
            )
        if size == 2:
            return (
                scan_as(self, <const int16_t *>data, count) if kind == b"i"
                else scan_as(self, <const uint16_t *>data, count)
            )
        if size == 4:
            return (
                scan_as(self, <const int32_t *>data, count) if kind == b"i"
                else scan_as(self, <const uint32_t *>data, count)
            )
        return (
            scan_as(self, <const int64_t *>data, count) if kind == b"i"
            else scan_as(self, <const uint64_t *>data, count)
        )


cdef str scan_as(Range kept, const number *values, Py_ssize_t count):
    cdef const number *ends = <const number *>cnp.PyArray_DATA(kept.ends)
    cdef number low = ends[0], high = ends[1]
    cdef Py_ssize_t i
    for i in range(count):
        if low <= values[i] <= high:
            continue
        if not kept.to_float:
            return NAN_AS_INTEGER if isnan(<longdouble>values[i]) else kept.loss
        if isfinite(<longdouble>values[i]):
            return kept.loss
    return None


# By the type numbers of source and target; None where every number fits.
cdef dict ranges = {}


cdef Range range_for(cnp.dtype source, cnp.dtype target):
    if source.type_num == target.type_num:
        return None
    key = source.type_num << 8 | target.type_num
    if key not in ranges:
        ranges[key] = None if holds_all(target, source) else Range(source, target)
    return ranges[key]


cdef bint holds_all(target, source) except -1:
    if target.kind == "f" and source.kind != "f":
        return np.iinfo(source).max <= int(np.finfo(target).max)
    return np.can_cast(source, target)


cdef cnp.dtype DOUBLE = np.dtype("f8"), INT64 = np.dtype("i8")


cdef str overflow_of_number(object value, cnp.dtype dtype):
    cdef double real
    cdef int64_t integer
    cdef int overflow = 0
    cdef Range kept
    if isinstance(value, float):
        real, kept = value, range_for(DOUBLE, dtype)
        return None if kept is None else kept.scan(<char *>&real, 1)
    integer, kept = PyLong_AsLongLongAndOverflow(value, &overflow), range_for(INT64, dtype)
    if overflow:  # NumPy refuses such a number for an integer type that cannot hold it
        is_narrow_float = dtype.kind == b"f" and dtype.itemsize <= 8
        return overflow_of_number(float(value), dtype) if is_narrow_float else None
    return None if kept is None else kept.scan(<char *>&integer, 1)


cdef str overflow_of_numbers(cnp.ndarray array, cnp.dtype dtype):
    cdef Range kept = range_for(array.descr, dtype)
    cdef cnp.ndarray block
    if kept is None:
        return None
    if (
        cnp.PyArray_SIZE(array) <= BLOCK and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_TYPE(array) == kept.scanned.type_num
    ):
        return kept.scan(cnp.PyArray_BYTES(array), cnp.PyArray_SIZE(array))
    array = np.atleast_1d(array)  # NumPy 1.26 does not fill the buffer from an unaligned scalar
    for block in np.nditer(
        array, ["external_loop", "buffered", "zerosize_ok"], ["readonly", "contig", "aligned"],
        [kept.scanned], buffersize=BLOCK,
    ):
        loss = kept.scan(cnp.PyArray_BYTES(block), cnp.PyArray_SIZE(block))
        if loss is not None:
            return loss
        PyErr_CheckSignals()
    return None


cdef str overflow_of_limits(object array, tuple limits, str type_name):
    """Check against a type that NumPy lacks. Its limits are integers if it holds only those."""
    low, high = limits
    cdef bint to_float = isinstance(low, float)
    if to_float and array.dtype.kind == "f":
        array = array[np.isfinite(array)]
    if not array.size:
        return None
    least, greatest = array.min(), array.max()
    if not to_float and np.isnan(least):
        return NAN_AS_INTEGER
    if np.isfinite(least) and np.isfinite(greatest):
        exact = float if to_float else int
        if low <= exact(least) and exact(greatest) <= high:
            return None
    return f"a number is outside the range of {type_name}, {low} to {high}"
