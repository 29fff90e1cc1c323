"""Finding the values that a dtype cannot hold: one walk through lists, records and ragged rows.

Each function says what is lost, or returns None. A message never quotes a value, so that Python
shows it once in a loop.
"""

from h5bind._core.types.arrays cimport row_dtype
from h5bind._core.types.conversion cimport complex_parts, missing_strings
from h5bind._core.types.elements cimport is_same_dtype
from h5bind._core.types.extension_numbers cimport extension_limits, is_extension, stand_in
from h5bind._core.types.lazy_values cimport MAX_NESTING
from h5bind._core.types.number_ranges cimport (
    is_real,
    overflow_of_limits,
    overflow_of_number,
    overflow_of_numbers,
)

cimport numpy as cnp

import datetime
import itertools
import sys

import numpy as np

from h5bind._core.runtime.config import config

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    bint PyDataType_REFCHK(cnp.dtype)

cdef enum:
    EXACT_IN_ANY_FLOAT = 1 << 11

cdef object LARGEST_EXACT_DOUBLE = 2**53
cdef str NUMBER_AS_TEXT = "a number becomes text"
cdef tuple PYTHON_TIMES = (datetime.date, datetime.timedelta)


# ---- The walk ----

cdef str find_loss(object value, cnp.dtype dtype, int sought):
    if dtype.kind == b"U" and dtype.itemsize == 0:  # NumPy finds the length, though not for a field
        sought |= WHOLE_UNICODE
    return loss_of(value, dtype, sought, 0)


cdef str loss_of(object value, cnp.dtype dtype, int sought, int depth):
    if cnp.PyDataType_HASSUBARRAY(dtype):
        return loss_of(value, dtype.base, sought, depth)
    if depth > MAX_NESTING:
        return None
    if sought & WHOLE_UNICODE and dtype.kind == b"U":
        dtype = np.dtype(object)
    if cnp.PyArray_Check(value):
        if not cnp.PyArray_CheckExact(value):
            if sought & OVERFLOW and has_masked_elements(value):
                return "the mask of a masked array is dropped (store its `filled()` or its `mask`)"
            value = np.asarray(value)
        return loss_of_array(value, dtype, sought, depth)
    if dtype.type_num == cnp.NPY_OBJECT:
        dtype = row_dtype(dtype)
        return None if dtype is None else loss_of(value, dtype, sought, depth)
    if cnp.PyDataType_HASFIELDS(dtype):
        sought |= BY_POSITION
        if isinstance(value, tuple):
            return loss_of_fields(value, dtype, sought, depth + 1)
        if isinstance(value, (str, bytes)):
            return loss_of_fields(itertools.repeat(value), dtype, sought, depth + 1)
    if isinstance(value, (list, tuple)):
        return loss_of_items(value, dtype, sought, depth + 1)
    if dtype.kind == b"T":
        return None if isinstance(value, str) else loss_of_missing(np.asarray(value, dtype), sought)
    if isinstance(value, (float, int)):
        return loss_of_number(value, dtype, sought)
    if isinstance(value, (str, bytes)):
        return loss_of_string(value, dtype, sought)
    if isinstance(value, complex) and dtype.type_num == cnp.NPY_CDOUBLE:
        return None
    own_dtype = getattr(value, "dtype", None)
    if isinstance(own_dtype, cnp.dtype) and own_dtype == dtype and not sought & STORED_LIMITS:
        if not PyDataType_REFCHK(dtype):
            return None
    array = np.asarray(value)
    if array.dtype.kind == "O" and not array.ndim:
        return loss_of_object(value, dtype, sought, depth)
    return loss_of_array(array, dtype, sought, depth + 1)


cdef str loss_of_object(object value, cnp.dtype dtype, int sought, int depth):
    """Check a value for which NumPy has no dtype, such as a date or a path."""
    if cnp.PyDataType_HASFIELDS(dtype):
        return loss_of_fields(itertools.repeat(value), dtype, sought, depth + 1)
    if dtype.kind in b"SU":
        return loss_of_string(str(value), dtype, sought)
    is_time = is_time_dtype(dtype) and isinstance(value, PYTHON_TIMES)
    return loss_of_written_time(value, dtype, sought) if is_time else None


cdef str loss_of_fields(object items, cnp.dtype dtype, int sought, int depth):
    for name, item in zip(dtype.names, items):
        loss = loss_of(item, dtype[name], sought, depth)
        if loss is not None:
            return f"in the field {name!r}, {loss}"
    return None


cdef str loss_of_items(object items, cnp.dtype dtype, int sought, int depth):
    for item in items:
        loss = loss_of(item, dtype, sought, depth)
        if loss is not None:
            return loss
    return None


cdef bint has_masked_elements(object array) except -1:
    ma = sys.modules.get("numpy.ma")
    if ma is None or not isinstance(array, ma.MaskedArray):
        return False
    return np.ravel(array.mask).view(np.bool_).any()  # that of a record has a flag for each field


cdef str loss_of_array(cnp.ndarray array, cnp.dtype dtype, int sought, int depth):
    cdef cnp.dtype given = array.descr
    if is_same_dtype(given, dtype) and not PyDataType_REFCHK(dtype):
        return None
    if is_real(given) and is_real(dtype):
        return loss_of_reals(array, dtype, sought)
    if cnp.PyDataType_HASFIELDS(dtype):
        return loss_of_records(array, dtype, sought, depth)
    if given.kind == b"T" and (loss := loss_of_missing(array, sought)) is not None:
        return loss
    if dtype.type_num == cnp.NPY_OBJECT:
        dtype = row_dtype(dtype)
        return None if dtype is None else loss_of(array, dtype, sought | BY_POSITION, depth + 1)
    if given.type_num == cnp.NPY_OBJECT:
        return loss_of_items(array.flat, dtype, sought, depth + 1)
    if dtype.type_num == cnp.NPY_VOID:
        return loss_of_bytes(given.itemsize, dtype, sought)
    if cnp.PyDataType_HASFIELDS(given) and len(given.names) == 1:
        return loss_of_only_field(array, dtype, sought, depth + 1)
    if dtype.kind == b"c" and cnp.PyDataType_HASFIELDS(given) and len(given.names) == 2:
        first, second = array[given.names[0]], array[given.names[1]]  # a field for each part
        return loss_of_numbers(first, dtype, sought) or loss_of_numbers(second, dtype, sought)
    if dtype.kind in b"SU":
        return loss_as_text(array, dtype, sought, depth)
    if is_time_dtype(dtype):
        if given.kind in b"SUT":
            return loss_of_written_time(array, dtype, sought)
        return loss_of_times(array, dtype, sought) if given.kind == dtype.kind else None
    return loss_of_numbers(array, dtype, sought)


cdef str loss_of_records(array, dtype, int sought, int depth):
    given = array.dtype
    if given == dtype and not dtype.hasobject and not sought & STORED_LIMITS:
        return None
    if sought & OVERFLOW and sought & BY_POSITION and len(given.names or ()) == len(dtype.names):
        for name, receiver in zip(given.names, dtype.names):
            if name != receiver:
                return f"the field {name!r} goes into {receiver!r}, which is in the same position"
            if (loss := loss_of_shape(array, name, dtype[name].shape)) is not None:
                return loss
    for name in given.names or ():
        if sought & OVERFLOW and name not in dtype.fields:
            return f"there is no field {name!r} to store it in"
    if given.kind == "c" and not sought & BY_POSITION:
        if (parts := complex_parts(dtype)) is not None:
            loss = loss_of_numbers(array.real, dtype[parts[0]], sought)
            return loss or loss_of_numbers(array.imag, dtype[parts[1]], sought)
    if given.kind == "O":  # of tuples
        return loss_of_items(array.flat, dtype, sought, depth + 1)
    for name in dtype.names:
        if given.names is None or name in given.fields:
            loss = loss_of(array[name] if given.names else array, dtype[name], sought, depth + 1)
            if loss is not None:
                return f"in the field {name!r}, {loss}"
    return None


cdef str loss_of_only_field(array, dtype, int sought, int depth):
    """Check records of one field, which NumPy casts as if they were that field's values."""
    [name] = array.dtype.names
    if sought & OVERFLOW:
        if dtype.kind == "c" and name == config.complex_names[1] and array[name].dtype.kind != "c":
            return f"the field {name!r} goes into the real part"
        if (loss := loss_of_shape(array, name, ())) is not None:
            return loss
    return loss_of(array[name], dtype, sought, depth)


cdef str loss_of_shape(records, name, tuple wanted):
    """NumPy's cast cuts or pads a field that it cannot broadcast."""
    given = records.dtype[name].shape
    for length, room in itertools.zip_longest(given[::-1], wanted[::-1], fillvalue=1):
        if length != 1 and length != room and records.size:
            return f"the field {name!r} is cut or padded from the shape {given} to {wanted}"
    return None


# ---- Strings and bytes ----

cdef str loss_of_string(object value, cnp.dtype dtype, int sought):
    if is_time_dtype(dtype):
        return loss_of_written_time(value, dtype, sought)
    if dtype.type_num == cnp.NPY_VOID and isinstance(value, bytes):
        return loss_of_bytes(len(value), dtype, sought)
    if dtype.kind not in b"SU" or not sought & OVERFLOW:
        return None
    if isinstance(value, str) and dtype.kind == b"S":
        value = value.encode("utf-8", "replace")
    cdef Py_ssize_t room = length_of(dtype)
    if len(value) <= room:
        return None
    padding = "\0" if isinstance(value, str) else b"\0"
    return cut_to(dtype) if len(value.rstrip(padding)) > room else None


cdef str loss_as_text(cnp.ndarray array, cnp.dtype dtype, int sought, int depth):
    cdef cnp.dtype given = array.descr
    cdef bint has_numbers = cnp.PyTypeNum_ISNUMBER(given.type_num)
    if has_numbers and sought & ROUNDING:
        return NUMBER_AS_TEXT
    if not sought & OVERFLOW:
        return None
    if has_numbers or is_time_dtype(given):  # NumPy stores the digits
        return loss_as_text(array.astype("S"), dtype, sought, depth)
    if given.kind == b"S" or given.kind == dtype.kind:
        room = length_of(dtype)
        fits = length_of(given) <= room or np.char.str_len(array).max(initial=0) <= room
        return None if fits else cut_to(dtype)
    return loss_of_items(array.flat, dtype, sought, depth + 1) if given.kind in b"UT" else None


cdef inline Py_ssize_t length_of(cnp.dtype text) noexcept:
    return text.itemsize // sizeof(Py_UCS4) if text.kind == b"U" else text.itemsize


cdef str cut_to(cnp.dtype dtype):
    unit = "characters" if dtype.kind == b"U" else "bytes"
    return f"a string is cut to {length_of(dtype)} {unit}"


cdef str loss_of_missing(cnp.ndarray strings, int sought):
    if sought & OVERFLOW and missing_strings(strings) is not None:
        return "a missing string becomes an empty one"
    return None


cdef str loss_of_bytes(Py_ssize_t size, cnp.dtype dtype, int sought):
    if size == dtype.itemsize or not sought & OVERFLOW:
        return None
    change = "cut" if size > dtype.itemsize else "padded with zeros"
    return f"an opaque value is {change} to {dtype.itemsize} bytes"


# ---- Times ----

cdef inline bint is_time_dtype(cnp.dtype dtype) noexcept:
    return dtype.type_num == cnp.NPY_DATETIME or dtype.type_num == cnp.NPY_TIMEDELTA


cdef str loss_of_written_time(value, dtype, int sought):
    """Check text or a Python object, in the unit that NumPy finds in it."""
    try:
        times = np.asarray(value, f"{dtype.kind}8")
    except (TypeError, ValueError):  # writing will say what is wrong
        return None
    return loss_of_times(times, dtype, sought)


cdef str loss_of_times(array, dtype, int sought):
    given = array.dtype
    if given == dtype or "generic" in (np.datetime_data(given)[0], np.datetime_data(dtype)[0]):
        return None
    cdef bint is_finer = np.can_cast(given, dtype)
    if not sought & (OVERFLOW if is_finer else ROUNDING):
        return None
    try:
        is_kept = ((array.astype(dtype).astype(given) == array) | np.isnat(array)).all()
    except OverflowError:  # older versions of NumPy wrap around
        is_kept = False
    if is_kept:
        return None
    if is_finer:
        return f"a time is outside the range of {dtype}"
    return f"times are rounded to {dtype}"


# ---- Numbers ----

cdef str loss_of_number(object value, cnp.dtype dtype, int sought):
    """Check a Python integer or float, without an array for the common types."""
    if is_real(dtype) and not sought & STORED_LIMITS:
        if sought & OVERFLOW and dtype.type_num != cnp.NPY_DOUBLE:
            loss = overflow_of_number(value, dtype)
            if loss is not None:
                return loss
        return rounding_of_number(value, dtype) if sought & ROUNDING else None
    if dtype.type_num == cnp.NPY_VOID and not cnp.PyDataType_HASFIELDS(dtype):
        return loss_of_bytes(np.asarray(value).itemsize, dtype, sought)
    if dtype.kind in b"SU":
        return NUMBER_AS_TEXT if sought & ROUNDING else loss_of_string(str(value), dtype, sought)
    if dtype.type_num == cnp.NPY_BOOL and (isinstance(value, bool) or not sought & ROUNDING):
        return None
    if dtype.kind == b"c" and not is_extension(dtype):
        return loss_of_number(value, part_of(dtype), sought & ~STORED_LIMITS)
    array = np.asarray(value)
    if array.dtype.kind == "O":  # an integer of over 64 bits
        array = np.asarray(value, float)
    is_record = cnp.PyDataType_HASFIELDS(dtype)
    return (
        loss_of_records(array, dtype, sought, 0) if is_record
        else loss_of_numbers(array, dtype, sought)
    )


cdef cnp.dtype part_of(cnp.dtype complex_dtype):
    return np.dtype(f"f{complex_dtype.itemsize // 2}")


cdef str loss_of_numbers(object array, cnp.dtype dtype, int sought):
    """Check an array of any kind of number against any other kind; anything else passes."""
    cdef cnp.dtype given = array.dtype
    if is_extension(given):
        ordinary = None if given == dtype else stand_in(given)
        return None if ordinary is None else loss_of_numbers(array.astype(ordinary), dtype, sought)
    if not is_real(given) and given.kind != b"c":
        return None
    if is_extension(dtype):
        return loss_in_extension(array, dtype) if sought & OVERFLOW else None
    if dtype.kind == b"b":
        is_rounded = sought & ROUNDING and ((array != 0) & (array != 1)).any()
        return "numbers other than 0 become True" if is_rounded else None
    if dtype.kind == b"c":
        dtype = part_of(dtype)
        loss = loss_of_reals(array.real, dtype, sought)
        return loss or (loss_of_reals(array.imag, dtype, sought) if given.kind == b"c" else None)
    if not is_real(dtype):
        return None
    if given.kind == b"c" and sought & OVERFLOW and array.imag.any():
        return f"imaginary parts are dropped in {dtype}"
    return loss_of_reals(array.real, dtype, sought)


cdef str loss_of_reals(cnp.ndarray array, cnp.dtype dtype, int sought):
    cdef str loss = None
    if sought & STORED_LIMITS and "limits" in ((<object>dtype).metadata or ()):
        loss = overflow_of_limits(array, (<object>dtype).metadata["limits"], "the stored type")
    elif sought & OVERFLOW:
        loss = overflow_of_numbers(array, dtype)
    return rounding_of_reals(array, dtype) if loss is None and sought & ROUNDING else loss


cdef str loss_in_extension(object array, cnp.dtype dtype):
    limits = extension_limits(dtype)
    if limits is not None and array.dtype.kind != "c":
        loss = overflow_of_limits(array, limits, str(dtype))
        if loss is not None:
            return loss
    ordinary = stand_in(dtype)
    if ordinary is None:
        return None
    with np.errstate(all="ignore"):
        stored = array.astype(dtype).astype(ordinary)
    if (np.isnan(stored) != np.isnan(array)).any() or (np.isinf(stored) != np.isinf(array)).any():
        return f"{dtype} cannot hold a number that is NaN, infinite or too large"
    return None


cdef str rounding_of_number(object value, cnp.dtype dtype):
    if isinstance(value, float):
        return None if dtype.kind == b"f" else rounding_of_reals(np.asarray(value), dtype)
    if dtype.kind != b"f" or abs(value) <= EXACT_IN_ANY_FLOAT:
        return None
    if dtype.type_num == cnp.NPY_DOUBLE and abs(value) <= LARGEST_EXACT_DOUBLE:
        return None
    with np.errstate(all="ignore"):
        nearest = (<object>dtype).type(value)
    return integers_rounded(dtype) if np.isfinite(nearest) and int(nearest) != value else None


cdef str rounding_of_reals(object array, cnp.dtype dtype):
    """Floats in a narrower float do not count: most decimal fractions are rounded in either."""
    cdef cnp.dtype given = array.dtype
    if given.kind == b"f":
        is_rounded = dtype.kind != b"f" and (np.floor(array) < array).any()
        return f"fractions are dropped in {dtype}" if is_rounded else None
    if dtype.kind != b"f" or given.itemsize < dtype.itemsize:
        return None
    with np.errstate(all="ignore"):
        nearest = array.astype(dtype)
        # One past the greatest integer has no defined way back.
        if overflow_of_numbers(nearest, given) is None and (nearest.astype(given) == array).all():
            return None
    return integers_rounded(dtype)


cdef str integers_rounded(cnp.dtype dtype):
    return f"an integer is rounded to {dtype}"
