"""Reading and writing a dataset by index: select, choose the route, convert.

Each function here is all that one call of the Python layer needs.
"""

from libc.stdint cimport int64_t, uint64_t

from h5bind._core.routes.engine_read cimport read_row, read_with_engine
from h5bind._core.routes.engine_write cimport write_with_engine
from h5bind._core.routes.first_write cimport allocate
from h5bind._core.routes.heap_strings cimport read_heap_strings
from h5bind._core.routes.library_route cimport read_with_library, write_with_library
from h5bind._core.routes.mpi_route cimport read_in_parallel, write_in_parallel
from h5bind._core.runtime cimport engine
from h5bind._core.runtime.errors cimport add_subject, describe
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport Selection, parse
from h5bind._core.selection.splitting cimport split, uncouple
from h5bind._core.storage.layout cimport CHUNKED, CONTIGUOUS, OTHER, Layout
from h5bind._core.storage.live_maps cimport may_overlap
from h5bind._core.storage.states cimport DatasetState, state_of
from h5bind._core.types.arrays cimport array_for_writing, broadcast, cast, new_array
from h5bind._core.types.conversion cimport assign, converted, widen_raw_numbers
from h5bind._core.types.elements cimport PLAIN, STRING, Element, is_same_dtype
from h5bind._core.types.losses cimport check_write, foreign_values
from h5bind._core.types.references cimport RegionReference
from h5bind._libhdf5.H5I cimport hid_t

cimport numpy as cnp

import numpy as np

from h5bind._core.runtime.threads import integer_setting
from h5bind._core.types.empty import Empty

cnp.import_array()


cdef extern from "Python.h":
    Py_ssize_t PyNumber_AsSsize_t(object, void *) except? -1  # with NULL, it clips

cdef extern from "numpy/arrayobject.h":
    object scalar_at "PyArray_Scalar" (void *, cnp.dtype, object)

cdef enum:
    # Values that must be converted or gathered first go in blocks of about this size.
    BLOCK_BYTES = 4 << 20
    # Flushing libhdf5's buffer of contiguous data only pays for a larger read, or for many.
    SMALL_READ_BYTES = 64 << 10
    READS_BEFORE_FLUSH = 8
    # libhdf5 1.10 fails at an independent MPI transfer of 2 GiB.
    MPI_CALL_BYTES = 1 << 30

cdef tuple BAD_ARGUMENT = (TypeError, ValueError, IndexError, OverflowError)
cdef object CHANGED = object()

cdef bint engine_on = integer_setting("H5BIND_ENGINE") != 0
cdef int64_t engine_transfers = 0, library_transfers = 0


def set_engine(bint on):
    """Switch the engine on or off, and return how it was."""
    global engine_on
    old, engine_on = engine_on, on
    return old


def transfers_by_route():
    """How many transfers have taken each route, for tests and profiling."""
    return {"engine": engine_transfers, "library": library_transfers}


# ---- Reading ----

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
    """This is `Dataset.__getitem__`, for which a frame of Python would be a tenth of a row."""
    global engine_transfers
    cdef cnp.ndarray row
    if new_dtype is not None or type(args) is RegionReference:
        return self._read(args, dtype=None if new_dtype is None else np.dtype(new_dtype))
    cdef ObjectID dataset = <ObjectID?>self._id
    if engine_on and (type(args) is int or isinstance(args, cnp.integer)):
        row = read_row(dataset.hid, PyNumber_AsSsize_t(args, NULL))
        if row is not None:
            engine_transfers += 1
            return row if cnp.PyArray_NDIM(row) else scalar_at(row.data, row.descr, row)
    return read_values(dataset, args, None, None, None, False, None)


cdef object read_values(
    ObjectID dataset, key, dtype, fields, tuple text, bint orthogonal, cnp.ndarray out
):
    cdef bint holding = False
    lock.enter()
    try:
        while True:
            result = try_read(dataset.hid, key, dtype, fields, text, orthogonal, out)
            if result is not CHANGED:
                return result
            if not holding:
                # A second hold, which the engine does not give up: no thread can interfere again.
                lock.enter()
                holding = True
    except BAD_ARGUMENT as error:
        add_subject(error, dataset.hid, None)
        raise
    finally:
        if holding:
            lock.leave()
        lock.leave()


cdef object try_read(
    hid_t dataset, key, dtype, fields, tuple text, bint orthogonal, cnp.ndarray out
):
    cdef DatasetState state = state_of(dataset, "read")
    cdef Element element = state.element(dataset)
    state.file.raise_failure()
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
    if out is not None and may_overlap(state, dataset, out):
        out = None
    if out is not None and selection.final_shape is None and (
        (<object>out).shape == selection.array_shape() + element.shape
    ):
        return out if read_into(state, dataset, element, selection, out, text) else CHANGED
    cdef bint may_leave_gaps = dtype is not None or fields is not None
    if dtype is None:
        dtype = element.own_dtype()
    elif dtype.shape != element.shape:
        dtype = np.dtype((dtype.base, element.shape))
    array = new_array(
        selection.ndim, selection.dims, dtype,
        may_leave_gaps or not engine_could_read(state, dataset),
    )
    if not read_into(state, dataset, element, selection, array, text):
        return CHANGED

    if selection.final_shape is not None:
        array = array.reshape(selection.final_shape + element.shape)
    if one_field:
        array = array[fields]
    if cnp.PyArray_NDIM(array) == 0 and not selection.keeps_array:
        return scalar_at(cnp.PyArray_DATA(array), array.descr, array)
    return array


cdef inline bint engine_could_read(DatasetState state, hid_t dataset) except -1:
    return engine_on and state.layout(dataset).engine_reads


cdef bint read_into(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1:
    """Fill an array of any dtype and strides. False if another thread changed the dataset."""
    global engine_transfers, library_transfers
    cdef Selection part
    cdef cnp.ndarray staged
    if selection.size == 0:
        return True
    if state.file.is_parallel and read_in_parallel(state, dataset, element, selection, array, text):
        return True
    if needs_parts(state, element, selection):
        for part, view in in_parts(element, selection, array):
            if not read_into(state, dataset, element, part, view, text):
                return False
        return True

    cdef bint by_engine = engine_could_read(state, dataset)
    if by_engine and state.unflushed and state.known_layout.storage == CONTIGUOUS:
        state.reads_since_write += 1
        by_engine = (
            state.reads_since_write > READS_BEFORE_FLUSH
            or selection.size > SMALL_READ_BYTES // <int64_t>element.itemsize
        )
    if by_engine and state.file.writable and state.known_layout.storage == CONTIGUOUS:
        by_engine = is_on_disk(state, dataset, selection)
    if by_engine:
        element = state.known_element  # it moves whole elements, whichever fields are wanted

    if is_ready(array, element, by_engine):
        if by_engine:
            engine_transfers += 1
            return read_with_engine(state, dataset, selection, array)
        if element.form == STRING and engine_on:
            if read_heap_strings(state, dataset, selection, array, text):
                engine_transfers += 1
                return True
        library_transfers += 1
        read_with_library(state, dataset, element, selection, array, text)
        return True

    for part, view in in_blocks(state.layout(dataset), selection, array):
        staged = new_array(part.ndim, part.dims, element.dtype, not by_engine)
        if not read_into(state, dataset, element, part, staged, text):
            return False
        assign(view, widen_raw_numbers(staged, element, array.descr))
    return True


cdef inline bint needs_parts(DatasetState state, Element element, Selection selection) except -1:
    return selection.coupled != 0 or (
        state.file.is_parallel
        and selection.size > 1
        and <size_t>selection.size > MPI_CALL_BYTES // element.itemsize
    )


cdef list in_parts(Element element, Selection selection, cnp.ndarray array):
    if selection.coupled:
        return uncouple(selection, array)
    return split(selection, array, NULL, MPI_CALL_BYTES // element.itemsize)


cdef bint is_on_disk(DatasetState state, hid_t dataset, Selection selection) except -1:
    """Whether the disk has a contiguous dataset up to the last row that is selected."""
    cdef uint64_t size = state.extent[0]
    cdef int axis
    if selection.indices is None and selection.points is None:
        size = selection.axes[0].start + (selection.axes[0].count - 1) * selection.axes[0].step + 1
    size *= state.known_layout.itemsize
    for axis in range(1, state.rank):
        size *= state.extent[axis]
    state.flush_library(dataset)
    return not state.file.is_stale(state.known_layout.address, size)


cdef inline bint is_ready(cnp.ndarray array, Element element, bint for_engine) except -1:
    """Whether a route can use the array as it is."""
    if not is_same_dtype(array.descr, element.base) and array.descr != element.base:
        return False
    return cnp.PyArray_IS_C_CONTIGUOUS(array) or (for_engine and not element.shape)


cdef list in_blocks(Layout layout, Selection selection, cnp.ndarray array):
    cdef int64_t itemsize = max(<int64_t>layout.itemsize, <int64_t>cnp.PyArray_ITEMSIZE(array))
    cdef int64_t limit = BLOCK_BYTES // itemsize
    if layout.storage != CHUNKED:
        return split(selection, array, NULL, limit)
    limit = max(limit, 4 * engine.threads() * layout.chunk_elements)
    return split(selection, array, layout.chunk, limit)


# ---- Writing ----

def write(ObjectID dataset not None, key, value, bint orthogonal=False):
    """Do `dataset[key] = value`."""
    # Before the lock, since this may run any code for any time: a dask array computes in threads.
    if not cnp.PyArray_Check(value) and hasattr(value, "__array__"):
        if not isinstance(value, cnp.generic):
            value = foreign_array(dataset, value)
    lock.enter()
    try:
        write_value(state_of(dataset.hid, "write to"), dataset.hid, key, value, orthogonal)
    except BAD_ARGUMENT as error:
        add_subject(error, dataset.hid, None)
        raise
    finally:
        lock.leave()


cdef object foreign_array(ObjectID dataset, value):
    with lock:
        base = state_of(dataset.hid, "write to").element(dataset.hid).base
    # As for lists, NumPy's rules of conversion apply.
    if base.kind in "biufc":
        return foreign_values(value, base, dataset.hid, None)
    return np.asarray(value)


cdef int write_value(DatasetState state, hid_t dataset, key, value, bint orthogonal) except -1:
    cdef Element element = state.element(dataset)
    state.file.raise_failure()
    state.file.require_writable("write to", dataset)
    if state.shape is None:
        raise OSError(f"Unable to write to {describe(dataset)}: it is Empty, so has no elements")
    cdef Selection selection = parse(state.rank, state.extent, key, orthogonal)
    cdef tuple shape = selection.result_shape()
    cdef cnp.ndarray values
    cdef Element receiver = element  # of the value as it was given
    if selection.fields is None:
        values = array_for_writing(value, element.base, shape)
    else:
        if element.members is None:
            raise TypeError("Illegal slicing argument (not a compound dataset)")
        element = element.subset(selection.fields)
        values = field_values(value, element, shape)
        receiver, value = chosen_fields(value, element)
    if element.members is not None and not is_same_dtype(values.descr, element.base):
        if values.dtype.names:
            element = element.shared_with(values.dtype)  # the others keep what they hold

    if may_overlap(state, dataset, values):
        values = values.copy()
    if selection.points is not None and not element.shape and values.size == selection.size:
        values = values.reshape(shape)
    values = broadcast(values, shape, element)
    if selection.final_shape is not None:
        values = values.reshape(selection.array_shape() + element.shape)
    if selection.size == 0:
        return 0
    if element.form != PLAIN or values.dtype.kind in "OUT":
        values = converted(values, element)  # any one value may be refused, so before all writing
    check_write(value, receiver, dataset, None)
    if element is not state.known_element or not selection.is_everything(state.extent):
        if state.layout(dataset).storage == OTHER:
            zero_out(state, dataset, allocate(state, dataset))
    return write_from(state, dataset, element, selection, values)


cdef int zero_out(DatasetState state, hid_t dataset, list keys) except -1:
    cdef Element element = state.known_element
    cdef Selection selection
    for key in keys:
        selection = parse(state.rank, state.extent, key, False)
        zeros = broadcast(np.zeros((), element.dtype), selection.array_shape(), element)
        write_from(state, dataset, element, selection, zeros)
    return 0


cdef cnp.ndarray field_values(value, Element element, tuple shape):
    """Return values for some fields as a structured array; those of one field may come bare."""
    if len(element.members) > 1 or (cnp.PyArray_Check(value) and is_record_of(value, element)):
        return array_for_writing(value, element.dtype, shape)
    (name, member), = element.members.items()
    cdef Element field = member
    if field.base.kind == "O":
        bare = array_for_writing(value, field.base, shape)
    else:
        bare = cast(value, field.base)
    leading = (<object>bare).shape[:max(bare.ndim - len(field.shape), 0)]
    values = np.empty(leading, element.dtype)
    values[name] = bare
    return values


cdef tuple chosen_fields(value, Element element):
    """Return the element that takes a value for some fields, and the part of it that is meant."""
    if isinstance(value, (np.ndarray, np.void)) and is_record_of(value, element):
        return element, value[[name for name in element.members if name in value.dtype.names]]
    return element if len(element.members) > 1 else next(iter(element.members.values())), value


cdef bint is_record_of(value, Element element) except -1:
    return any([name in element.members for name in value.dtype.names or ()])


cdef int write_from(
    DatasetState state, hid_t dataset, Element element, Selection selection, cnp.ndarray values
) except -1:
    global engine_transfers, library_transfers
    cdef Selection part
    if state.file.is_parallel and write_in_parallel(state, dataset, element, selection, values):
        return 0
    if needs_parts(state, element, selection):
        for part, view in in_parts(element, selection, values):
            write_from(state, dataset, element, part, view)
        return 0
    cdef bint by_engine = (
        engine_on and element is state.known_element and state.layout(dataset).engine_writes
    )
    if not is_ready(values, element, by_engine):
        for part, view in in_blocks(state.layout(dataset), selection, values):
            write_from(state, dataset, element, part, converted(view, element))
        return 0
    if by_engine:
        engine_transfers += 1
        return write_with_engine(state, dataset, selection, values)
    library_transfers += 1
    return write_with_library(state, dataset, element, selection, values)
