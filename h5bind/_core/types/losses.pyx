"""Finding, before anything is written, the values that a dtype cannot hold.

Rounding is no loss here. A message never quotes a value, so that Python shows it once in a loop.
"""

from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_AsLongLongAndOverflow
from libc.math cimport isfinite, isnan
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.types.arrays cimport array_for_new_object
from h5bind._core.types.conversion cimport assign
from h5bind._core.types.elements cimport STRING, is_same_dtype
from h5bind._libhdf5 cimport H5T
from h5bind._libhdf5.H5A cimport H5Aget_type
from h5bind._libhdf5.H5D cimport H5Dget_type
from h5bind._libhdf5.H5I cimport H5I_ATTR, H5Iget_type

cimport cython
cimport numpy as cnp

import sys

import numpy as np

from h5bind._core.runtime.warning_types import DataLossWarning, warn
from h5bind._core.types.special_dtypes import check_vlen_dtype

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    bint PyDataType_REFCHK(cnp.dtype)

cdef enum:
    BLOCK = 1 << 16  # elements between two looks for Ctrl-C
    MAX_NESTING = 64  # NumPy's limit on dimensions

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


# ---- Warning ----

cdef int check_write(object value, Element element, hid_t where, object attribute) except -1:
    """Warn if an open dataset, or an open attribute of that name, cannot hold all of `value`.

    Returns whether it has warned.
    """
    cdef cnp.dtype dtype = element.base
    if element.form == STRING and cnp.PyArray_CheckExact(value):
        return 0
    if dtype.type_num == cnp.NPY_STRING and not element.verbatim and is_terminated(where):
        dtype = np.dtype(f"S{dtype.itemsize - 1}")
    return check_cast(value, dtype, where, attribute)


cdef int check_cast(object value, cnp.dtype dtype, hid_t where, object attribute) except -1:
    loss = loss_of(value, dtype, 0)
    return 0 if loss is None else report(loss, where, None, attribute)


def check_fill_value(value, cnp.dtype dtype not None, ObjectID parent not None, name):
    """Warn if a new dataset's dtype cannot hold its fill value."""
    loss = loss_of(value, dtype, 0)
    if loss is not None:
        report(f"in the fill value, {loss}", parent.hid, name, None)


def checked_array(data, cnp.dtype dtype, ObjectID where not None, name):
    """Return `array_for_new_object(data, dtype)`, and warn of what that step has lost.

    An array is left as it is, to be checked when it is written.
    """
    if is_foreign(data) and (dtype is None or (<object>dtype).base.kind in "biufc"):
        return np.asarray(data) if dtype is None else foreign_values(data, dtype, where.hid, name)
    cdef cnp.ndarray values = array_for_new_object(data, dtype)
    is_ragged = dtype is not None and dtype.type_num == cnp.NPY_OBJECT
    if values is data and not is_ragged:
        return values
    # An array of another dtype stays in it until it is written.
    loss = loss_of(data, dtype if is_ragged else values.descr, 0)
    if loss is None:
        return values
    report(loss, where.hid, name, None)
    return array_for_new_object(with_rows_clipped(data, dtype), dtype)


cdef object with_rows_clipped(object value, cnp.dtype dtype):
    """Outside assignment by index, h5py converts the rows of a ragged array by HDF5's rules."""
    cdef cnp.dtype row = None if dtype is None else row_dtype(dtype)
    if row is None or not is_real(row):
        return value
    if isinstance(value, (list, tuple)):
        return [with_rows_clipped(item, dtype) for item in value]
    if not cnp.PyArray_Check(value):
        return value
    if value.dtype.kind == "O":
        rows = [with_rows_clipped(item, dtype) for item in value.flat]
        return np.fromiter(rows, object, value.size).reshape(value.shape)
    clipped = np.empty(value.shape, row)
    assign(clipped, np.asarray(value))
    return clipped


cdef cnp.ndarray foreign_values(object value, cnp.dtype dtype, hid_t where, object name):
    """Return another library's array as numbers of `dtype`, computing it once if none is lost."""
    array = np.asarray(value)
    loss = loss_of(array, dtype, 0)
    if loss is None:
        return array.astype(dtype.base, copy=False)
    report(loss, where, name, None)
    return np.asarray(value, dtype.base)  # by that library's rules


cdef bint is_foreign(object value) except -1:
    if cnp.PyArray_Check(value) or isinstance(value, (list, tuple, int, float, str, bytes)):
        return False
    return hasattr(value, "__array__") and not isinstance(value, cnp.generic)


cdef bint is_terminated(hid_t where) noexcept:
    """Whether the strings of a dataset or an attribute give up their last byte to a NUL."""
    cdef bint is_attribute = H5Iget_type(where) == H5I_ATTR
    cdef hid_t datatype = H5Aget_type(where) if is_attribute else H5Dget_type(where)
    cdef bint terminated = H5T.H5Tget_strpad(datatype) == H5T.H5T_STR_NULLTERM
    H5T.H5Tclose(datatype)
    return terminated


cdef int report(str loss, hid_t where, object name, object attribute) except -1:
    with lock:
        subject = describe(where, name)
    if attribute is not None:
        subject = f"attribute {attribute!r} of {subject}"
    warn(f"Writing to {subject} loses data: {loss}", DataLossWarning)
    return 1


# ---- Finding: each of these says what is lost, or returns None ----

cdef str loss_of(object value, cnp.dtype dtype, int depth):
    if cnp.PyDataType_HASSUBARRAY(dtype):
        return loss_of(value, dtype.base, depth)
    if depth > MAX_NESTING:
        return None
    if cnp.PyArray_Check(value):
        if not cnp.PyArray_CheckExact(value):
            if has_masked_elements(value):
                return "the mask of a masked array is dropped (store its `filled()` or its `mask`)"
            value = np.asarray(value)
        return loss_of_array(value, dtype, depth)
    if dtype.type_num == cnp.NPY_OBJECT:
        dtype = row_dtype(dtype)
        return None if dtype is None else loss_of(value, dtype, depth)
    if isinstance(value, (float, int)):
        return loss_of_number(value, dtype)
    if isinstance(value, (str, bytes)):
        return loss_of_string(value, dtype)
    if isinstance(value, tuple) and cnp.PyDataType_HASFIELDS(dtype):
        for name, item in zip(dtype.names, value):
            loss = loss_of(item, dtype[name], depth + 1)
            if loss is not None:
                return f"in the field {name!r}, {loss}"
        return None
    if isinstance(value, (list, tuple)):
        return loss_of_items(value, dtype, depth + 1)
    if isinstance(value, complex) and dtype.type_num == cnp.NPY_CDOUBLE:
        return None
    own_dtype = getattr(value, "dtype", None)
    if isinstance(own_dtype, cnp.dtype) and own_dtype == dtype:
        return None
    array = np.asarray(value)
    return None if array.dtype.kind == "O" and not array.ndim else loss_of(array, dtype, depth + 1)


cdef str loss_of_items(object items, cnp.dtype dtype, int depth):
    for item in items:
        loss = loss_of(item, dtype, depth)
        if loss is not None:
            return loss
    return None


cdef cnp.dtype row_dtype(cnp.dtype dtype):
    row = check_vlen_dtype(dtype)
    return None if row is None or row is str or row is bytes else np.dtype(row)


cdef bint has_masked_elements(object array) except -1:
    ma = sys.modules.get("numpy.ma")
    if ma is None or not isinstance(array, ma.MaskedArray):
        return False
    return np.ravel(array.mask).view(np.bool_).any()  # that of a record has a flag for each field


cdef str loss_of_array(cnp.ndarray array, cnp.dtype dtype, int depth):
    cdef cnp.dtype given = array.descr
    if is_same_dtype(given, dtype) and not PyDataType_REFCHK(dtype):
        return None
    if cnp.PyTypeNum_ISCOMPLEX(given.type_num) and cnp.PyTypeNum_ISCOMPLEX(dtype.type_num):
        dtype = np.dtype(f"f{dtype.itemsize // 2}")
        return loss_of_numbers(array.real, dtype) or loss_of_numbers(array.imag, dtype)
    if is_real(given) and is_real(dtype):
        return loss_of_numbers(array, dtype)
    if cnp.PyDataType_HASFIELDS(dtype):
        return loss_of_records(array, dtype, depth)
    if dtype.type_num == cnp.NPY_OBJECT:
        dtype = row_dtype(dtype)
        return None if dtype is None else loss_of(array, dtype, depth + 1)
    if dtype.type_num == cnp.NPY_STRING and given.type_num == cnp.NPY_STRING:
        fits = given.itemsize <= dtype.itemsize or (
            np.char.str_len(array).max(initial=0) <= dtype.itemsize
        )
        return None if fits else cut_to(dtype)
    if given.type_num == cnp.NPY_OBJECT or dtype.type_num == cnp.NPY_STRING:
        return loss_of_items(array.flat, dtype, depth + 1) if given.kind in b"OUT" else None
    return None


cdef str loss_of_records(array, dtype, int depth):
    given = array.dtype
    if given == dtype and not dtype.hasobject:
        return None
    for name in given.names or ():
        if name not in dtype.fields:
            return f"there is no field {name!r} to store it in"
    for name in dtype.names:
        if given.names is None or name in given.fields:
            loss = loss_of(array[name] if given.names else array, dtype[name], depth + 1)
            if loss is not None:
                return f"in the field {name!r}, {loss}"
    return None


cdef str loss_of_string(object value, cnp.dtype dtype):
    if dtype.type_num != cnp.NPY_STRING:
        return None
    if isinstance(value, str):
        value = value.encode("utf-8", "replace")
    cdef Py_ssize_t room = dtype.itemsize
    return cut_to(dtype) if len(value) > room and len(value.rstrip(b"\0")) > room else None


cdef str cut_to(cnp.dtype dtype):
    return f"a string is cut to {dtype.itemsize} bytes"


# ---- Numbers ----

cdef inline bint is_real(cnp.dtype dtype) noexcept:
    return cnp.PyTypeNum_ISINTEGER(dtype.type_num) or cnp.PyTypeNum_ISFLOAT(dtype.type_num)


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
        else:
            self.loss = f"a number is outside the range of {target.name}, {low} to {high}"
        if source.kind != "f":
            low, high = max(low, np.iinfo(source).min), min(high, np.iinfo(source).max)
        elif not self.to_float:
            low, high = self.just_short_of(low - 1), self.just_short_of(high + 1)
        else:
            low, high = limits.min, limits.max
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
            return "an integer cannot be NaN" if isnan(<longdouble>values[i]) else kept.loss
        if isfinite(<longdouble>values[i]):
            return kept.loss
    return None


# By the type numbers of source and target; None where every number fits.
cdef dict ranges = {}


cdef Range range_for(cnp.dtype source, cnp.dtype target):
    key = source.type_num << 8 | target.type_num
    if key not in ranges:
        ranges[key] = None if holds_all(target, source) else Range(source, target)
    return ranges[key]


cdef bint holds_all(target, source) except -1:
    if target.kind == "f" and source.kind != "f":
        return np.iinfo(source).max <= int(np.finfo(target).max)
    return np.can_cast(source, target)


cdef cnp.dtype DOUBLE = np.dtype("f8"), INT64 = np.dtype("i8")


cdef str loss_of_number(object value, cnp.dtype dtype):
    cdef double real
    cdef int64_t integer
    cdef int overflow = 0
    cdef Range kept
    if dtype.type_num == cnp.NPY_DOUBLE:
        return None
    if not is_real(dtype):
        is_text = dtype.type_num == cnp.NPY_STRING  # NumPy stores the digits
        return loss_of(str(value) if is_text else np.asarray(value, complex), dtype, 0)
    if isinstance(value, float):
        real, kept = value, range_for(DOUBLE, dtype)
        return None if kept is None else kept.scan(<char *>&real, 1)
    integer, kept = PyLong_AsLongLongAndOverflow(value, &overflow), range_for(INT64, dtype)
    if overflow:  # NumPy refuses such a number for an integer type that cannot hold it
        return loss_of_number(float(value), dtype) if dtype.kind == b"f" else None
    return None if kept is None else kept.scan(<char *>&integer, 1)


cdef str loss_of_numbers(cnp.ndarray array, cnp.dtype dtype):
    cdef Range kept = range_for(array.descr, dtype)
    cdef cnp.ndarray block
    if kept is None:
        return None
    if (
        cnp.PyArray_SIZE(array) <= BLOCK and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_TYPE(array) == kept.scanned.type_num
    ):
        return kept.scan(cnp.PyArray_BYTES(array), cnp.PyArray_SIZE(array))
    for block in np.nditer(
        array, ["external_loop", "buffered", "zerosize_ok"], ["readonly", "contig", "aligned"],
        [kept.scanned], buffersize=BLOCK,
    ):
        loss = kept.scan(cnp.PyArray_BYTES(block), cnp.PyArray_SIZE(block))
        if loss is not None:
            return loss
        PyErr_CheckSignals()
    return None
