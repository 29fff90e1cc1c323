"""Transfers in a file that is open through MPI-IO.

A collective transfer is a single H5Dread or H5Dwrite on every rank, whatever the index and the
values: nothing is cut into blocks, and types are converted here, since libhdf5 would fall back on
independent I/O to do that.
"""

from h5bind._core.mpi.mpi_files cimport ParallelFile, file_numbered
from h5bind._core.routes.library_calls cimport stored_type_of
from h5bind._core.routes.library_route cimport (
    read_spaces,
    read_with_library,
    write_spaces,
    write_with_library,
)
from h5bind._core.routes.transfer_parts cimport fields_for, lacks_inner_fields
from h5bind._core.runtime.errors cimport check, check_at, describe
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport make_points, sort_points
from h5bind._core.storage.chunk_cache cimport cache_bytes_of
from h5bind._core.storage.guards cimport missing_filters
from h5bind._core.storage.states cimport state_of
from h5bind._core.types.arrays cimport new_array
from h5bind._core.types.conversion cimport assign, converted, widen_raw_numbers
from h5bind._core.types.elements cimport NEW_REFERENCE, PLAIN, RAGGED, REGION_REFERENCE, STRING
from h5bind._libhdf5 cimport H5D, H5S, H5T
from h5bind._libhdf5.H5I cimport hid_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython
cimport numpy as cnp

from _thread import _local

import numpy as np

from h5bind._core.runtime import plugins

cnp.import_array()

cdef object this_thread = _local()


class Refusal(BaseException):
    """Carries an error that the ranks have agreed on past the handlers that would reword it."""


@cython.final
cdef class CollectiveCall:
    """One read or write that all ranks make. `agree(error)` raises unless all of them can."""

    cdef ParallelFile file
    cdef ObjectID dataset
    cdef bint writing
    cdef object agree
    cdef bint joined

    def __init__(self, ParallelFile file not None, ObjectID dataset not None, bint writing, agree):
        self.file, self.dataset, self.writing, self.agree = file, dataset, writing, agree

    def run(self, function):
        """Return what `function` does, which moves this rank's part if there is one."""
        result = error = None
        this_thread.call = self
        try:
            result = function()
        except Refusal as refusal:
            raise refusal.args[0] from None
        except BaseException as caught:
            error = caught
        finally:
            this_thread.call = None
        try:
            # On the outcome or, if libhdf5 was not called yet, on making the call.
            self.agree(error)
            if not self.joined:
                self.stand_by()
        finally:
            error = None  # its traceback refers to this frame
        return result

    def stand_by(self):
        """Take part, with nothing to move, in a transfer on which the ranks have agreed."""
        try:
            with lock:
                self.file.collective_transfers += 1
                move_nothing(self.dataset, self.file.transfer_list.hid, self.writing)
        except BaseException as error:
            self.agree(error)
            raise
        self.agree(None)

    def join(self):
        """Return the transfer list, when nothing is left to do but call libhdf5."""
        try:
            self.agree(None)
        except Exception as problem:
            raise Refusal(problem) from None
        self.joined = True
        self.file.collective_transfers += 1
        return self.file.transfer_list.hid


def is_within_call():
    """Whether this thread is already making a collective read or write."""
    return getattr(this_thread, "call", None) is not None


cdef CollectiveCall pending_call(hid_t dataset, bint writing):
    cdef CollectiveCall call = getattr(this_thread, "call", None)
    if call is None or call.joined or call.dataset.hid != dataset or call.writing != writing:
        return None
    return call


cdef int move_nothing(ObjectID dataset, hid_t dxpl, bint writing) except -1:
    cdef DatasetState state = state_of(dataset.hid, "use")
    cdef Element element = state.element(dataset.hid)
    cdef char nothing = 0
    if state.shape is None or 0 in state.shape:
        return 0
    if writing and (varies_in_length(element) or not state.file.writable):
        return 0  # no rank has values, since such a write would have been refused
    cdef ObjectID space = take(ObjectID, check_at(H5D.H5Dget_space(dataset.hid), dataset.hid, None))
    check(H5S.H5Sselect_none(space.hid))
    if not writing:
        return read_spaces(dataset, element.memory_type, space.hid, space.hid, dxpl, &nothing)
    cdef ObjectID stored = stored_type_of(dataset.hid)
    return write_spaces(dataset, stored.hid, space.hid, space.hid, dxpl, &nothing)


cdef bint read_in_parallel(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray array,
    tuple text
) except -1:
    cdef CollectiveCall call = pending_call(dataset.hid, False)
    if call is None:
        return False
    require_filters(state, dataset.hid, "read")
    cdef Element whole = state.element(dataset.hid)
    cdef Element moved = whole if whole.form == PLAIN else element
    cdef Selection part = as_one_selection(selection)
    cdef cnp.ndarray staged = array
    inverse = None
    if part.points is not None:
        _, inverse = sort_points(part, state.shape)
    if inverse is not None or array.descr != moved.base or not array.flags.c_contiguous:
        staged = new_array(part.ndim, part.dims, moved.dtype, True)

    read_with_library(dataset, moved, part, staged, text, call)

    if staged is not array:
        if inverse is not None:
            staged = staged[inverse].reshape(selection.array_shape() + moved.shape)
        assign(array, widen_raw_numbers(staged, moved, array.descr))
    return True


cdef bint write_in_parallel(
    DatasetState state, ObjectID dataset, Element element, Selection selection, cnp.ndarray values
) except -1:
    cdef ParallelFile file = file_numbered(state.file.fileno)
    cdef Element whole = state.element(dataset.hid)
    if file is None or not state.file.writable:  # the other route refuses in the usual words
        return False
    if varies_in_length(whole):
        raise TypeError(
            "libhdf5 cannot write variable-length data through MPI-IO: use a fixed-length type "
            "such as 'S64' or string_dtype(length=64), or flat values with a dataset of offsets, "
            "or write it from one process once the parallel file is closed"
        )
    cdef CollectiveCall call = pending_call(dataset.hid, True)
    if call is None:
        if not state.layout(dataset.hid).filters:
            return False
        if file.ranks.size > 1:
            raise OSError(
                f"Unable to write to {describe(dataset.hid)}: it is compressed or otherwise "
                "filtered, so all ranks must write together. "
                "Have every rank do `with dataset.collective:` "
                "and write within that block"
            )
        call = CollectiveCall(file, dataset, True, lambda _: None)
    require_filters(state, dataset.hid, "write to")
    if state.layout(dataset.hid).filters:
        refuse_chunk_cache(dataset.hid)

    cdef Selection part = as_one_selection(selection)
    if part.points is not None:
        last, _ = sort_points(part, state.shape)
        values = values.reshape((selection.size,) + element.shape)[last]
    if element is not whole or lacks_inner_fields(values.dtype, whole):
        # Some fields keep what they hold.
        records = new_array(part.ndim, part.dims, whole.dtype, True)
        read_with_library(dataset, whole, part, records, None)
        assign(records, fields_for(values, element))
        values = records
    values = converted(values, whole)
    if whole.form == PLAIN and not whole.verbatim:
        whole, values = as_stored(dataset.hid, whole, values)

    write_with_library(dataset, whole, part, values, call)
    return True


cdef int require_filters(DatasetState state, hid_t dataset, str action) except -1:
    """Raise for a missing filter now: a rank that failed within libhdf5 would hang the others."""
    if missing := missing_filters(state.layout(dataset).filters):
        reason = plugins.missing_filter_message(*missing[0])
        raise OSError(f"Unable to {action} {describe(dataset)}: {reason}")
    return 0


cdef int refuse_chunk_cache(hid_t dataset) except -1:
    if cache_bytes_of(dataset):
        raise ValueError(
            "A collective write would leave old values in this dataset's own chunk cache: open it "
            "without rdcc_nbytes, or with 0"
        )
    return 0


cdef bint varies_in_length(Element element) except -1:
    if element.form in (STRING, RAGGED, REGION_REFERENCE, NEW_REFERENCE):
        return True
    if element.inner is not None:
        return varies_in_length(element.inner)
    return any([varies_in_length(member) for member in (element.members or {}).values()])


cdef Selection as_one_selection(Selection selection):
    """Return a copy that one dataspace can express."""
    cdef Selection part = selection.copy()
    if part.coupled:
        make_points(part)
    return part


cdef tuple as_stored(hid_t dataset, Element element, cnp.ndarray values):
    """Return the element and the values in the very bytes of the file."""
    cdef Element raw = Element.__new__(Element)
    raw.owner = stored_type_of(dataset)
    raw.memory_type, raw.form, raw.shape = raw.owner.hid, PLAIN, ()
    raw.itemsize = H5T.H5Tget_size(raw.memory_type)
    raw.dtype = raw.base = raw.wire = np.dtype(f"V{raw.itemsize}")
    cdef size_t count = values.nbytes // element.itemsize
    cdef cnp.ndarray buffer = np.zeros(count * max(raw.itemsize, element.itemsize), np.uint8)
    cdef cnp.ndarray background = np.zeros(len(buffer), np.uint8)
    buffer[:values.nbytes] = values.reshape(-1).view(np.uint8)
    check(H5T.H5Tconvert(
        element.memory_type, raw.memory_type, count, buffer.data, background.data, H5P_DEFAULT
    ))
    shape = (<object>values).shape[:values.ndim - len(element.shape)]
    return raw, np.ndarray(shape, raw.dtype, buffer)
