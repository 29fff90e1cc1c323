"""The open handles on datasets. Listing them through libhdf5 would take a call for each."""

from h5bind._core.runtime.errors cimport check_at
from h5bind._core.runtime.lock cimport lock
from h5bind._libhdf5 cimport H5I
from h5bind._libhdf5.compat cimport h5b_object_info, h5b_object_info_t

cdef enum:
    BUCKETS = 8191

cdef void *newest = NULL
cdef Py_ssize_t wrappers = 0
# Chains of the wrappers whose dataset has been looked up, which are all but the newest.
cdef void *by_address[BUCKETS]


cdef class DatasetHandle(ObjectID):
    """The wrapper of a dataset, whose identifier a `Reopening` may replace."""

    def __cinit__(self):
        global newest, wrappers
        wrappers += 1
        self.older, newest = newest, <void *>self
        if self.older != NULL:
            (<DatasetHandle>self.older).newer = newest

    def __dealloc__(self):
        global newest, wrappers
        wrappers -= 1
        if self.link_to_it != NULL:
            self.link_to_it[0] = self.next_alike
            if self.next_alike != NULL:
                (<DatasetHandle>self.next_alike).link_to_it = self.link_to_it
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


cdef Py_ssize_t count_wrappers() noexcept:
    return wrappers


cdef inline void **bucket_of(unsigned long fileno, uint64_t address) noexcept:
    return &by_address[(address + fileno) % BUCKETS]


cdef int look_up_newest() except -1:
    cdef DatasetHandle handle
    cdef h5b_object_info_t info
    cdef void **bucket
    cdef list new = []  # which keeps them, whatever a file object's methods let go of meanwhile
    cdef void *following = newest
    while following != NULL and (<DatasetHandle>following).fileno_found == 0:
        new.append(<DatasetHandle>following)
        following = (<DatasetHandle>following).older
    for handle in reversed(new):
        info.fileno, info.address = <unsigned long>-1, 0  # if it is closed
        h5b_object_info(handle.hid, &info)
        handle.fileno_found, handle.address = info.fileno, info.address
        if info.address and handle.link_to_it == NULL:
            bucket = bucket_of(info.fileno, info.address)
            handle.next_alike, handle.link_to_it = bucket[0], bucket
            if bucket[0] != NULL:
                (<DatasetHandle>bucket[0]).link_to_it = &handle.next_alike
            bucket[0] = <void *>handle
    return 0


cdef list handles_at(unsigned long fileno, uint64_t address):
    """Return the identifiers of a dataset, the oldest first."""
    look_up_newest()
    found = {identifier for identifier, _ in lock.abandoned}
    cdef void *following = bucket_of(fileno, address)[0]
    while following != NULL:
        if (<DatasetHandle>following).address == address:
            if (<DatasetHandle>following).fileno_found == fileno:
                found.add((<DatasetHandle>following).hid)
        following = (<DatasetHandle>following).next_alike
    return sorted([
        other for other in found
        if H5I.H5Iget_type(other) == H5I.H5I_DATASET and key_of(other) == (fileno, address)
    ])


cdef list siblings_of(hid_t dataset):
    """Return the other identifiers of the same dataset, the oldest first."""
    fileno, address = key_of(dataset)
    return [other for other in handles_at(fileno, address) if other != dataset]
