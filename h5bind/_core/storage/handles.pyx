"""The open handles on datasets, and closing some of them for a moment.

libhdf5 reads a dataset's description when its first handle opens, and shares it with later ones.
Only when all have closed does it read that again.
"""

from h5bind._core.runtime.errors cimport check, check_at
from h5bind._core.runtime.identifiers cimport open_identifiers, release, take
from h5bind._libhdf5 cimport H5D, H5F, H5I, H5O
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t
from h5bind._libhdf5.H5P cimport H5P_DEFAULT

cimport cython

cdef void *newest = NULL


cdef class DatasetHandle(ObjectID):
    """The wrapper of a dataset, whose identifier a `Reopening` may replace."""

    def __cinit__(self):
        global newest
        self.older, newest = newest, <void *>self
        if self.older != NULL:
            (<DatasetHandle>self.older).newer = newest

    def __dealloc__(self):
        global newest
        if self.older != NULL:
            (<DatasetHandle>self.older).newer = self.newer
        if self.newer != NULL:
            (<DatasetHandle>self.newer).older = self.older
        else:
            newest = self.older


cdef dict wrappers_of(list identifiers):
    cdef dict found = {identifier: [] for identifier in identifiers}
    cdef void *handle = newest
    while handle != NULL:
        if (<DatasetHandle>handle).hid in found:
            found[(<DatasetHandle>handle).hid].append(<DatasetHandle>handle)
        handle = (<DatasetHandle>handle).older
    return found


cdef tuple key_of(hid_t dataset):
    cdef h5b_object_info_t info
    check_at(h5b_object_info(dataset, &info), dataset, None)
    return info.fileno, info.address


cdef hid_t file_handle_of(hid_t dataset) except -1:
    """Return a new reference to the handle on its file through which a dataset was opened."""
    return check_at(H5I.H5Iget_file_id(dataset), dataset, None)


cdef list siblings_of(hid_t dataset):
    """Return the other identifiers of the same dataset, the oldest first."""
    key = key_of(dataset)
    return sorted([
        other for other in open_identifiers(H5F.H5F_OBJ_ALL, H5F.H5F_OBJ_DATASET)
        if other != dataset and key_of(other) == key
    ])


@cython.final
@cython.internal
cdef class WayBack:
    """All that it takes to open a dataset again as it was."""

    cdef list wrappers
    cdef ObjectID file, dapl
    cdef h5b_object_info_t info
    cdef bytes name

    def __init__(self, hid_t dataset, list wrappers):
        self.wrappers = wrappers
        self.file = take(ObjectID, file_handle_of(dataset))
        self.dapl = take(ObjectID, check(H5D.H5Dget_access_plist(dataset)))
        check(h5b_object_info(dataset, &self.info))
        name = bytearray(max(H5I.H5Iget_name(dataset, NULL, 0), 0) + 1)
        H5I.H5Iget_name(dataset, name, len(name))
        self.name = bytes(name[:-1])
        if self.info.rc == 0:  # or else it would be deleted as its last handle closes
            check_at(H5O.H5Oincr_refcount(dataset), dataset, None)

    cdef int reopen(self) except -1:
        cdef DatasetHandle wrapper
        cdef hid_t dataset = H5D.H5Dopen2(self.file.hid, self.name, self.dapl.hid)
        if dataset >= 0 and key_of(dataset) != (self.info.fileno, self.info.address):
            dataset = -1 - H5D.H5Dclose(dataset)
        if dataset < 0:
            dataset = H5O.H5Oopen_by_addr(self.file.hid, self.info.address)
        check_at(dataset, self.file.hid, self.name)
        for wrapper in self.wrappers:
            wrapper.hid = dataset
            H5I.H5Iinc_ref(dataset)
        if self.info.rc == 0:
            check_at(H5O.H5Odecr_refcount(dataset), dataset, None)
        return check(H5I.H5Idec_ref(dataset))


@cython.final
cdef class Reopening:
    """Within this `with` block some datasets are closed. Their wrappers get new identifiers."""

    def __init__(self, list identifiers):
        self.identifiers = identifiers

    def __enter__(self):
        wrappers = wrappers_of(self.identifiers)
        self.ways = [WayBack(dataset, wrappers[dataset]) for dataset in self.identifiers]
        try:
            for dataset in reversed(self.identifiers):
                for _ in range(H5I.H5Iget_ref(dataset)):
                    release(dataset)
        except BaseException:
            self.__exit__(None, None, None)
            raise

    def __exit__(self, kind, error, traceback):
        for way in self.ways:
            (<WayBack>way).reopen()
        self.ways = None
