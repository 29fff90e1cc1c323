"""When a transfer has to be cut up before a route can take it, and how."""

from h5bind._core.runtime cimport engine
from h5bind._core.selection.splitting cimport split, uncouple
from h5bind._core.storage.layout cimport CHUNKED
from h5bind._core.types.conversion cimport converted
from h5bind._core.types.elements cimport is_same_dtype

cimport numpy as cnp

cnp.import_array()

cdef enum:
    # Values that must be converted or gathered first go in blocks of about this size.
    BLOCK_BYTES = 4 << 20
    REMOTE_BLOCK_BYTES = 32 << 20  # since each waits for the network
    # libhdf5 1.10 fails at an independent MPI transfer of 2 GiB.
    MPI_CALL_BYTES = 1 << 30

BAD_ARGUMENT = (TypeError, ValueError, IndexError, OverflowError)
engine_transfers = library_transfers = 0


cdef bint needs_parts(DatasetState state, Element element, Selection selection) except -1:
    return selection.coupled != 0 or (
        state.file.is_parallel
        and selection.size > 1
        and <size_t>selection.size > MPI_CALL_BYTES // element.itemsize
    )


cdef list in_parts(Element element, Selection selection, cnp.ndarray array):
    if selection.coupled:
        return uncouple(selection, array)
    return split(selection, array, NULL, MPI_CALL_BYTES // element.itemsize)


cdef inline bint is_same_number(cnp.dtype one, cnp.dtype other) noexcept:
    return (
        one.type_num == other.type_num and one.byteorder == other.byteorder
        and cnp.PyTypeNum_ISNUMBER(one.type_num)
    )


cdef bint is_ready(cnp.ndarray array, Element element, bint for_engine) except -1:
    """Whether a route can use the array as it is."""
    if not (is_same_dtype(array.descr, element.base) or is_same_number(array.descr, element.base)):
        if array.descr != element.base:
            return False
    return cnp.PyArray_IS_C_CONTIGUOUS(array) or (for_engine and not element.shape)


cdef list in_blocks(Layout layout, Selection selection, cnp.ndarray array):
    cdef int64_t itemsize = max(<int64_t>layout.itemsize, <int64_t>cnp.PyArray_ITEMSIZE(array))
    cdef int64_t limit = (REMOTE_BLOCK_BYTES if layout.is_remote else BLOCK_BYTES) // itemsize
    if layout.storage != CHUNKED:
        return split(selection, array, NULL, limit)
    limit = max(limit, 4 * engine.threads() * layout.chunk_elements)
    return split(selection, array, layout.chunk, limit)


cdef bint lacks_fields(given, stored) except -1:
    """Whether records of the dtype `given` leave out one of the `stored` fields, at any depth."""
    if not (stored.names and given.names):
        return False
    return any([
        name not in given.fields or lacks_fields(given[name].base, stored[name].base)
        for name in stored.names
    ])


cdef bint lacks_inner_fields(given, Element element) except -1:
    """Whether a field is left out of records that lie within an element's field or array."""
    cdef object stored = element.base  # as a `cnp.dtype`, its `names` may be NULL
    if element.members is None:
        return len(element.shape) > 0 and lacks_fields(given, stored)
    return any([
        lacks_fields(given[name].base, stored[name].base)
        for name in set(given.names or ()) & set(stored.names or ())
    ])


cdef cnp.ndarray fields_for(cnp.ndarray values, Element element):
    """Return records with just those fields of an element that the values have."""
    if element.members is None:  # an array of records
        return values
    names = [name for name in element.members if name in (values.dtype.names or ())]
    return values[names] if names else converted(values, element)


def transfers_by_route():
    """How many transfers have taken each route, for tests and profiling."""
    return {"engine": engine_transfers, "library": library_transfers}
