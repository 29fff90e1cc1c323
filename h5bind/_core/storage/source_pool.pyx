"""The open sources of virtual datasets. All together hold a bounded number of files.

A source stays open until its virtual dataset closes, or until others push it out.
"""

from libc.errno cimport EMFILE, ENFILE

from h5bind._core.runtime.errors cimport check_at
from h5bind._core.runtime.identifiers cimport file_number, open_identifiers, take
from h5bind._core.storage.closing cimport close_object
from h5bind._core.storage.flushing cimport flush_dataset
from h5bind._core.storage.guards cimport Guard, looking
from h5bind._core.storage.handles cimport DatasetHandle
from h5bind._core.storage.layout cimport fill_of
from h5bind._core.storage.open_files cimport OpenFile, is_still_open
from h5bind._core.storage.permissions cimport may_only_read
from h5bind._core.storage.source_finder cimport finder_for
from h5bind._core.storage.source_mappings cimport mappings_in
from h5bind._core.storage.states cimport drop_idle_states, known_state, state_of
from h5bind._libhdf5 cimport H5D, H5F
from h5bind._libhdf5.H5I cimport H5Iis_valid
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython

import os

cdef enum:
    MOST_FILES = 1024
    DESCRIPTORS_PER_FILE = 4  # of those that the process may have: the rest is the program's

cdef dict in_other_files = {}  # as an ordered set, the least recently used first
cdef Py_ssize_t room = MOST_FILES  # less, once the process has run out of descriptors
cdef dict unlocked = {}  # OpenFile -> names of the sources that have been opened in it


@cython.final
cdef class Source:
    """A dataset that is open for a virtual one."""


@cython.final
cdef class SourcePool(Holdings):
    """What one virtual dataset is made of."""

    cdef Source open(self, hid_t dataset, Mapping mapping, bint writes):
        names = mapping.file_name, mapping.dataset_name
        cdef Source source = self.sources.get(names)
        if source is not None:
            # One in the same file goes with the handle on that file through which it was opened.
            if H5Iis_valid(source.handle.hid) > 0 and not (
                writes and mapping.file_name == b"." and may_only_read(source.handle.hid)
            ):
                if in_other_files.pop(source, None):
                    in_other_files[source] = True
                return source
            close(source)
        cdef hid_t found = open_within_limit(self.finder, dataset, mapping)
        if found < 0:
            return None
        source = self.sources[names] = Source.__new__(Source)
        source.pool, source.names, source.handle = self, names, handle_on(found)
        if mapping.file_name != b".":
            in_other_files[source] = True
        cdef OpenFile file = state_of(found, "use").file
        if file.is_unlocked:
            unlocked.setdefault(file, set()).add(mapping.dataset_name)
        return source

    cdef bint leads_to(self, DatasetState state) except -1:
        cdef Source source
        cdef DatasetState inner
        cdef list pools = [self]
        cdef set seen = set()
        while pools:
            for source in (<SourcePool>pools.pop()).sources.values():
                inner = known_state(source.handle.hid)
                if inner is state:
                    return True
                if inner is not None and inner.holdings is not None and inner not in seen:
                    seen.add(inner)
                    pools.append(inner.holdings)
        return False

    cdef int flush(self) except -1:
        cdef Source source
        for source in list(self.sources.values()):
            if source.is_written and H5Iis_valid(source.handle.hid) > 0:
                flush_source(source)
        return 0

    cdef int let_go(self) except -1:
        global room
        errors = []
        while self.sources:
            try:
                close(next(iter(self.sources.values())))
            except BaseException as error:
                errors.append(error)
        if not in_other_files:
            room = MOST_FILES
        if errors:
            raise errors[0]
        return 0


cdef int flush_source(Source source) except -1:
    source.is_written = False
    cdef Guard guard = looking(source.handle, "flush")
    with guard:
        flush_dataset(source.handle.hid)
        return guard.raise_failures()


cdef int close(Source source) except -1:
    """Nobody else may be left to hear of a failure in the source's file, so it is raised here."""
    del source.pool.sources[source.names]
    in_other_files.pop(source, None)
    cdef DatasetState state = known_state(source.handle.hid)
    try:
        if source.is_written and state is not None:
            state.store_pending()
    finally:
        source.handle.close()
        if state is not None and state.file in unlocked and not is_still_open(state.file):
            del unlocked[state.file]
    return 0


cdef Py_ssize_t most_files() except -1:
    cdef Py_ssize_t descriptors = os.sysconf("SC_OPEN_MAX")
    if descriptors < 0:
        return room
    return min(max(descriptors // DESCRIPTORS_PER_FILE, 1), room)


cdef Py_ssize_t surely_open() except -1:
    return most_files() // 2


cdef int keep_open(Py_ssize_t count) except -1:
    """Close the least recently used of the files that no transfer is using, down to so many."""
    cdef Source source
    while len(in_other_files) > count:
        for source in in_other_files:
            if not source.users:
                break
        else:
            break
        close(source)
    return 0


cdef hid_t open_within_limit(Finder finder, hid_t dataset, Mapping mapping) except -2:
    global room
    if mapping.file_name != b".":
        keep_open(most_files() - 1)
    try:
        return finder.open(dataset, mapping.file_name, mapping.dataset_name)
    except OSError as error:
        if error.errno not in (EMFILE, ENFILE):
            raise
    room = max(min(room, len(in_other_files)) // 2, 1)
    keep_open(0)
    return finder.open(dataset, mapping.file_name, mapping.dataset_name)


cdef ObjectID handle_on(hid_t source):
    cdef DatasetHandle handle = take(DatasetHandle, source)
    handle.closer = close_source
    return handle


cdef int close_source(hid_t source, bint _by_finalizer) except -1:
    return close_object(source)


cdef SourcePool pool_of(DatasetState state, hid_t dataset):
    if state.holdings is not None:
        return <SourcePool>state.holdings
    cdef SourcePool pool = SourcePool.__new__(SourcePool)
    cdef ObjectID dcpl = take(ObjectID, check_at(H5D.H5Dget_create_plist(dataset), dataset, None))
    pool.index, pool.sources = mappings_in(dcpl.hid), {}
    pool.finder = finder_for(dataset, state.file.descriptor)
    if state.element(dataset).verbatim:
        pool.fill = fill_of(dcpl.hid, state.known_element)
    state.holdings = pool
    return pool


cdef int refresh_sources() except -1:
    """libhdf5 keeps what it has read of a closed dataset for as long as its file stays open."""
    cdef OpenFile file
    cdef hid_t source
    if not unlocked:
        return 0
    ways = {
        file_number(identifier): identifier
        for identifier in open_identifiers(H5F.H5F_OBJ_ALL, H5F.H5F_OBJ_FILE | H5F.H5F_OBJ_GROUP)
    }
    while unlocked:
        file, names = unlocked.popitem()
        for name in names if file.fileno in ways else ():
            source = H5D.H5Dopen2(ways[file.fileno], b"/" + name, H5P_DEFAULT)
            if source >= 0:
                try:
                    check_at(H5D.H5Drefresh(source), source, None)
                finally:
                    H5D.H5Dclose(source)
    return drop_idle_states()
