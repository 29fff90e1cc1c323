"""The bytes of a file that has no descriptor: what libhdf5's driver and the engine both read.

`file_objects.pyx` has the source for file objects, and this module that for remote files.
"""

from cpython.buffer cimport PyBUF_WRITE
from cpython.memoryview cimport PyMemoryView_FromMemory
from libc.string cimport memset

from h5bind._core.runtime.errors cimport check
from h5bind._core.runtime.identifiers cimport ObjectID
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5F cimport H5Fget_access_plist
from h5bind._libhdf5.H5I cimport H5Idec_ref, H5Iget_file_id
from h5bind._libhdf5.H5P cimport H5Pclose, H5Pget_driver, H5Pget_driver_info
from h5bind._libhdf5.mpio cimport h5b_file_is_parallel

cimport cython

import os

driver = 0
cdef Py_ssize_t open_remote_files = 0


cdef class ByteSource:
    """A file's length, and ways to read ranges of its bytes."""

    cdef int read(self, uint64_t address, size_t size, char *target, Content content) except -1:
        """Copy a range into `target`, with zeros for what lies beyond the end of the file."""
        raise NotImplementedError

    cdef object request(self, list ranges, bint is_whole_read):
        raise NotImplementedError

    cdef list receive(self, object request):
        raise NotImplementedError

    cdef ByteSource neighbour(self, bytes name):
        raise NotImplementedError

    cdef bint has_neighbour(self, bytes name) except -1:
        raise NotImplementedError

    cdef int close(self) except -1:
        raise NotImplementedError


@cython.final
cdef class RemoteSource(ByteSource):
    """The bytes of a remote file, which is read through the `RemoteFile` in `fileobj`."""

    cdef int read(self, uint64_t address, size_t size, char *target, Content content) except -1:
        cdef size_t present = min(size, self.stored - address) if address < self.stored else 0
        memset(target + present, 0, size - present)
        view = PyMemoryView_FromMemory(target, present, PyBUF_WRITE)
        self.fileobj.read_into(address, view, content == METADATA, content != EXPECTED_DATA)
        return 0

    cdef object request(self, list ranges, bint is_whole_read):
        return self.fileobj.fetch(ranges, is_whole_read)

    cdef list receive(self, object request):
        return request.wait()

    cdef int expect(self, list ranges, Content content) except -1:
        """Fetch ranges together, into the cache. Metadata has come when this returns."""
        fetch = self.fileobj.expect(ranges, content == METADATA)
        if content == METADATA:
            fetch.wait()
        return 0

    cdef ByteSource neighbour(self, bytes name):
        if self.fileobj is None:
            return None
        found = self.fileobj.neighbour(os.fsdecode(name), os.fsdecode(self.name))
        return None if found is None else open_remote(found, name)

    cdef bint has_neighbour(self, bytes name) except -1:
        if self.fileobj is None:
            return False
        return self.fileobj.has_neighbour(os.fsdecode(name), os.fsdecode(self.name))

    cdef object scout(self, uint64_t superblock):
        if self.known_scout is None:
            from h5bind._core.fetching.scout import Scout

            self.known_scout = Scout(self.fileobj, superblock)
        return self.known_scout

    cdef int close(self) except -1:
        global open_remote_files
        open_remote_files -= 1
        file, self.fileobj, self.known_scout = self.fileobj, None, None
        file.close()
        return 0


cdef RemoteSource open_remote(object remote_file, bytes name):
    global open_remote_files
    cdef RemoteSource source = RemoteSource.__new__(RemoteSource)
    remote_file.open()
    source.fileobj, source.name, source.stored = remote_file, name, remote_file.size
    source.identity = 0, id(remote_file)
    source.is_remote = source.has_neighbours = True
    source.is_concurrent = remote_file.is_concurrent
    open_remote_files += 1
    return source


cdef ByteSource source_in(hid_t fapl):
    if not driver or H5Pget_driver(fapl) != driver:
        return None
    cdef const Settings *settings = <const Settings *>H5Pget_driver_info(fapl)
    return None if settings == NULL or settings.source == NULL else <ByteSource>settings.source


cdef ByteSource source_of(hid_t where):
    cdef hid_t fapl, file = H5Iget_file_id(where)
    if file < 0:
        return None
    # Asking for a parallel file's list would be collective.
    fapl = -1 if h5b_file_is_parallel(file) else H5Fget_access_plist(file)
    H5Idec_ref(file)
    if fapl < 0:
        return None
    try:
        return source_in(fapl)
    finally:
        H5Pclose(fapl)


cdef int expect_listing(hid_t group, bint is_walk) except -1:
    cdef h5b_object_info_t info
    if not open_remote_files:
        return 0
    cdef ByteSource source = source_of(group)
    if source is None or not source.is_concurrent or h5b_object_info(group, &info) < 0:
        return check(0)
    (<RemoteSource>source).known_scout.before_listing(info.address, is_walk)
    return 0


def remote_file_of(ObjectID where not None):
    """Return the `RemoteFile` that an object is read from, or None."""
    cdef ByteSource source
    with lock:
        source = source_of(where.hid) if open_remote_files else None
        return source.fileobj if source is not None and source.is_remote else None
