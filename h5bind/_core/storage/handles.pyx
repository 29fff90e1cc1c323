"""The open handles on datasets. Listing them through libhdf5 would take a call for each."""

from h5bind._core.runtime.errors cimport check_at
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5I
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t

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


cdef list siblings_of(hid_t dataset):
    """Return the other identifiers of the same dataset, the oldest first."""
    cdef unsigned long fileno
    cdef uint64_t address
    cdef void *following = newest
    cdef h5b_object_info_t info
    key = key_of(dataset)
    fileno, address = key
    found = set()
    while following != NULL:
        if (<DatasetHandle>following).fileno_found == 0:
            info.fileno, info.address = <unsigned long>-1, 0  # if it is closed
            h5b_object_info((<DatasetHandle>following).hid, &info)
            (<DatasetHandle>following).fileno_found = info.fileno
            (<DatasetHandle>following).address = info.address
        if (<DatasetHandle>following).address == address:
            if (<DatasetHandle>following).fileno_found == fileno:
                found.add((<DatasetHandle>following).hid)
        following = (<DatasetHandle>following).older
    found.update([identifier for identifier, _ in lock.abandoned])
    return sorted([
        other for other in found - {dataset}
        if H5I.H5Iget_type(other) == H5I.H5I_DATASET and key_of(other) == key
    ])
