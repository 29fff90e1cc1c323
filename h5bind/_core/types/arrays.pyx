"""Whatever a user hands over to be stored, as an array."""

from cpython.ref cimport Py_INCREF

from h5bind._core.types.conversion cimport assign

cimport numpy as cnp

import numpy as np

from h5bind._core.runtime.errors import BroadcastError
from h5bind._core.types import special_dtypes as special
from h5bind._core.types.references import Reference, RegionReference

cnp.import_array()

cdef dict DTYPE_BY_ITEM_TYPE = {
    str: special.string_dtype("utf-8"),
    bytes: special.string_dtype("ascii"),
    Reference: special.ref_dtype,
    RegionReference: special.regionref_dtype,
}

# NumPy's limit on dimensions, which also ends the search of a list that contains itself.
cdef enum:
    MAX_NESTING = 64


cdef extern from "numpy/arrayobject.h":
    # These take over the reference to the dtype.
    object empty_of "PyArray_Empty" (int, cnp.npy_intp *, cnp.dtype, int)
    object zeros_of "PyArray_Zeros" (int, cnp.npy_intp *, cnp.dtype, int)


cdef cnp.ndarray new_array(int rank, cnp.npy_intp *dims, cnp.dtype dtype, bint zeroed):
    Py_INCREF(dtype)
    return zeros_of(rank, dims, dtype, 0) if zeroed else empty_of(rank, dims, dtype, 0)


cpdef cnp.ndarray array_for_new_object(object data, object dtype):
    """Return the data of a new dataset or attribute; without a `dtype`, in the one it implies."""
    if dtype is not None:
        return array_for_writing(data, dtype, None)
    dtype = DTYPE_BY_ITEM_TYPE.get(common_item_type(data, 0))
    if dtype is None:
        return np.asarray(data)
    # Dtypes that differ only in metadata are equal to NumPy, which would keep the old one.
    return np.asarray(data, dtype).view(dtype) if cnp.PyArray_Check(data) else np.array(data, dtype)


cdef object common_item_type(object data, int depth):
    """Return the type that all items of nested lists or of a bare object array have, or None."""
    if cnp.PyArray_Check(data):
        if cnp.PyArray_TYPE(data) != cnp.NPY_OBJECT or data.dtype.metadata is not None:
            return None
        items = data.flat
    elif isinstance(data, (list, tuple)) and depth < MAX_NESTING:
        items = data
    elif isinstance(data, str):
        return str
    else:
        return type(data)
    found = None
    for item in items:
        kind = common_item_type(item, depth + 1)
        if kind not in DTYPE_BY_ITEM_TYPE or (found is not None and kind is not found):
            return None
        found = kind
    return found


cdef cnp.ndarray array_for_writing(object value, cnp.dtype dtype, tuple shape):
    """Return a value to be written as `dtype` to a selection of `shape`, if that is known.

    An array keeps its own dtype, to be converted by HDF5's rules a block at a time.
    """
    while cnp.PyDataType_HASSUBARRAY(dtype):
        dtype = dtype.base
    if dtype.type_num == cnp.NPY_OBJECT:
        row = special.check_vlen_dtype(dtype)
        if row is None or row is str or row is bytes:
            return np.asarray(value, dtype)
        return ragged_rows(value, np.dtype(row), shape)
    if cnp.PyArray_Check(value):
        if not cnp.PyDataType_HASFIELDS(dtype) or value.dtype.names or value.dtype.kind == "c":
            return value if cnp.PyArray_CheckExact(value) else np.asarray(value)
    return cast(value, dtype)


cdef cnp.ndarray cast(object value, cnp.dtype dtype):
    """Return a value in `dtype` by NumPy's rules, except that text is encoded as it says."""
    if dtype.type_num == cnp.NPY_STRING and special.check_string_dtype(dtype).encoding == "utf-8":
        if common_item_type(value, 0) is str or np.asarray(value).dtype.kind in "UT":
            text = np.asarray(value, object)
            encoded = np.empty(text.shape, dtype)
            assign(encoded, text)
            return encoded
    return np.asarray(value, dtype)


cdef cnp.ndarray ragged_rows(object value, row_dtype, tuple shape):
    """Return an object array of rows. Rows of equal length may come as one regular array."""
    cdef cnp.ndarray rows
    if cnp.PyArray_Check(value) and value.dtype.kind == "O":
        if shape != () or not row_dtype.hasobject:
            return np.asarray(value)
    if shape == ():
        regular = np.asarray(value, row_dtype.base)
    else:
        try:
            regular = np.asarray(value, row_dtype.base)
        except ValueError:
            return uneven_rows(value, row_dtype)
        holds_objects = row_dtype.kind == "O" and regular.size > 0
        if holds_objects and isinstance(regular.flat[0], (list, np.ndarray)):
            return regular
    cdef int leading = regular.ndim - 1 - row_dtype.ndim
    if leading < 0:
        raise TypeError(f"A row of a ragged array is a sequence, not {value!r}")
    rows = np.empty(regular.shape[:leading], object)
    for index in np.ndindex(regular.shape[:leading]):
        rows[index] = regular[index]
    return rows


cdef cnp.ndarray uneven_rows(object value, row_dtype):
    if not isinstance(value, (list, tuple)):
        raise TypeError(f"A row of a ragged array is a sequence of {row_dtype}, not {value!r}")
    return np.stack([ragged_rows(item, row_dtype, None) for item in value])


cdef cnp.ndarray broadcast(cnp.ndarray values, tuple shape, Element element):
    """Return the values with the shape of a selection followed by that of the element."""
    cdef tuple given = (<object>values).shape
    cdef int inner = len(element.shape)
    if inner:
        if given[max(len(given) - inner, 0):] != element.shape:
            raise TypeError(
                f"The last dimensions of an array type must be {element.shape}, not as in {given}"
            )
        values = np.ascontiguousarray(values)  # so that each element's bytes lie together
        shape += element.shape
    if given == shape:
        return values
    cdef tuple trimmed = given
    while len(trimmed) > len(shape) and trimmed[0] == 1:
        trimmed = trimmed[1:]
    if (1,) * (len(shape) - len(trimmed)) + trimmed == shape:
        return values.reshape(shape)
    try:
        return np.broadcast_to(values.reshape(trimmed), shape)
    except ValueError:
        raise BroadcastError(f"Can't broadcast {given} -> {shape}") from None
