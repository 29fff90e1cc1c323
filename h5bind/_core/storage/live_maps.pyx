"""Datasets that users have mapped into memory.

libhdf5 keeps a piece of each contiguous dataset in a sieve buffer. It would read old values from
there, and write them back over what a map has changed since.
"""

from h5bind._core.runtime.errors cimport check, check_at
from h5bind._core.runtime.identifiers cimport ObjectID, take
from h5bind._core.runtime.lock cimport lock
from h5bind._core.selection.indices cimport MAX_RANK
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.layout cimport CONTIGUOUS
from h5bind._core.storage.states cimport state_of
from h5bind._libhdf5 cimport H5D, H5F, H5S
from h5bind._libhdf5.H5 cimport hsize_t
from h5bind._libhdf5.H5I cimport H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5P_DEFAULT, H5Pget_sieve_buf_size

import math
import os

# The size of the sieve buffer, by the key of a dataset's state. A map outlives that state.
cdef dict sieve_sizes = {}


def place_of(ObjectID dataset not None):
    """Return the descriptor and the offset of a contiguous dataset, or why they are of no use."""
    cdef DatasetState state
    with lock:
        state = state_of(dataset.hid, "map")
        if state.file.descriptor < 0:
            return "it needs a local file with the default driver and no page buffer"
        if not state.element(dataset.hid).verbatim:
            return "NumPy has no type that is laid out as its elements are in the file"
        if state.layout(dataset.hid).storage != CONTIGUOUS:
            return "nothing has been written to it, so it has no place in the file yet"
        return state.file.descriptor, state.known_layout.address


def note_map(ObjectID dataset not None):
    """From now on keep libhdf5 in step with what a map does to a dataset of a writable file."""
    cdef size_t size
    cdef ObjectID file, fapl
    with lock:
        file = take(ObjectID, check_at(H5Iget_file_id(dataset.hid), dataset.hid, None))
        fapl = take(ObjectID, check(H5F.H5Fget_access_plist(file.hid)))
        check(H5Pget_sieve_buf_size(fapl.hid, &size))
        sieve_sizes[state_of(dataset.hid, "map").key] = size


cdef bint is_mapped(DatasetState state, hid_t dataset) except -1:
    if not sieve_sizes or state.key not in sieve_sizes:
        return False
    return state.layout(dataset).storage == CONTIGUOUS  # its address may have been reused


cdef bint may_overlap(DatasetState state, hid_t dataset, array) except -1:
    """Whether an array could be a map of this dataset, and so change as the dataset does."""
    if not is_mapped(state, dataset):
        return False
    from mmap import mmap

    while array is not None and not isinstance(array, mmap):
        array = array.obj if isinstance(array, memoryview) else getattr(array, "base", None)
    return array is not None


cdef int refresh_sieve(DatasetState state, hid_t dataset) except -1:
    """No call empties the buffer. It can be moved or, if all data fits into it, written over."""
    cdef hsize_t point[MAX_RANK]
    cdef size_t itemsize = state.known_layout.itemsize
    cdef ObjectID stored = take(ObjectID, check_at(H5D.H5Dget_type(dataset), dataset, None))
    size = math.prod(state.shape) * itemsize
    if size <= sieve_sizes[state.key]:
        content = os.pread(state.file.descriptor, size, state.known_layout.address)
        content = content.ljust(size, b"\0")
        check_at(H5D.H5Dwrite(
            dataset, stored.hid, H5S.H5S_ALL, H5S.H5S_ALL, H5P_DEFAULT, <const char *>content
        ), dataset, None)
        return flush_dataset(dataset)
    if itemsize > sieve_sizes[state.key]:  # no element ever gets into it
        return 0

    # The buffer cannot hold both ends, so the second read fills it anew.
    element = bytearray(itemsize)
    cdef ObjectID scalar = take(ObjectID, check(H5S.H5Screate(H5S.H5S_SCALAR)))
    cdef ObjectID space = take(ObjectID, check_at(H5D.H5Dget_space(dataset), dataset, None))
    for is_last in range(2):
        for axis in range(state.rank):
            point[axis] = state.extent[axis] - 1 if is_last else 0
        check(H5S.H5Sselect_elements(space.hid, H5S.H5S_SELECT_SET, 1, point))
        check_at(H5D.H5Dread(
            dataset, stored.hid, scalar.hid, space.hid, H5P_DEFAULT, <char *>element
        ), dataset, None)
    return 0
