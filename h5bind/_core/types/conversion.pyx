"""Arrays from one dtype to another, by HDF5's rules: integers saturate and fields match by name."""

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.lock cimport lock
from h5bind._core.types.datatypes cimport create_type
from h5bind._core.types.elements cimport element_for
from h5bind._core.types.extension_numbers cimport extension_limits, is_extension, stand_in
from h5bind._libhdf5 cimport H5T
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport numpy as cnp

import numpy as np

from h5bind._core.runtime.config import config
from h5bind._core.runtime.errors import ConversionError
from h5bind._core.types.special_dtypes import (
    check_complex_dtype,
    check_ref_dtype,
    check_string_dtype,
    check_vlen_dtype,
)

cnp.import_array()

cdef hid_t LONG_DOUBLE = H5T.H5T_NATIVE_LDOUBLE  # the macro calls libhdf5, so would need the lock
cdef tuple COMPLEX_PARTS = (("r", "i"), ("re", "im"), ("real", "imag"), ("real", "imaginary"))


cdef cnp.ndarray converted(cnp.ndarray values, Element element):
    """Return the values C-contiguous and in the element's dtype; as they are if they are so."""
    if cnp.PyArray_IS_C_CONTIGUOUS(values) and values.dtype == element.base:
        return values
    return converted_copy(values, element.base)


cdef cnp.ndarray converted_copy(cnp.ndarray values, dtype):
    """Return the values in a new array. Fields that they lack are zero, empty or null."""
    result = np.zeros((<object>values).shape, dtype)
    if dtype.names is not None and dtype.hasobject:
        make_objects_empty(result)
    assign(result, values)
    return result


cdef int make_objects_empty(array) except -1:
    """Replace the number 0, which `np.zeros` puts where a string, a row or a reference belongs."""
    for name in array.dtype.names or ():
        make_objects_empty(array[name])
    if array.dtype.kind != "O":
        return 0
    empty = np.empty((), object)
    if is_text(array.dtype):
        empty[()] = b""
    elif (reference := check_ref_dtype(array.dtype)) is not None:
        empty[()] = reference()
    elif (row := check_vlen_dtype(array.dtype)) is not None:
        empty[()] = np.zeros(0, row)
    array[...] = empty
    return 0


cdef int assign(cnp.ndarray target, cnp.ndarray values) except -1:
    """Do `target[...] = values`. Fields that the values lack are left alone."""
    new, old = target.dtype, values.dtype
    cdef str to = new.kind, of = old.kind
    if new == old or (to == of and to in "SMmO"):
        cnp.PyArray_CopyInto(target, values)
    elif new.names is not None and old.names is not None:
        assign_fields(target, values)
    elif is_raw(new, old, "SMmiu") or is_raw(old, new, "SMm"):
        cnp.PyArray_CopyInto(target, values.view(new))
    elif is_extension(new) or is_extension(old):
        assign_extension(target, values)
    elif to in "iu" and of in "iuf" and not np.can_cast(old, new):
        cnp.PyArray_CopyInto(target, saturated(values, new))
    elif (to in "biuf" and of in "biuf") or (to == "c" and of in "biufc"):
        with np.errstate(all="ignore"):
            cnp.PyArray_CopyInto(target, values)
    elif to == "c" and (parts := complex_parts(old)) is not None:
        assign(target.real, values[parts[0]])
        assign(target.imag, values[parts[1]])
    elif of == "c" and (parts := complex_parts(new)) is not None:
        assign(target[parts[0]], values.real)
        assign(target[parts[1]], values.imag)
    elif is_text(new) and is_text(old):
        assign_text(target, values)
    else:
        raise no_path(old, new)
    return 0


cdef tuple complex_parts(dtype):
    """Return the names of a record's real and imaginary part; None if it is no such pair."""
    names = dtype.names or ()
    if len(names) != 2 or dtype[0].kind not in "iuf" or dtype[1].kind not in "iuf":
        return None
    if set(names) == set(config.complex_names):  # h5py's complex type is a record of these
        return config.complex_names
    if check_complex_dtype(dtype, None) is None:
        return None
    turned = names[::-1]
    return turned if (turned[0].lower(), turned[1].lower()) in COMPLEX_PARTS else names


cdef object no_path(old, new):
    return ConversionError(f"No conversion path from {old!r} to {new!r}")


cdef bint is_text(dtype) except -1:
    return dtype.kind in "SUT" or (
        dtype.kind == "O" and (dtype.metadata is None or check_string_dtype(dtype) is not None)
    )


cdef bint is_raw(dtype, other, str kinds) except -1:
    """Whether `dtype` is bare bytes as long as the `other`: an extension, or of these kinds."""
    return (
        dtype.num == cnp.NPY_VOID
        and dtype.names is None
        and (other.kind in kinds or is_extension(other))
        and dtype.itemsize == other.itemsize
    )


cdef int assign_extension(target, values) except -1:
    """Convert by value, to or from numbers such as bfloat16."""
    new, old = target.dtype, values.dtype
    cdef object source = stand_in(old) if is_extension(old) else old
    cdef object result = stand_in(new) if is_extension(new) else new
    if source is None or result is None or source.kind not in "biufc" or result.kind not in "biufc":
        raise no_path(old, new)
    values = values.astype(source, copy=False)
    if not is_extension(new):
        return assign(target, values)
    if result.kind == "i":
        integers = np.empty(values.shape, result)
        assign(integers, values)
        values = np.clip(integers, *extension_limits(new))
    elif source.kind == "c" and result.kind != "c":
        raise no_path(old, new)
    with np.errstate(all="ignore"):
        target[...] = values.astype(new)
    return 0


cdef int assign_fields(target, values) except -1:
    new, old = target.dtype, values.dtype
    common = [name for name in new.names if name in old.fields]
    if not common:
        raise ValueError(f"The fields {old.names} and {new.names} have no name in common")
    for name in common:
        if new[name].shape != old[name].shape:
            raise ConversionError(
                f"No conversion path from {old[name]!r} to {new[name]!r} for the field {name!r}"
            )
        assign(target[name], values[name])
    return 0


cdef bint assigns_by_name(given, wanted) except -1:
    """Whether `assign` converts between two dtypes, of which one at least is a record's."""
    if not (given.names or wanted.names):
        return False
    try:
        assign(np.empty(0, wanted), np.empty(0, given))
    except (ConversionError, ValueError):
        return False
    return True


cdef cnp.ndarray in_field_order(cnp.ndarray values, dtype):
    """Return records with their fields in the order of `dtype`, which a cast by NumPy needs.

    The fields keep their types. Records with other names than those of `dtype` stay as they are.
    """
    ordered = with_order_of(values.dtype, dtype)
    return values if ordered is values.dtype else converted_copy(values, ordered)


cdef object with_order_of(given, wanted):
    """Return a dtype with its fields in the order of another: itself, if they are so."""
    record, names = given.base, wanted.base.names
    if not names or set(record.names or ()) != set(names):
        return given
    fields = [(name, with_order_of(record[name], wanted.base[name])) for name in names]
    if record.names == names and all([field is record[name] for name, field in fields]):
        return given
    return np.dtype((fields, given.shape))


cdef int assign_text(target, values) except -1:
    cdef str kind = target.dtype.kind
    cdef list items = without_missing_strings(values).ravel().tolist()
    if kind == "S":
        # NumPy's variable-width strings have no encoding but UTF-8.
        declared = check_string_dtype(target.dtype).encoding
        encoding = "utf-8" if values.dtype.kind == "T" else declared
        items = [item.encode(encoding) if isinstance(item, str) else item for item in items]
    elif kind != "O":
        items = [item.decode() if isinstance(item, bytes) else item for item in items]
    for item in items:
        if not isinstance(item, (str, bytes)):
            raise ConversionError(f"No conversion path from {type(item).__name__} to a string")
    target[...] = np.array(items, target.dtype).reshape(values.shape)
    return 0


cdef object missing_strings(cnp.ndarray strings):
    """Return a mask of the missing values in a StringDType array, or None if it has none."""
    if isinstance(getattr(strings.dtype, "na_object", ""), str):  # such a one is ordinary text
        return None
    missing = np.array([not isinstance(item, str) for item in strings.ravel().tolist()], bool)
    return missing.reshape((<object>strings).shape) if missing.any() else None


cdef cnp.ndarray without_missing_strings(cnp.ndarray values):
    """HDF5 has no missing strings. As in h5py, they become empty ones."""
    missing = missing_strings(values) if values.descr.kind == b"T" else None
    if missing is not None:
        values = values.copy()
        values[missing] = ""
    return values


cdef cnp.ndarray saturated(cnp.ndarray values, dtype):
    old = values.dtype
    # libhdf5 is quick, and consistent about NaN, only between the compiler's own types.
    cdef cnp.dtype source = np.dtype(f"{old.kind}{max(old.itemsize, 4 if old.kind == 'f' else 1)}")
    cdef Element known = element_for(source)
    cdef hid_t source_type = known.memory_type if known is not None else LONG_DOUBLE
    return through_library(values, source, source_type, np.dtype(f"{dtype.kind}{dtype.itemsize}"))


cdef cnp.ndarray widen_raw_numbers(cnp.ndarray values, Element element, cnp.dtype dtype):
    """Convert numbers too wide for NumPy, read as bytes, if `dtype` asks for numbers."""
    if values.dtype.kind != "V" or (<object>dtype).kind not in "iuf":
        return values
    with lock:
        if H5T.H5Tget_class(element.memory_type) not in (H5T.H5T_INTEGER, H5T.H5T_FLOAT):
            return values
    return through_library(values, values.dtype, element.memory_type, dtype)


cdef cnp.ndarray through_library(cnp.ndarray values, source, hid_t source_type, dtype):
    cdef size_t count = values.size
    shape = (<object>values).shape
    cdef cnp.ndarray buffer = np.empty(count * max(source.itemsize, dtype.itemsize), np.uint8)
    cnp.PyArray_CopyInto(np.ndarray(shape, source, buffer), values)
    cdef hid_t target_type
    with lock:
        target_type = create_type(dtype, False)
        try:
            if count:
                check(H5T.H5Tconvert(
                    source_type, target_type, count, cnp.PyArray_DATA(buffer), NULL, H5P_DEFAULT
                ))
        finally:
            H5T.H5Tclose(target_type)
    return np.ndarray(shape, dtype, buffer)
