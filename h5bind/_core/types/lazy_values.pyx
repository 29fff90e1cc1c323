"""Running the user's code in a value, once and before the library lock is taken.

That code may take any time, and may wait for threads that use h5bind, as a dask graph does.
"""

from cpython.buffer cimport PyObject_CheckBuffer
from cpython.sequence cimport PySequence_Check

from h5bind._core.types.slots cimport get_object

cimport numpy as cnp

import numpy as np

cnp.import_array()


cdef inline bint is_scalar(object value) noexcept:
    return value is None or isinstance(value, (str, bytes, int, float, complex))


cdef bint is_foreign(object value) except -1:
    """Whether a value is the array of another library."""
    if is_scalar(value) or isinstance(value, (list, tuple, cnp.ndarray, cnp.generic)):
        return False
    return hasattr(value, "__array__") or hasattr(type(value), "__array_interface__")


cpdef object computed(object value):
    """Return a value with each foreign array in it as an ndarray, and each lazy sequence as a list.

    What holds none of these is returned itself; nothing is changed in place.
    """
    return computed_at(value, 0)


cdef object computed_at(object value, int depth):
    if is_scalar(value):
        return value
    if depth > MAX_NESTING:
        raise ValueError(f"The data is nested more than {MAX_NESTING} deep, or holds itself")
    if cnp.PyArray_Check(value):
        return computed_array(value, depth) if holds_objects((<cnp.ndarray>value).descr) else value
    if isinstance(value, (list, tuple)):
        return computed_items(value, depth)
    if isinstance(value, cnp.generic):
        if not isinstance(value, cnp.flexible) or not holds_objects(value.dtype):
            return value
        record = np.asarray(value)
        result = computed_array(record, depth)
        return value if result is record else result[()]
    if is_foreign(value):
        return computed_at(np.asanyarray(value), depth + 1)
    if PySequence_Check(value) and hasattr(value, "__len__") and not PyObject_CheckBuffer(value):
        items = list(value)
        if items and isinstance(items[0], bytes):
            return value  # as a list, they would be strings of variable length, unlike in h5py
        return computed_items(items, depth)
    return value


cdef inline bint holds_objects(cnp.dtype dtype) except -1:
    return dtype.type_num == cnp.NPY_OBJECT or (
        dtype.type_num == cnp.NPY_VOID and (<object>dtype).hasobject
    )


cdef object computed_items(object items, int depth):
    cdef list changed = None
    cdef Py_ssize_t index = 0
    for item in items:
        result = item if is_scalar(item) else computed_at(item, depth + 1)
        if result is not item:
            if changed is None:
                changed = list(items)
            changed[index] = result
        index += 1
    if changed is None:
        return items
    return tuple(changed) if isinstance(items, tuple) else changed


cdef bint holds_only_data(cnp.ndarray objects) except -1:
    """Whether an array's objects are all scalars or plain arrays. No list is made of them."""
    cdef cnp.flatiter items = cnp.PyArray_IterNew(objects)
    while cnp.PyArray_ITER_NOTDONE(items):
        item = get_object(cnp.PyArray_ITER_DATA(items))
        if cnp.PyArray_CheckExact(item):
            if holds_objects((<cnp.ndarray>item).descr):
                return False
        elif not is_scalar(item):
            return False
        cnp.PyArray_ITER_NEXT(items)
    return True


cdef object computed_array(object array, int depth):
    plain = np.asarray(array)
    if plain.dtype.names is None:
        if holds_only_data(plain):
            return array
        items = plain.ravel().tolist()
        results = computed_items(items, depth)
        if results is items:
            return array
        array = array.copy()
        np.asarray(array)[...] = np.fromiter(results, object, plain.size).reshape(plain.shape)
        return array
    result = array
    for name in plain.dtype.names:
        if holds_objects(plain.dtype[name]):
            field = plain[name]
            finished = computed_at(field, depth + 1)
            if finished is not field:
                result = array.copy() if result is array else result
                np.asarray(result)[name] = finished
    return result
