"""Reading a dataset by index: select, follow the route, convert."""

from libc.stdint cimport int64_t

from h5bind._core.routes cimport transfer_parts as parts
from h5bind._core.routes cimport virtual_route
from h5bind._core.routes.choice cimport BY_ENGINE, BY_MPI, BY_SOURCES, FROM_HEAP, Way, route_of
from h5bind._core.routes.engine_read cimport is_on_disk, read_row, read_with_engine
from h5bind._core.routes.heap_route cimport read_from_heap
from h5bind._core.routes.library_route cimport read_with_library
from h5bind._core.routes.mpi_route cimport read_in_parallel
from h5bind._core.routes.transfer_parts cimport in_blocks, in_parts, is_ready, needs_parts
from h5bind._core.runtime.errors cimport add_subject
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport Selection, parse, plain_index
from h5bind._core.storage.chunk_cache cimport give_way, learn_limit
from h5bind._core.storage.failures cimport failures, raise_noted
from h5bind._core.storage.live_files cimport pause_after_failure
from h5bind._core.storage.live_maps cimport may_overlap
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.conversion cimport assign, widen_raw_numbers
from h5bind._core.types.elements cimport Element
from h5bind._core.types.references cimport RegionReference

cimport numpy as cnp

import time

import numpy as np

from h5bind._core.types.empty import Empty

cnp.import_array()


cdef extern from "Python.h":
    Py_ssize_t PyNumber_AsSsize_t(object, void *) except? -1  # with NULL, it clips

cdef extern from "numpy/arrayobject.h":
    object scalar_at "PyArray_Scalar" (void *, cnp.dtype, object)

cdef object CHANGED = object()


def read(
    ObjectID dataset not None, key, dtype=None, fields=None, tuple text=None, bint orthogonal=False,
    cnp.ndarray out=None,
):
    """Return `dataset[key]`.

    `fields` is one name or a tuple of them, and `text` the encoding and error handler by which
    variable-length strings are decoded. The values go into `out` if that has just their shape, and
    then it is what is returned.
    """
    return read_values(dataset, key, dtype, fields, text, orthogonal, out)


def get_item(self, args, new_dtype=None):
    """`Dataset.__getitem__` itself: a Python method around it would add a tenth to a row's time."""
    cdef cnp.ndarray row
    if new_dtype is not None or type(args) is RegionReference:
        return self._read(args, dtype=None if new_dtype is None else np.dtype(new_dtype))
    cdef ObjectID dataset = <ObjectID?>self._id
    if type(args) is int or isinstance(args, cnp.integer):
        row = try_row(dataset, PyNumber_AsSsize_t(args, NULL))
        if row is not None:
            return row if cnp.PyArray_NDIM(row) else scalar_at(row.data, row.descr, row)
    return read_values(dataset, args, None, None, None, False, None)


cdef inline cnp.ndarray try_row(ObjectID dataset, int64_t index):
    cdef DatasetState state
    cdef size_t row_bytes
    lock.enter()
    try:
        state = state_of(dataset.hid, "read")
        row_bytes = route_of(state, dataset.hid).row_bytes
        row = read_row(state, index, row_bytes) if row_bytes and not failures else None
        parts.engine_transfers += row is not None
        return row
    finally:
        lock.leave()


cdef object read_values(
    ObjectID dataset, key, dtype, fields, tuple text, bint orthogonal, cnp.ndarray out
):
    cdef bint may_unlock = True
    cdef size_t freed = 0
    cdef double pause, waited = 0
    try:
        key = plain_index(key)
        while True:
            pause = 0
            lock.enter()
            try:
                result = try_read(dataset, key, dtype, fields, text, orthogonal, out, may_unlock)
                if result is not CHANGED:
                    if freed:
                        learn_limit(freed)
                    return result
                may_unlock = False  # so that no thread can interfere again
            except MemoryError:
                if freed or not (freed := give_way()):
                    raise
            except OSError as error:
                is_bad_argument = isinstance(error, parts.BAD_ARGUMENT)
                if is_bad_argument or not (pause := pause_after_failure(dataset.hid, waited)):
                    raise
            finally:
                lock.leave()
            if pause:
                time.sleep(pause)
                waited += pause
    except parts.BAD_ARGUMENT as error:
        with lock:
            add_subject(error, dataset.hid, None)
        raise


cdef object try_read(
    ObjectID dataset, key, dtype, fields, tuple text, bint orthogonal, cnp.ndarray out,
    bint may_unlock
):
    cdef DatasetState state = state_of(dataset.hid, "read")
    state.check_for_changes()
    cdef Element element = state.element(dataset.hid)
    raise_noted(state.file.fileno)
    if state.shape is None:
        if key is Ellipsis or (isinstance(key, tuple) and (not key or key[0] is Ellipsis)):
            return Empty(element.own_dtype())
        raise ValueError("Empty datasets cannot be sliced")
    cdef Selection selection = parse(state.rank, state.extent, key, orthogonal)

    if selection.fields is not None:
        fields = selection.fields[0] if len(selection.fields) == 1 else selection.fields
    cdef bint one_field = isinstance(fields, str)
    if fields is not None:
        element = element.subset((fields,) if one_field else fields)
        if dtype is not None and dtype.names is not None:
            dtype = np.dtype([(name, dtype[name]) for name in element.members])
        elif dtype is not None and one_field:
            dtype = np.dtype([(fields, dtype)])
    elif dtype is not None and dtype.names is not None and element.members is not None:
        element = element.shared_with(dtype)

    cdef cnp.ndarray array
    if out is not None and may_overlap(state, dataset.hid, out):
        out = None
    if out is not None and selection.final_shape is None and (
        (<object>out).shape == selection.array_shape() + element.shape
    ):
        is_read = read_into(state, dataset, element, selection, out, text, may_unlock)
        return out if is_read else CHANGED
    cdef bint may_leave_gaps = dtype is not None or fields is not None
    if dtype is None:
        dtype = element.own_dtype()
    else:
        dtype = dtype_to_read(dtype, element)
    array = new_array(
        selection.ndim, selection.dims, dtype,
        may_leave_gaps or route_of(state, dataset.hid).reads != BY_ENGINE,
    )
    if not read_into(state, dataset, element, selection, array, text, may_unlock):
        return CHANGED

    if selection.final_shape is not None:
        array = array.reshape(selection.final_shape + element.shape)
    if one_field:
        array = array[fields]
    if cnp.PyArray_NDIM(array) == 0 and not selection.keeps_array:
        return scalar_at(cnp.PyArray_DATA(array), array.descr, array)
    return array


cdef object dtype_to_read(dtype, Element element):
    """Return a dtype that the caller has asked for, with the shape of an element."""
    while dtype.subdtype is not None:
        dtype = dtype.base
    require_lengths(dtype)
    return np.dtype((dtype, element.shape)) if element.shape else dtype


cdef int require_lengths(dtype) except -1:
    """Refuse strings without a length, to which NumPy would give one character or none."""
    for name in dtype.names or ():
        require_lengths(dtype[name].base)
    if dtype.itemsize == 0 and dtype.kind in "SU":
        raise (TypeError if dtype.kind == "U" else ValueError)(
            f"Strings cannot be read as '{dtype.kind}' without a length: give one, as in "
            f"'{dtype.kind}20', or use asstr()"
        )
    return 0


cdef bint read_into(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text, bint may_unlock
) except -1:
    """Fill an array of any dtype and strides. False if another thread changed the dataset."""
    cdef Selection part
    cdef cnp.ndarray staged
    if selection.size == 0:
        return True
    cdef Way way = route_of(state, dataset.hid).reads
    if way == BY_MPI and read_in_parallel(state, dataset, element, selection, array, text):
        return True
    if needs_parts(state, element, selection):
        for part, view in in_parts(element, selection, array):
            if not read_into(state, dataset, element, part, view, text, may_unlock):
                return False
        return True

    cdef bint by_engine = way == BY_ENGINE and is_on_disk(state, selection)
    if by_engine or way == BY_SOURCES:
        # Both routes move whole elements, whichever fields are wanted.
        element = state.known_element
    if way == BY_SOURCES and virtual_route.takes(array, element):
        outcome = virtual_route.read_virtual(
            state, dataset, selection, array, may_unlock, read_into
        )
        if outcome != virtual_route.FOR_LIBRARY:
            return outcome == virtual_route.DONE
    if is_ready(array, element, by_engine):
        if by_engine:
            parts.engine_transfers += 1
            return read_with_engine(state, dataset.hid, selection, array, may_unlock)
        if way == FROM_HEAP and read_from_heap(state, dataset.hid, element, selection, array, text):
            parts.engine_transfers += 1
            return True
        parts.library_transfers += 1
        read_with_library(dataset, element, selection, array, text)
        return True

    for part, view in in_blocks(state.layout(dataset.hid), selection, array):
        staged = new_array(part.ndim, part.dims, element.dtype, not by_engine)
        if not read_into(state, dataset, element, part, staged, text, may_unlock):
            return False
        assign(view, widen_raw_numbers(staged, element, array.descr))
    return True
