"""Warning, before anything is written, of the values that will not be stored as they are."""

from h5bind._core.runtime.errors cimport describe
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.types.arrays cimport array_for_new_object, cast, row_dtype
from h5bind._core.types.conversion cimport assign, assigns_by_name, converted_copy, in_field_order
from h5bind._core.types.elements cimport STRING
from h5bind._core.types.extension_numbers cimport holds_extension, is_extension
from h5bind._core.types.lazy_values cimport computed, is_foreign
from h5bind._core.types.lost_values cimport (
    BY_POSITION,
    OVERFLOW,
    ROUNDING,
    STORED_LIMITS,
    WHOLE_UNICODE,
    find_loss,
)
from h5bind._core.types.number_ranges cimport is_real
from h5bind._core.types.scale_offset cimport scale_offset_loss

cimport numpy as cnp

import numpy as np

from h5bind._core.runtime.warning_types import DataLossWarning, warn

cnp.import_array()


cdef int check_write(
    object value, Element element, bint is_cast, hid_t where, object attribute
) except -1:
    """Warn if an open dataset, or an open attribute of that name, cannot hold all of `value`.

    `is_cast` says that NumPy converts the value even if it is an array.
    """
    if element.form == STRING and cnp.PyArray_CheckExact(value):
        if (<cnp.ndarray>value).descr.kind != b"T":
            return 0
    cdef int sought = OVERFLOW | BY_POSITION if is_cast else OVERFLOW
    if element.capacity is None:
        loss = find_loss(value, element.base, sought)
    else:
        loss = find_loss(value, element.capacity, sought | STORED_LIMITS)
    return report(loss, where, None, attribute)


cdef int check_cast(object value, cnp.dtype dtype, hid_t where, object attribute) except -1:
    """Warn if NumPy's cast to a dtype that the user chose does not keep all of `value`."""
    return report(find_loss(value, dtype, OVERFLOW | BY_POSITION), where, None, attribute)


cdef int check_inferred(object value, cnp.dtype dtype, hid_t where, object attribute) except -1:
    """Warn if the dtype that NumPy found for `value` changes any of it."""
    return report(find_loss(value, dtype, sought_when_inferred(value)), where, None, attribute)


cdef inline int sought_when_inferred(object value) noexcept:
    """An array brings its dtype, that of its ragged rows included, so that counts as chosen."""
    return OVERFLOW if cnp.PyArray_Check(value) else OVERFLOW | ROUNDING


cdef int check_scale_offset(
    cnp.ndarray values, cnp.dtype dtype, tuple parameters, hid_t where
) except -1:
    """Warn if a dataset's scale-offset filter, with these stored parameters, may change values.

    Values with the dataset's shape are taken to be all of it, in order.
    """
    return report(scale_offset_loss(values, dtype, parameters, where), where, None, None)


def check_fill_value(value, cnp.dtype dtype not None, ObjectID parent not None, name):
    """Warn if a new dataset's dtype cannot hold its fill value, and return the value to set."""
    value = computed(value)
    if isinstance(value, np.void):  # the fields of a fill value go by name, as in h5py
        value = np.asarray(value)
        if not assigns_by_name(value.dtype, dtype.base):
            value = in_field_order(value, dtype)[()]  # for NumPy's cast, which also parses text
    loss = find_loss(value, dtype, OVERFLOW | WHOLE_UNICODE)
    if loss is not None:
        report(f"in the fill value, {loss}", parent.hid, name, None)
    return array_for_new_object(value, dtype) if holds_extension(dtype) else value


def check_rounding(rows, cnp.dtype dtype not None, ObjectID dataset not None):
    """Warn if rows are rounded in the dtype that the first row gave; return them computed."""
    ready = computed(rows)
    loss = find_loss(ready, dtype, ROUNDING)
    if loss is not None:
        report(f"{loss}: pass a dtype from the first append on", dataset.hid, None, None)
    if is_foreign(rows) and takes_numbers(dtype):
        return foreign_numbers(rows, ready, dtype, dataset.hid, None, None)
    return ready


def exact_array(value, cnp.dtype dtype not None):
    """Return a computed value in just that `dtype`. A loss, even of fractions, is a ValueError."""
    loss = find_loss(value, dtype, OVERFLOW | ROUNDING)
    if loss is not None:
        raise ValueError(loss)
    values = array_for_new_object(value, dtype)
    return values if (<object>values).dtype == dtype else converted_copy(values, dtype)


def checked_array(data, cnp.dtype dtype, ObjectID where not None, name):
    """Return `array_for_new_object(data, dtype)`, and warn of what that step has lost.

    An array is left as it is, to be checked when it is written.
    """
    cdef cnp.ndarray values
    cdef bint is_cast = dtype is not None and is_foreign(data)
    if is_cast and takes_numbers(dtype):
        return foreign_numbers(data, computed(data), dtype, where.hid, name, None)
    source, data = data, computed_for(data, dtype)
    is_cast = is_cast and not goes_by_name(source, data, dtype)
    cdef bint has_objects = dtype is not None and (<object>dtype).hasobject
    sought = sought_when_inferred(data) if dtype is None else OVERFLOW
    if is_cast and not has_objects:
        values = cast(data, dtype.base)
        sought |= BY_POSITION
    else:
        values = array_for_new_object(data, dtype)
    if values is data and not (has_objects and row_dtype(dtype) is not None):
        return values
    # An array of another dtype stays in it until it is written.
    loss = find_loss(data, dtype if has_objects else values.descr, sought)
    if report(loss, where.hid, name, None) and has_objects:
        return array_for_new_object(with_rows_clipped(data, dtype), dtype)
    return values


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


cdef object computed_value(object value, cnp.dtype dtype, hid_t where, object attribute):
    """Run the user's code in a value for a dataset or an attribute, whose dtype may be None.

    The checks and the write then share the result, so that nothing is computed twice.
    """
    ready = computed_for(value, dtype)
    if ready is not value and dtype is not None and takes_numbers(dtype) and is_foreign(value):
        return foreign_numbers(value, ready, dtype, where, None, attribute)
    return ready


cdef object computed_attribute(object value, cnp.dtype dtype, hid_t where, object name):
    """Do as `computed_value`, for a new attribute. Fields that a dataset lacks become zero."""
    ready = computed_value(value, dtype, where, name)
    if not goes_by_name(value, ready, dtype):
        return ready
    report(find_loss(ready, dtype, OVERFLOW), where, None, name)
    return converted_copy(ready, dtype.base)


cdef bint goes_by_name(object value, object ready, cnp.dtype dtype) except -1:
    """Whether a value is a dataset whose computed array reaches `dtype` by the names of fields."""
    return (
        dtype is not None and ready is not value and hasattr(value, "read_direct")
        and cnp.PyArray_CheckExact(ready) and assigns_by_name(ready.dtype, dtype.base)
    )


cdef object computed_for(object value, cnp.dtype dtype):
    """Return a value computed. The fields of a dataset go by name, whatever casts them later."""
    ready = value if is_array_of_text(value, dtype) else computed(value)
    if ready is value or dtype is None or not hasattr(value, "read_direct"):
        return ready
    return in_field_order(ready, dtype) if cnp.PyArray_CheckExact(ready) else ready


cdef bint is_array_of_text(object value, cnp.dtype dtype) except -1:
    """Whether a value is an array whose items will be refused unless they are strings already."""
    if not cnp.PyArray_CheckExact(value) or cnp.PyArray_TYPE(value) != cnp.NPY_OBJECT:
        return False
    metadata = (value.dtype if dtype is None else <object>dtype).metadata
    kind = None if metadata is None else metadata.get("vlen")
    return kind is str or kind is bytes


cdef inline bint takes_numbers(dtype) except -1:
    return dtype.base.kind in "biufc" and not is_extension(dtype.base)


cdef cnp.ndarray foreign_numbers(foreign, array, dtype, hid_t where, name, attribute):
    """Convert what a foreign array has computed, as that array itself would have."""
    is_lossy = report(find_loss(array, dtype, OVERFLOW), where, name, attribute)
    array = np.asarray(array)
    if (is_lossy and hasattr(foreign, "read_direct")) or goes_by_name(foreign, array, dtype):
        return converted_copy(array, dtype.base)  # a dataset follows HDF5's rules
    return array.astype(dtype.base, copy=False)


cdef int report(str loss, hid_t where, object name, object attribute) except -1:
    if loss is None:
        return 0
    with lock:
        subject = describe(where, name)
    if attribute is not None:
        subject = f"attribute {attribute!r} of {subject}"
    warn(f"Writing to {subject} loses data: {loss}", DataLossWarning)
    return 1
